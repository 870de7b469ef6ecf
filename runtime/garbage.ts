// V8 paces its cheap collections by objects made, not by the bytes that buffers hold. Left alone, it answers every
// 64 MB of samples with a collection of the whole heap, which took over half of a worker's time.
import { getHeapSpaceStatistics, getHeapStatistics, setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'

/** Enough to spread each collection's fixed cost, and for a fetch to be dead before it has seen two. */
const SWEEP_AFTER_BYTES = 48 << 20
/** With much less, V8 collects the whole heap without pause, because its young generation might not fit. */
const ROOM_BYTES = 144 << 20
/** Between full collections, each of which takes a second for a gigabyte of state. */
const LEAST_GROWTH_PERCENT = { usual: 20, hurried: 60 }
/** Both halves. A restore, in which all survives, would otherwise double it for good. */
const YOUNG_BYTES = 64 << 20

/** Each of our flags is left alone in a process that was started with this one. */
const SET_BY_HOST = { 'heap-growing-percent': 'heap-growing', 'semi-space-growth-factor': 'semi-space' }
const hostFlags = `${process.execArgv.join(' ')} ${process.env.NODE_OPTIONS ?? ''}`.replaceAll('_', '-')

let collect: NodeJS.GCFunction | undefined
let isPretenuring = true
let doubleableBytes = Infinity
let lowestBytes = Infinity
let leastGrowthPercent = LEAST_GROWTH_PERCENT.usual
const flags = new Map<string, number>()

/**
 * Call it before the first batch. If one happens to survive a collection whole, V8 otherwise makes all later frames in
 * the old generation, for good, which halves the speed.
 */
export function keepBatchesYoung(): void {
  if (!isPretenuring) return
  setFlagsFromString('--no-allocation-site-pretenuring')
  isPretenuring = false
}

/** Call it between batches, when what they made is dead and so costs nothing to collect. */
export function sweepIfDue(): void {
  const bytes = bytesInUse()
  lowestBytes = Math.min(lowestBytes, bytes)
  if (bytes - lowestBytes < SWEEP_AFTER_BYTES) return
  collect ??= takeOverCollection()
  collect({ type: 'minor' })
  lowestBytes = bytesInUse()
  limitGrowth(lowestBytes)
  leastGrowthPercent = LEAST_GROWTH_PERCENT.usual
  doubleableBytes = Math.min(getHeapStatistics().heap_size_limit / 2, process.availableMemory())
}

/**
 * For work that is far behind. It is granted if what is in use could double, within the heap's limit and beside the
 * machine's or container's other processes. Full collections are then rarer, for as long as the calls go on.
 */
export function claimSpareMemory(): 'granted' | 'refused' {
  if (lowestBytes >= doubleableBytes) return 'refused'
  leastGrowthPercent = LEAST_GROWTH_PERCENT.hurried
  return 'granted'
}

function bytesInUse(): number {
  const { used_heap_size: heapBytes, external_memory: bufferBytes } = getHeapStatistics()
  return heapBytes + bufferBytes
}

/** By default memory may grow fourfold between full collections, and a fleet's state is hundreds of megabytes. */
function limitGrowth(bytes: number): void {
  setFlag('heap-growing-percent', Math.min(300, Math.max(leastGrowthPercent, 5 * Math.ceil((20 * ROOM_BYTES) / bytes))))
}

/** For a worker, now and then. The most is fixed when the process starts, but growth can be halted. */
export function limitYoungGeneration(): void {
  const young = getHeapSpaceStatistics().find(({ space_name: name }) => name === 'new_space')!
  setFlag('semi-space-growth-factor', young.space_size < YOUNG_BYTES ? 2 : 1)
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
  // Or every later context and thread of the program would have it too.
  setFlagsFromString('--no-expose-gc')
  // Another thread may have come in between.
  return own ?? takeOverCollection()
}
