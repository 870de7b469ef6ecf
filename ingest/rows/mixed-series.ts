// Finds a column that names vehicles, parts or signals, and that the mapping does not use. Their readings would be mixed.
import { quantile } from '../../algorithms/statistics.ts'
import { columnName, type Header } from '../tables/header.ts'
import { detached, misreadTable, quoted, textOf } from '../tables/table.ts'
import { isNumber } from './numbers.ts'
import type { Reading } from './reading.ts'
import { suggests } from './roles.ts'
import { cellText } from './texts.ts'

/** Rows that are judged together: the first of a table, and those after each new name. */
const WINDOW_ROWS = 1000
const MAX_WINDOWS = 32
const LEAST_STEPS = 10
const NEARLY_ALL = 0.85
const LEAST_INTERLEAVED_SHARE = 0.25

/** One row of a series, and the name that the column in question gives it. */
export interface NamedTime {
  readonly series: string
  readonly timeMicros: number
  /** Its readings, as text. */
  readonly content: string
  readonly name: string
}

/**
 * Whether the names belong to recordings that run side by side, and not to states of one recording. Then either times
 * repeat and the names tell the repeats apart, or a name comes at its own steady rate between the rows of others.
 */
export function namesSeveralSeries(rows: readonly NamedTime[]): boolean {
  const names = new Set(rows.map(({ name }) => name))
  if (names.size < 2 || 2 * names.size > rows.length) return false
  const conflicts = conflictCount(rows, ({ series, timeMicros }) => `${series}\n${timeMicros}`)
  const left = conflictCount(rows, ({ series, timeMicros, name }) => `${series}\n${timeMicros}\n${name}`)
  if (conflicts >= 2 && conflicts >= 0.05 * rows.length && left <= (1 - NEARLY_ALL) * conflicts) return true
  return Map.groupBy(rows, ({ series }) => series)
    .values()
    .some((own) => areInterleaved(own.toSorted((a, b) => a.timeMicros - b.timeMicros)))
}

function conflictCount(rows: readonly NamedTime[], keyOf: (row: NamedTime) => string): number {
  return new Set(rows.map((row) => `${keyOf(row)}\n${row.content}`)).size - new Set(rows.map(keyOf)).size
}

function areInterleaved(inOrder: readonly NamedTime[]): boolean {
  const stepsOf = (indices: readonly number[]): number[] =>
    indices.slice(1).map((index, at) => inOrder[index].timeMicros - inOrder[indices[at]].timeMicros)
  const isSteady = (steps: readonly number[], alsoTrue: (at: number) => boolean = () => true): boolean => {
    const usual = quantile(steps, 0.5)
    const count = steps.filter((step, at) => Math.abs(step - usual) < 0.1 * usual && alsoTrue(at)).length
    return count >= NEARLY_ALL * steps.length
  }
  const all = [...inOrder.keys()]
  const byName = Map.groupBy(all, (index) => inOrder[index].name)
  const interleaved = [...byName.values()].filter(
    (own) => own.length > LEAST_STEPS && isSteady(stepsOf(own), (at) => own[at + 1] - own[at] > 1),
  )
  // One value of a reading may come round at a steady rate too, as a speed does on a shuttle service.
  if (interleaved.flat().length < LEAST_INTERLEAVED_SHARE * all.length) return false
  // A counter that goes round, or a bit that toggles, also comes at a steady rate. It starts from 0 or 1.
  const isCounter = byName.keys().every((name) => isNumber(name) && Number(name) <= byName.size)
  const isOneBeat = isSteady(stepsOf(all))
  return isCounter
    ? !isOneBeat && byName.size < 8 && !byName.has('0')
    : !isOneBeat || interleaved.length === byName.size
}

interface Watched {
  readonly column: number
  /** Set where the header alone says that it names the train or the part, and nothing else does. */
  readonly key: 'train' | 'part' | undefined
  readonly names: Set<string>
  lastCell: unknown
  /** The rows of each name, as long as no name has come back after another. */
  blocks: Block[] | undefined
}

interface Block {
  readonly name: string
  /** Of its first row. */
  readonly series: string
  rowCount: number
  firstMicros: number
  lastMicros: number
}

interface KeptRow extends Omit<NamedTime, 'name'> {
  readonly names: ReadonlyMap<number, string>
}

function seriesOf({ train, part, channels, values }: Reading): string {
  return `${train}\n${part}\n${channels.find((_channel, index) => !Number.isNaN(values[index]))?.name}`
}

/** As in a table that is sorted by vehicle. The partitions of a topic do so too, but are numbered from 0. */
function overlapInTime(blocks: readonly Block[]): boolean {
  if (blocks.some(({ name }) => name === '0')) return false
  const long = blocks.filter(({ rowCount }) => rowCount > LEAST_STEPS)
  return Map.groupBy(long, ({ series }) => series)
    .values()
    .some((own) =>
      own
        .sort((a, b) => a.firstMicros - b.firstMicros)
        .some(({ firstMicros, lastMicros }, at) => at > 0 && (firstMicros + lastMicros) / 2 < own[at - 1].lastMicros),
    )
}

export class MixedSeriesWatch {
  readonly #table: Header
  #watched: Watched[]
  /** Kept, since a table that is sorted by vehicle begins the second one at the times of the first. */
  #firstWindow: KeptRow[] = []
  #window: KeptRow[] | undefined = []
  #windowCount = 0

  /** `unnamed` holds what the file's name stands for. */
  constructor(table: Header, columns: readonly number[], unnamed: readonly ('train' | 'part')[]) {
    this.#table = table
    this.#watched = columns.map((column) => {
      const key = suggests(table.header[column], 'train') ? 'train' : 'part'
      const isNamed = suggests(table.header[column], 'identity') && unnamed.includes(key)
      return { column, key: isNamed ? key : undefined, names: new Set(), lastCell: undefined, blocks: [] }
    })
  }

  /** Whether a column must hold one name throughout, which only a reader of the whole table can tell. */
  get needsWholeTable(): boolean {
    return this.#watched.some(({ key }) => key !== undefined)
  }

  /** Throws `misreadTable`, as `end` does. */
  add(cells: readonly unknown[], reading: Reading): void {
    for (const watched of this.#watched) {
      const cell = cells[watched.column]
      if (cell !== watched.lastCell) this.#change(watched, cell, reading)
      const block = watched.blocks?.at(-1)
      if (!block) continue
      block.rowCount++
      block.firstMicros = Math.min(block.firstMicros, reading.timeMicros)
      block.lastMicros = Math.max(block.lastMicros, reading.timeMicros)
    }
    if (!this.#window) return
    const { timeMicros, channels, values } = reading
    this.#window.push({
      series: seriesOf(reading),
      timeMicros,
      content: values.subarray(0, channels.length).join(),
      names: new Map(this.#watched.map(({ column }) => [column, detached(textOf(cells[column]).trim())])),
    })
    if (this.#window.length === WINDOW_ROWS) this.#judge()
  }

  /** Call it after the last row. */
  end(): void {
    this.#judge()
    const mixed = this.#watched.find(({ blocks }) => blocks && overlapInTime(blocks))
    if (mixed) throw this.#mixed(mixed)
  }

  #change(watched: Watched, cell: unknown, reading: Reading): void {
    watched.lastCell = cell
    const text = cellText(cell)
    if (text === '' || watched.names.has(text)) {
      if (text !== watched.blocks?.at(-1)?.name) watched.blocks = undefined
      return
    }
    const name = detached(text)
    watched.names.add(name)
    watched.blocks?.push({ name, series: seriesOf(reading), rowCount: 0, firstMicros: Infinity, lastMicros: -Infinity })
    if (watched.key && watched.names.size > 1) throw this.#mixed(watched)
    if (this.#windowCount < MAX_WINDOWS) this.#window ??= []
    else if (!watched.key) this.#watched = this.#watched.filter((other) => other !== watched)
  }

  #judge(): void {
    const window = this.#window
    if (!window) return
    const rows = [...this.#firstWindow, ...window]
    if (this.#windowCount++ === 0) this.#firstWindow = window
    this.#window = undefined
    this.#watched = this.#watched.filter((watched) => {
      const named = rows.map((row) => ({ ...row, name: row.names.get(watched.column)! })).filter(({ name }) => name)
      if (namesSeveralSeries(named)) throw this.#mixed(watched)
      // One with a new value in most rows holds no names.
      return watched.key !== undefined || 2 * new Set(named.map(({ name }) => name)).size <= rows.length
    })
  }

  #mixed({ column, key, names: [first, second] }: Watched): Error {
    const name = columnName(this.#table, column)
    const rule = this.#table.header[column] ? name : column + 1
    const remedy = key
      ? `Head it "${key}", or give "${key}" in a mapping.`
      : `They cover the same times. If they are vehicles, head the column "train", or give "train: { column: ${rule} }" ` +
        `in a mapping; if parts, "part"; if signals, "long". \`wheeltapper mapping FILE\` drafts that. If they are ` +
        `none of these, give "ignore: [${rule}]".`
    return misreadTable(
      `${name} holds both ${quoted(first)} and ${quoted(second)}, whose readings would be mixed. ${remedy}`,
    )
  }
}
