export interface TimedSource<T> {
  /** No later than its first item. The source is not opened before this time comes. */
  readonly firstMicros: number
  open(): Iterator<T>
}

interface Entry<T> {
  readonly rank: number
  readonly source: TimedSource<T>
  timeMicros: number
  iterator?: Iterator<T>
  item?: T
}

/**
 * Takes the earliest of the sources' next items, and on a tie the earlier source's. Each source keeps its own order.
 * A source moves on only once its item has been used, so it may reuse that item.
 */
export function* mergeByTime<T>(sources: readonly TimedSource<T>[], timeOf: (item: T) => number): Generator<T> {
  // A sorted array is a valid heap.
  const heap: Entry<T>[] = sources
    .map((source, rank) => ({ rank, source, timeMicros: source.firstMicros, iterator: undefined, item: undefined }))
    .toSorted((a, b) => a.timeMicros - b.timeMicros)
  try {
    while (heap.length > 0) {
      const entry = heap[0]
      if (entry.iterator) yield entry.item!
      const next = (entry.iterator ??= entry.source.open()).next()
      if (next.done) {
        const last = heap.pop()!
        if (heap.length > 0) heap[0] = last
      } else {
        entry.item = next.value
        entry.timeMicros = timeOf(next.value)
      }
      if (heap.length > 1) sinkFirst(heap)
    }
  } finally {
    for (const entry of heap) entry.iterator?.return?.()
  }
}

function isBefore<T>(a: Entry<T>, b: Entry<T>): boolean {
  return a.timeMicros < b.timeMicros || (a.timeMicros === b.timeMicros && a.rank < b.rank)
}

function sinkFirst<T>(heap: Entry<T>[]): void {
  const entry = heap[0]
  let index = 0
  for (let child = 1; child < heap.length; child = 2 * index + 1) {
    if (child + 1 < heap.length && isBefore(heap[child + 1], heap[child])) child++
    if (!isBefore(heap[child], entry)) break
    heap[index] = heap[child]
    index = child
  }
  heap[index] = entry
}
