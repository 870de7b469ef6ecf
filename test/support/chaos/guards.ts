// The guards of exactly-once, and how to take each out of a worker as its sources load. The product has no switch.
import { readFileSync } from 'node:fs'
import { registerHooks } from 'node:module'

interface Edit {
  readonly file: string
  readonly find: RegExp
  readonly put: string
  /** A second check in that file, which is made false. */
  readonly backstop?: RegExp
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
    // This would catch the damage, and stop the worker before the checker could see any.
    backstop: /stored\.inputOffset < checkpointOffsetIn\(.*\)/,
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
} satisfies Record<string, Edit>

export type Guard = keyof typeof GUARDS

/** Throws if the code has changed so that the edit no longer applies. */
export function sourceWithout(guard: Guard): { url: string; source: string } {
  const { file, find, put, backstop }: Edit = GUARDS[guard]
  const url = new URL(`../../../${file}`, import.meta.url)
  const replace = (source: string, pattern: RegExp, text: string) => {
    const pieces = source.split(pattern)
    if (pieces.length !== 2) throw new Error(`${pattern} must match once in ${file}, to remove ${guard}.`)
    return pieces.join(text)
  }
  const source = replace(readFileSync(url, 'utf8'), find, put)
  return { url: url.href, source: backstop ? replace(source, backstop, 'false') : source }
}

export function removeGuard(guard: Guard): void {
  const { url, source } = sourceWithout(guard)
  registerHooks({
    load: (loading, context, load) => (loading === url ? { ...load(url, context), source } : load(loading, context)),
  })
}
