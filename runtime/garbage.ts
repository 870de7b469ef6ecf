// Tunes V8's garbage collector for streams of samples. V8 schedules minor collections by the objects made, not by the
// bytes in buffers. Untuned, it makes a full collection for every 64 MB of samples, which takes half of a worker's time.
import { getHeapSpaceStatistics, getHeapStatistics, setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'

/** Large enough to spread a collection's fixed cost, and for a fetch to be garbage before it has survived two. */
const COLLECT_AFTER_BYTES = 48 << 20
/** With much less room to grow, V8 makes full collections all the time, because its young generation might not fit. */
const HEADROOM_BYTES = 144 << 20
/** Between full collections, each of which takes a second for a gigabyte of state. */
const LEAST_GROWTH_PERCENT = { usual: 20, catchingUp: 60 }
/** For both semi-spaces. All objects survive during a restore, so V8 would otherwise double them permanently. */
const YOUNG_BYTES = 64 << 20

/** We do not set a flag if Node was started with one whose name holds this text. */
const SET_BY_HOST = { 'heap-growing-percent': 'heap-growing', 'semi-space-growth-factor': 'semi-space' }
const hostFlags = `${process.execArgv.join(' ')} ${process.env.NODE_OPTIONS ?? ''}`.replaceAll('_', '-')

let isTuned = false
let collect: NodeJS.GCFunction | undefined
let doubleableBytes = Infinity
let lowestBytes = Infinity
let leastGrowthPercent = LEAST_GROWTH_PERCENT.usual
const flags = new Map<string, number>()

/**
 * Changes V8's flags until the process ends, so only code that runs a whole job may call it: in each thread, before the
 * first batch. Until then, the other functions here do nothing.
 */
export function tuneGc(): void {
  // Otherwise one batch that survives a collection makes V8 put all later frames in the old generation, at half the speed.
  if (!isTuned) setFlagsFromString('--no-allocation-site-pretenuring')
  isTuned = true
}

/** Call it between batches, when their objects are garbage and cost nothing to collect. */
export function collectIfDue(): void {
  if (!isTuned) return
  const bytes = bytesInUse()
  lowestBytes = Math.min(lowestBytes, bytes)
  if (bytes - lowestBytes < COLLECT_AFTER_BYTES) return
  collect ??= takeOverCollection()
  collect({ type: 'minor' })
  lowestBytes = bytesInUse()
  limitGrowth(lowestBytes)
  leastGrowthPercent = LEAST_GROWTH_PERCENT.usual
  doubleableBytes = Math.min(getHeapStatistics().heap_size_limit / 2, process.availableMemory())
}

/**
 * For work that is far behind. It is granted if the memory in use could double, within the heap's limit and what the
 * machine or container has free. Full collections are then rarer, for as long as the calls go on.
 */
export function claimSpareMemory(): 'granted' | 'refused' {
  if (lowestBytes >= doubleableBytes) return 'refused'
  leastGrowthPercent = LEAST_GROWTH_PERCENT.catchingUp
  return 'granted'
}

/** A worker calls it now and then. The greatest size is fixed when the process starts, but growth can be stopped. */
export function limitYoungGeneration(): void {
  if (!isTuned) return
  const young = getHeapSpaceStatistics().find(({ space_name: name }) => name === 'new_space')!
  setFlag('semi-space-growth-factor', young.space_size < YOUNG_BYTES ? 2 : 1)
}

function bytesInUse(): number {
  const { used_heap_size: heapBytes, external_memory: bufferBytes } = getHeapStatistics()
  return heapBytes + bufferBytes
}

/** By default memory may grow fourfold between full collections, and a fleet's state is hundreds of megabytes. */
function limitGrowth(bytes: number): void {
  const percent = 5 * Math.ceil((20 * HEADROOM_BYTES) / bytes)
  setFlag('heap-growing-percent', Math.min(300, Math.max(leastGrowthPercent, percent)))
}

function setFlag(name: keyof typeof SET_BY_HOST, value: number): void {
  if (flags.get(name) !== value && !hostFlags.includes(SET_BY_HOST[name])) setFlagsFromString(`--${name}=${value}`)
  flags.set(name, value)
}

function takeOverCollection(): NodeJS.GCFunction {
  // Buffers then count like any other memory, and lose their own limit of 64 MB.
  setFlagsFromString('--external-memory-accounted-in-global-limit')
  // So little survives that waking other threads costs more than the work.
  setFlagsFromString('--no-parallel-scavenge')
  setFlagsFromString('--no-concurrent-array-buffer-sweeping')
  if (globalThis.gc) return globalThis.gc
  setFlagsFromString('--expose-gc')
  const own = runInNewContext('globalThis.gc') as NodeJS.GCFunction | undefined
  // Otherwise every later context and thread would have a global `gc` too.
  setFlagsFromString('--no-expose-gc')
  // Another thread may have cleared the flag before the context was made.
  return own ?? takeOverCollection()
}
