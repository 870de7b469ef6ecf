// All partitions of someone else's topic, read in step by the records' timestamps. Each record is held for a while, so
// that those which belong with it, or before it, can come in from any partition.
import type { TopicPartition } from '../../kafka/cluster.ts'
import type { CommittedOffset } from '../../kafka/offsets.ts'
import type { Fetched } from '../../kafka/reader.ts'

/** Past this, the older half is let go early. A record counts as its bytes and what it takes to hold them. */
export const MAX_HELD_BYTES = 64 << 20
const HELD_OVERHEAD_BYTES = 400
/** A broker keeps 4,096 bytes with an offset, unless it is set otherwise. */
const MAX_NOTE_LENGTH = 4000
const NOTE = /^v1 done=((?:\d+\+\d+,?)*)$/

export interface Held<Item> {
  readonly item: Item
  readonly position: number
  /** Never falls within a partition, and neither does `readAtMs`. */
  readonly stampMicros: number
  readonly readAtMs: number
  readonly bytes: number
}

/** Takes all the `due` items, and returns those of the `waiting` that it took as well. */
export type Release<Item> = (due: readonly Item[], waiting: readonly Item[]) => ReadonlySet<Item>

interface Lane<Item> {
  nextOffset: number
  endOffset: number | undefined
  clockMicros: number
  /** When it was last seen to hold nothing more. */
  drainedAtMs: number
  held: Held<Item>[]
  /** Offsets that were released ahead of an earlier one. The note that is committed with the offset lists them. */
  done: Set<number>
}

export class MergedInput<Item extends object> {
  readonly lanes: readonly Lane<Item>[]
  readonly #waitMs: number

  /** `from` is by partition. */
  constructor(from: readonly CommittedOffset[], waitMs: number) {
    this.#waitMs = waitMs
    this.lanes = from.map(({ offset, note }) => {
      const unread = { endOffset: undefined, clockMicros: -Infinity, drainedAtMs: -Infinity }
      return { ...unread, nextOffset: offset, held: [], done: doneIn(note, offset) }
    })
  }

  /** In a backlog only the partition that is furthest behind is read, or the others would run hours ahead of it. */
  wants({ partition }: Pick<TopicPartition, 'partition'>): boolean {
    const own = this.lanes[partition]
    return isDrained(own) || this.lanes.every((other) => isDrained(other) || other.clockMicros >= own.clockMicros)
  }

  /** The records that an earlier run has not released. */
  unreleased({ partition, records }: Fetched): Fetched['records'] {
    return records.filter(({ position }) => !this.lanes[partition].done.has(position))
  }

  /** `items` has one for each record that is `unreleased`. */
  take(fetched: Fetched, items: readonly Item[]): void {
    const { records, nextOffset, endOffset, askedAtMs, answeredAtMs } = fetched
    const lane = this.lanes[fetched.partition]
    const latestMicros = (Date.now() + 60_000) * 1000
    let index = 0
    for (const { position, receivedMicros, bytes } of records) {
      // Senders may set the timestamp. One from the future would leave the partition unread until the others end.
      if (receivedMicros <= latestMicros) lane.clockMicros = Math.max(lane.clockMicros, receivedMicros)
      if (lane.done.has(position)) continue
      const [item, size] = [items[index++], (bytes?.length ?? 0) + HELD_OVERHEAD_BYTES]
      lane.held.push({ item, position, stampMicros: lane.clockMicros, readAtMs: answeredAtMs, bytes: size })
    }
    lane.nextOffset = nextOffset
    lane.endOffset = endOffset
    if (isDrained(lane)) lane.drainedAtMs = askedAtMs
  }

  /** Releases what has waited long enough, and gives what to commit with it, by partition. */
  release(release: Release<Item>): CommittedOffset[] {
    this.#releaseWhile(release, (held) => this.#hasWaited(held))
    for (;;) {
      const offsets = this.lanes.map(offsetOf)
      let bytes = 0
      for (const { held } of this.lanes) for (const record of held) bytes += record.bytes
      if (bytes <= MAX_HELD_BYTES && offsets.every(({ note }) => note.length <= MAX_NOTE_LENGTH)) return offsets
      const all = this.lanes.flatMap(({ held }) => held).sort(byAge)
      // A long note with nothing held is one that an earlier run wrote, and it can only get shorter.
      if (all.length === 0) return offsets
      this.#releaseWhile(release, (held) => byAge(held, all[all.length >> 1]) <= 0)
    }
  }

  /** Each partition has gone past it by the wait, or has been quiet that long after it was read. */
  #hasWaited({ stampMicros, readAtMs }: Held<Item>): boolean {
    return this.lanes.every(
      ({ clockMicros, drainedAtMs }) =>
        clockMicros > stampMicros + this.#waitMs * 1000 || drainedAtMs >= readAtMs + this.#waitMs,
    )
  }

  #releaseWhile(release: Release<Item>, isDue: (held: Held<Item>) => boolean): void {
    const [due, waiting]: Item[][] = [[], []]
    const dueCounts = this.lanes.map(({ held }) => {
      let count = 0
      while (count < held.length && isDue(held[count])) count++
      held.forEach(({ item }, index) => (index < count ? due : waiting).push(item))
      return count
    })
    if (due.length === 0) return
    const taken = release(due, waiting)
    this.lanes.forEach((lane, partition) => {
      const kept: Held<Item>[] = []
      for (const held of lane.held.slice(dueCounts[partition])) {
        if (taken.has(held.item)) lane.done.add(held.position)
        else kept.push(held)
      }
      lane.held = kept
    })
  }
}

function isDrained({ nextOffset, endOffset = Infinity }: Lane<unknown>): boolean {
  return nextOffset >= endOffset
}

function byAge(a: Held<unknown>, b: Held<unknown>): number {
  return a.stampMicros === b.stampMicros ? a.readAtMs - b.readAtMs : a.stampMicros - b.stampMicros
}

/** The first record that is still held, and in the note each run of released ones as `skipped+released`. */
function offsetOf({ held, nextOffset, done }: Lane<unknown>): CommittedOffset {
  const offset = held[0]?.position ?? nextOffset
  for (const position of done) if (position < offset) done.delete(position)
  const runs: [skipped: number, released: number][] = []
  let next = offset
  for (const position of Float64Array.from(done).sort()) {
    if (position > next || runs.length === 0) runs.push([position - next, 0])
    runs.at(-1)![1]++
    next = position + 1
  }
  return { offset, note: `v1 done=${runs.map((run) => run.join('+')).join(',')}` }
}

/** An offset that someone set with Kafka's tools has no note. */
function doneIn(note: string, offset: number): Set<number> {
  const done = new Set<number>()
  const runs = note === '' ? '' : NOTE.exec(note)?.[1]
  if (runs === undefined) throw new Error("The group's offsets are those of a newer release, or of another program.")
  let next = offset
  for (const [, skipped, released] of runs.matchAll(/(\d+)\+(\d+)/g)) {
    next += Number(skipped)
    for (let left = Number(released); left > 0; left--) done.add(next++)
  }
  return done
}
