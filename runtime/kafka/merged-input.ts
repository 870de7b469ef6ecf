// All partitions of someone else's topic, read in step by the records' timestamps. Each record is held for a while, so
// that those which belong with it, or before it, can come in from any partition.
import type { TopicPartition } from '../../kafka/cluster.ts'
import { appendEpoch, epochBefore, type EpochSpan } from '../../kafka/leader-epochs.ts'
import type { CommittedOffset } from '../../kafka/offsets.ts'
import type { Fetched } from '../../kafka/reader.ts'

/** Above this, the older half of the records is released early. Each counts as its bytes plus an overhead. */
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

interface PartitionBuffer<Item> {
  nextOffset: number
  endOffset: number | undefined
  readonly epochs: EpochSpan[]
  clockMicros: number
  /** When it was last seen to hold nothing more. */
  drainedAtMs: number
  held: Held<Item>[]
  /** Offsets that were released ahead of an earlier one. The note that is committed with the offset lists them. */
  done: Set<number>
}

export class MergedInput<Item extends object> {
  readonly partitions: readonly PartitionBuffer<Item>[]
  readonly #waitMs: number

  /** `from` is by partition. */
  constructor(from: readonly CommittedOffset[], waitMs: number) {
    this.#waitMs = waitMs
    this.partitions = from.map((committed) => {
      const { offset, epoch, note } = committed
      const unread = { endOffset: undefined, clockMicros: -Infinity, drainedAtMs: -Infinity }
      return {
        ...unread,
        nextOffset: offset,
        epochs: epoch === undefined ? [] : [{ epoch, endOffset: sentUntil(committed).offset }],
        held: [],
        done: doneIn(note, offset),
      }
    })
  }

  /** In a backlog only the partition that is furthest behind is read, or the others would run hours ahead of it. */
  wants({ partition }: Pick<TopicPartition, 'partition'>): boolean {
    const own = this.partitions[partition]
    return isDrained(own) || this.partitions.every((other) => isDrained(other) || other.clockMicros >= own.clockMicros)
  }

  /** The records that an earlier run has not released. */
  unreleased({ partition, records }: Fetched): Fetched['records'] {
    return records.filter(({ position }) => !this.partitions[partition].done.has(position))
  }

  /** `items` has one for each record that is `unreleased`. */
  take(fetched: Fetched, items: readonly Item[]): void {
    const { records, nextOffset, endOffset, askedAtMs, answeredAtMs } = fetched
    const buffer = this.partitions[fetched.partition]
    const latestMicros = (Date.now() + 60_000) * 1000
    let index = 0
    for (const { position, receivedMicros, bytes } of records) {
      // Senders may set the timestamp. One from the future would leave the partition unread until the others end.
      if (receivedMicros <= latestMicros) buffer.clockMicros = Math.max(buffer.clockMicros, receivedMicros)
      if (buffer.done.has(position)) continue
      const [item, size] = [items[index++], (bytes?.length ?? 0) + HELD_OVERHEAD_BYTES]
      buffer.held.push({ item, position, stampMicros: buffer.clockMicros, readAtMs: answeredAtMs, bytes: size })
    }
    for (const span of fetched.epochs)
      if (span.endOffset > (buffer.epochs.at(-1)?.endOffset ?? 0)) appendEpoch(buffer.epochs, span)
    buffer.nextOffset = nextOffset
    buffer.endOffset = endOffset
    if (isDrained(buffer)) buffer.drainedAtMs = askedAtMs
  }

  /** Releases what has waited long enough, and gives what to commit with it, by partition. */
  release(release: Release<Item>): CommittedOffset[] {
    this.#releaseWhile(release, (held) => this.#hasWaited(held))
    for (;;) {
      const offsets = this.partitions.map(offsetOf)
      let bytes = 0
      for (const { held } of this.partitions) for (const record of held) bytes += record.bytes
      if (bytes <= MAX_HELD_BYTES && offsets.every(({ note }) => note.length <= MAX_NOTE_LENGTH)) return offsets
      const all = this.partitions.flatMap(({ held }) => held).sort(byAge)
      // A long note with nothing held is one that an earlier run wrote, and it can only get shorter.
      if (all.length === 0) return offsets
      this.#releaseWhile(release, (held) => byAge(held, all[all.length >> 1]) <= 0)
    }
  }

  /** True once every partition has a record `waitMs` newer than this one, or has had no more for that long. */
  #hasWaited({ stampMicros, readAtMs }: Held<Item>): boolean {
    return this.partitions.every(
      ({ clockMicros, drainedAtMs }) =>
        clockMicros > stampMicros + this.#waitMs * 1000 || drainedAtMs >= readAtMs + this.#waitMs,
    )
  }

  #releaseWhile(release: Release<Item>, isDue: (held: Held<Item>) => boolean): void {
    const [due, waiting]: Item[][] = [[], []]
    const dueCounts = this.partitions.map(({ held }) => {
      let count = 0
      while (count < held.length && isDue(held[count])) count++
      held.forEach(({ item }, index) => (index < count ? due : waiting).push(item))
      return count
    })
    if (due.length === 0) return
    const taken = release(due, waiting)
    this.partitions.forEach((buffer, partition) => {
      const kept: Held<Item>[] = []
      for (const held of buffer.held.slice(dueCounts[partition])) {
        if (taken.has(held.item)) buffer.done.add(held.position)
        else kept.push(held)
      }
      buffer.held = kept
    })
  }
}

function isDrained({ nextOffset, endOffset = Infinity }: PartitionBuffer<unknown>): boolean {
  return nextOffset >= endOffset
}

function byAge(a: Held<unknown>, b: Held<unknown>): number {
  return a.stampMicros === b.stampMicros ? a.readAtMs - b.readAtMs : a.stampMicros - b.stampMicros
}

/** The first record that is still held. The epoch is that of `sentUntil`, so that a cut among the `done` is seen too. */
function offsetOf({ held, nextOffset, epochs, done }: PartitionBuffer<unknown>): CommittedOffset {
  const offset = held[0]?.position ?? nextOffset
  for (const position of done) if (position < offset) done.delete(position)
  return { offset, epoch: epochBefore(epochs, endOf(done, offset)), note: noteOf(done, offset) }
}

/** The offset after the last record that was sent, and that record's epoch. */
export function sentUntil({ offset, epoch, note }: CommittedOffset): Pick<CommittedOffset, 'offset' | 'epoch'> {
  return { offset: endOf(doneIn(note, offset), offset), epoch }
}

/** What still holds of a committed offset when the log has been cut at `endOffset`. */
export function cutAt({ offset, note }: CommittedOffset, endOffset: number): CommittedOffset {
  const kept = [...doneIn(note, offset)].filter((position) => position < endOffset)
  return { offset: Math.min(offset, endOffset), note: noteOf(kept, offset) }
}

function endOf(done: ReadonlySet<number>, offset: number): number {
  return done.values().reduce((end, position) => Math.max(end, position + 1), offset)
}

/** Lists each run of released records after the offset as `skipped+released`. */
function noteOf(done: Iterable<number>, offset: number): string {
  const runs: [skipped: number, released: number][] = []
  let next = offset
  for (const position of Float64Array.from(done).sort()) {
    if (position > next || runs.length === 0) runs.push([position - next, 0])
    runs.at(-1)![1]++
    next = position + 1
  }
  return `v1 done=${runs.map((run) => run.join('+')).join(',')}`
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
