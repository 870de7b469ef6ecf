// An external sort. Rows are packed by part as they are read, and written out as sorted runs when memory is full,
// so a file is parsed once and may hold its rows in any order.
import { FRAME_LIMITS } from '../../schemas/frame.ts'
import { mergeByTime } from './merge.ts'
import type { ScratchFile } from './scratch-file.ts'

/** A packed row: its time as 8 bytes, these 4-byte fields, then its values as 32-bit floats. */
const [POSITION_AT, LAYOUT_AT, TRUTH_AT, COUNT_AT, VALUES_AT] = [8, 12, 16, 20, 24]
const MAX_ROW_BYTES = VALUES_AT + 4 * FRAME_LIMITS.channels
const MAX_READ_BYTES = 256 * 1024
const emptyView = (): DataView<ArrayBuffer> => new DataView(new ArrayBuffer(0))

export interface RowHead {
  timeMicros: number
  position: number
  /** The caller's numbers for the row's file and channels, and for its label. */
  layout: number
  truth: number
  count: number
}

/** Reused from one row to the next. */
export class StoredRow implements RowHead {
  timeMicros = 0
  position = 0
  layout = 0
  truth = 0
  count = 0
  #view = emptyView()
  #valuesAt = 0

  /** Returns where the next row begins. */
  load(view: DataView<ArrayBuffer>, at: number): number {
    this.timeMicros = view.getFloat64(at, true)
    this.position = view.getUint32(at + POSITION_AT, true)
    this.layout = view.getUint32(at + LAYOUT_AT, true)
    this.truth = view.getUint32(at + TRUTH_AT, true)
    this.count = view.getUint32(at + COUNT_AT, true)
    this.#view = view
    this.#valuesAt = at + VALUES_AT
    return this.#valuesAt + 4 * this.count
  }

  value(index: number): number {
    return this.#view.getFloat32(this.#valuesAt + 4 * index, true)
  }
}

const rowBytesAt = (view: DataView, at: number): number => VALUES_AT + 4 * view.getUint32(at + COUNT_AT, true)

interface Run {
  readonly offset: number
  readonly size: number
  readonly firstMicros: number
}

/** The rows of one part. */
export class Series {
  readonly #scratch: ScratchFile
  readonly #runs: Run[] = []
  #view = emptyView()
  #used = 0
  #newestMicros = -Infinity
  #isSorted = true
  #runsOverlap = false

  constructor(scratch: ScratchFile) {
    this.#scratch = scratch
  }

  /** Returns the bytes of memory that this took. */
  add({ timeMicros, position, layout, truth, count }: RowHead, values: Float64Array): number {
    const at = this.#used
    const before = this.#view.byteLength
    this.#used = at + VALUES_AT + 4 * count
    if (this.#used > before)
      this.#view = new DataView(this.#view.buffer.transferToFixedLength(Math.ceil(this.#used * 1.5)))
    const view = this.#view
    view.setFloat64(at, timeMicros, true)
    view.setUint32(at + POSITION_AT, position, true)
    view.setUint32(at + LAYOUT_AT, layout, true)
    view.setUint32(at + TRUTH_AT, truth, true)
    view.setUint32(at + COUNT_AT, count, true)
    for (let index = 0; index < count; index++) view.setFloat32(at + VALUES_AT + 4 * index, values[index], true)
    if (timeMicros >= this.#newestMicros) this.#newestMicros = timeMicros
    else this.#isSorted = false
    return view.byteLength - before
  }

  writeOut(): void {
    if (this.#used === 0) return
    this.#sort()
    const offset = this.#scratch.append(new Uint8Array(this.#view.buffer, 0, this.#used))
    this.#runs.push({ offset, size: this.#used, firstMicros: this.#view.getFloat64(0, true) })
    // Handing the buffer over frees it now, not at some later collection.
    this.#view.buffer.transferToFixedLength(0)
    this.#view = emptyView()
    this.#used = 0
  }

  /** In time order, and on a tie in the order in which they were added. Holds about `bufferBytes` meanwhile. */
  rows(bufferBytes: number): Generator<StoredRow> {
    if (this.#runs.length === 0) return this.#heldRows()
    this.writeOut()
    const share = bufferBytes / (this.#runsOverlap ? this.#runs.length : 1)
    const readBytes = Math.max(2 * MAX_ROW_BYTES, Math.min(MAX_READ_BYTES, Math.floor(share)))
    if (!this.#runsOverlap) return this.#writtenRows(this.#runs, readBytes)
    const sources = this.#runs.map((run) => ({ ...run, open: () => this.#writtenRows([run], readBytes) }))
    return mergeByTime(sources, (row) => row.timeMicros)
  }

  *#heldRows(): Generator<StoredRow> {
    this.#sort()
    const row = new StoredRow()
    for (let at = 0; at < this.#used;) {
      at = row.load(this.#view, at)
      yield row
    }
  }

  *#writtenRows(runs: readonly Run[], readBytes: number): Generator<StoredRow> {
    const row = new StoredRow()
    const view = new DataView(new ArrayBuffer(readBytes))
    for (const { offset, size } of runs) {
      for (let done = 0; done < size;) {
        const length = Math.min(readBytes, size - done)
        this.#scratch.read(offset + done, new Uint8Array(view.buffer, 0, length))
        let at = 0
        while (at + VALUES_AT <= length && at + rowBytesAt(view, at) <= length) {
          at = row.load(view, at)
          yield row
        }
        done += at
      }
    }
  }

  #sort(): void {
    if (this.#isSorted) return
    const view = this.#view
    const starts: number[] = []
    for (let at = 0; at < this.#used; at += rowBytesAt(view, at)) starts.push(at)
    starts.sort((a, b) => view.getFloat64(a, true) - view.getFloat64(b, true))
    const [from, to] = [new Uint32Array(view.buffer, 0, this.#used / 4), new Uint32Array(this.#used / 4)]
    let next = 0
    for (const at of starts) {
      const end = (at + rowBytesAt(view, at)) / 4
      for (let word = at / 4; word < end; word++) to[next++] = from[word]
    }
    from.set(to)
    to.buffer.transferToFixedLength(0)
    this.#isSorted = true
    this.#runsOverlap ||= this.#runs.length > 0
  }
}
