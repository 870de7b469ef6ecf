// The guards of exactly-once, and how to take each out of a worker as its sources load. The product has no switch.
import { readFileSync } from 'node:fs'
import { registerHooks } from 'node:module'

interface Edit {
  readonly file: string
  readonly find: RegExp
  readonly put: string
}

interface Removal extends Edit {
  /** A second check, which would stop the worker before the checker could see any damage. */
  readonly backstop?: Edit
}

const STALE_CHECKPOINT_CHECK = {
  file: 'runtime/kafka/restore.ts',
  find: /stored\.inputOffset < checkpointOffsetIn\(.*\)/,
  put: 'false',
}

export const GUARDS = {
  'the generation check': {
    file: 'kafka/transaction.ts',
    find: /const \{ group, generationId, memberId, instanceId \} = generation/,
    put: "const [group, generationId, memberId, instanceId] = [generation.group, -1, '', null]",
  },
  'stable offset reads': {
    file: 'runtime/kafka/worker.ts',
    find: /partitions, 'stable'\)/,
    put: "partitions, 'latest')",
  },
  'restoring to the high watermark': {
    file: 'runtime/kafka/restore.ts',
    find: /listOffsets\(cluster, logs, 'end'\)/,
    put: "listOffsets(cluster, logs, 'stable-end')",
    backstop: STALE_CHECKPOINT_CHECK,
  },
  'state inside the transaction': {
    file: 'runtime/kafka/commit.ts',
    find: /const batches = intoBatches\(work\.flatMap\(.*\n/,
    put: `const batches = intoBatches(work.flatMap(({ outputs }) => outputs))
      await (await producer.constructor.start(cluster)).send(intoBatches(work.flatMap(({ state }) => state)))\n`,
  },
  'the checkpoint that goes with a fault': {
    file: 'runtime/kafka/topology-pipeline.ts',
    find: /output\.faults\.length > 0 \|\| /,
    put: '',
  },
  'a new epoch after an unanswered request': {
    file: 'runtime/kafka/commit.ts',
    find: /await producer\.renew\(\)/,
    put: 'void 0',
  },
  'events before the frames that follow them': {
    file: 'runtime/kafka/pipeline-session.ts',
    find: /await this\.#readEventsBefore\(inputs\)/,
    put: 'void 0',
  },
  'the checkpoint that goes with an event': {
    file: 'runtime/kafka/owned-partition.ts',
    find: /if \(eventOffset !== this\.eventOffset\) this\.#schedule\.makeDue\(\)/,
    put: '',
    backstop: STALE_CHECKPOINT_CHECK,
  },
  'the checkpoint that goes with an unrepeatable rejection': {
    file: 'runtime/kafka/topology-pipeline.ts',
    find: / \|\| unrepeatable\.length > 0/,
    put: '',
  },
  'dropping a task that is not as committed': {
    file: 'runtime/kafka/worker.ts',
    find: /!owned\.matches\(committed\.get\(partition\)\)/,
    put: 'false',
  },
  'leader epochs': {
    file: 'kafka/leader-epochs.ts',
    find: /known\.length === 0/,
    put: 'true',
  },
  "moving a train's state": {
    file: 'runtime/kafka/train-moves.ts',
    find: /doubts\.length === 0/,
    put: 'true',
  },
} satisfies Record<string, Removal>

export type Guard = keyof typeof GUARDS

/** By URL. Throws if the code has changed so that an edit no longer applies. */
export function sourcesWithout(guard: Guard): Map<string, string> {
  const removal: Removal = GUARDS[guard]
  const sources = new Map<string, string>()
  for (const { file, find, put } of removal.backstop ? [removal, removal.backstop] : [removal]) {
    const url = new URL(`../../../${file}`, import.meta.url)
    const pieces = (sources.get(url.href) ?? readFileSync(url, 'utf8')).split(find)
    if (pieces.length !== 2) throw new Error(`${find} must match once in ${file}, to remove ${guard}.`)
    sources.set(url.href, pieces.join(put))
  }
  return sources
}

export function removeGuard(guard: Guard): void {
  const sources = sourcesWithout(guard)
  registerHooks({
    load: (url, context, load) =>
      sources.has(url) ? { ...load(url, context), source: sources.get(url) } : load(url, context),
  })
}
