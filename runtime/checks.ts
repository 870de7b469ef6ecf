// The checks that every step must pass. They run a chain several ways, and compare what each of its steps emitted.
import { createHash, type Hash } from 'node:crypto'
import { Random } from '../algorithms/random.ts'
import type { Item } from '../operators/item.ts'
import type { Runnable } from '../operators/topology.ts'
import type { MaintenanceEvent } from '../schemas/event.ts'
import type { Frame } from '../schemas/frame.ts'
import { EmbeddedDriver, type FeedEntry, RESTART } from './embedded.ts'
import { pathToNaN } from './state-store.ts'

const DEFAULT_MAX_STATE_BYTES = 16 * 1024
const RESTARTS = 24
const STATE_INSPECTIONS = 32
const TWIN_PREFIX = 'twin-of-'

export type Log = readonly (Frame | MaintenanceEvent)[]

/**
 * Throws, naming the step, unless on this log: no step throws; re-batching and restoring change nothing; trains do
 * not affect each other; and with NaN and infinity in the input, state holds no NaN and stays within its bound.
 * Give it a log that takes the steps through all their phases.
 */
export async function checkSteps(runnable: Runnable, log: Log, seed = 1): Promise<void> {
  const random = new Random(seed)
  const expected = await digestsOf(runnable, log, 1)
  const compare = (actual: Map<string, string>, finding: string): void => {
    const culprit = runnable.steps.find(({ name }) => actual.get(name) !== expected.get(name))
    if (culprit) throw new Error(`Step "${culprit.name}" ${finding}`)
  }
  compare(
    await digestsOf(runnable, log, 500),
    'gives other output in larger batches. It may be impure, or change a value that it has emitted or received.',
  )
  const restarted = log.flatMap((entry): FeedEntry[] =>
    random.next() * log.length < RESTARTS ? [entry, RESTART] : [entry],
  )
  compare(
    await digestsOf(runnable, restarted, 37),
    'gives other output after a restore. Its schema may leave something out, or store it less precisely.',
  )
  const twinned = log.flatMap((entry) => [perturb({ ...entry, train: TWIN_PREFIX + entry.train }, random), entry])
  compare(
    await digestsOf(runnable, twinned, 64),
    'gives other output when another train is running. It may keep something outside its state.',
  )
}

/** A hash of all that each step emitted for the log's own trains. State is inspected along the way. */
async function digestsOf(
  runnable: Runnable,
  feed: readonly FeedEntry[],
  batchSize: number,
): Promise<Map<string, string>> {
  const hashes = new Map(runnable.steps.map(({ name }) => [name, createHash('sha1')]))
  const emitted: [Hash, readonly Item[]][] = []
  const driver = new EmbeddedDriver(runnable, {
    batchSize,
    observe: (name, items) => emitted.push([hashes.get(name)!, items]),
  })
  const inspectEvery = Math.ceil(feed.length / batchSize / STATE_INSPECTIONS)
  let batches = 0
  for await (const { rejected } of driver.stream(feed)) {
    const failure = rejected.find(({ code }) => code === 'step-failed')
    if (failure) throw new Error(failure.reason)
    for (const [hash, items] of emitted.splice(0)) {
      for (const { kind, part, lane, value } of items) {
        if (!part.train.startsWith(TWIN_PREFIX)) addToHash(hash, [kind, part.train, part.name, lane, value])
      }
    }
    if (++batches % inspectEvery === 0) inspectState(runnable, driver)
  }
  inspectState(runnable, driver)
  return new Map([...hashes].map(([name, hash]) => [name, hash.digest('hex')]))
}

function addToHash(hash: Hash, value: unknown): void {
  const text = JSON.stringify(value, (_key, inner: unknown) => {
    if (inner instanceof Map || inner instanceof Set) return [...inner]
    if (!(inner instanceof Float32Array || inner instanceof Float64Array)) return inner
    // NaN has many bit patterns, and short arrays are cheaper as text.
    if (inner.length < 8 || inner.includes(Number.NaN)) return [...inner]
    hash.update(inner)
    return inner.length
  })
  hash.update(text)
}

function inspectState({ steps }: Runnable, driver: EmbeddedDriver): void {
  for (const step of steps) {
    if (step.kind !== 'keyed') continue
    const store = driver.task.stores.get(step.name)!
    for (const { state } of store.slots()) {
      const path = pathToNaN(state)
      // A frame that admission holds back is input, in which NaN is a missing sample.
      if (path !== undefined && !path.startsWith('.held.channels')) {
        throw new Error(`Step "${step.name}" let NaN into its state, at state${path}.`)
      }
    }
    const maxBytes = step.state.maxBytes ?? DEFAULT_MAX_STATE_BYTES
    for (const { payload } of store.snapshot()) {
      if (payload.length > maxBytes) {
        throw new Error(`Step "${step.name}" holds ${payload.length} bytes for one key, over its bound of ${maxBytes}.`)
      }
    }
  }
}

/** The twin train's readings differ, and now and then are NaN or infinite. */
function perturb(entry: Log[number], random: Random): Log[number] {
  if (!('channels' in entry)) return entry
  const channels = entry.channels.map((channel) => {
    const samples = channel.samples.map((sample) => sample * 1.05)
    if (random.next() < 0.03) {
      samples.fill(random.pick([Number.NaN, Infinity, -Infinity]), random.integer(samples.length))
    }
    return { ...channel, samples }
  })
  return { ...entry, channels }
}
