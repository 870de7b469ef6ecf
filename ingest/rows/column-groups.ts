// One row may hold several parts, and channels with times of their own. A group is the columns of one part and clock.
import { InputError } from '../../schemas/errors.ts'
import type { Mapping } from '../mapping/schema.ts'
import { columnName, type Header, headerKey, headerPlace, requireColumn, splitHeader } from '../tables/header.ts'
import { isBadRow, quoted, type Row, textOf } from '../tables/table.ts'
import { type ChannelColumn, type ChannelContext, NO_COLUMN, wideChannels } from './channels.ts'
import { flagColumnsOf } from './quality.ts'
import { partNameSplitter } from './texts.ts'
import { formatShownBy } from './times.ts'

export interface ColumnGroup {
  /** Where the header names it. */
  readonly part: string | undefined
  /** Where it is not the table's. */
  readonly timeColumn: number | undefined
  readonly channels: readonly ChannelColumn[]
}

export function columnGroupsOf(context: ChannelContext, timeColumns: readonly number[]): ColumnGroup[] {
  const { table, mapping, taken, sample, note } = context
  const parts = [...channelsByPart(context)]
  const channels = parts.flatMap(([, own]) => own)
  const read = new Set(channels.map(({ column }) => column))
  const others = [...table.header.keys()].filter((column) => !taken.has(column) && !read.has(column))
  const clocks = otherClocksOf(table, sample, timeColumns, others)
  const timeColumnOf = ({ name, column }: ChannelColumn): number | undefined => {
    if (column === NO_COLUMN) return undefined
    const rule = mapping.channels?.[name]?.time
    const own =
      rule === undefined
        ? ownClockOf(table, column, timeColumns, clocks, read)
        : requireColumn(table, rule, `Correct "channels.${name}.time" in the mapping`)
    if (own === undefined || timeColumns.includes(own)) return undefined
    if (rule === undefined) note(`${quoted(name)} was timed by column ${own + 1}, ${columnName(table, own)}.`)
    return own
  }
  const groups = parts.flatMap(([part, own]) =>
    Array.from(Map.groupBy(own, timeColumnOf), ([timeColumn, same]) => ({ part, timeColumn, channels: same })),
  )
  for (const clock of clocks.filter((column) => !groups.some(({ timeColumn }) => timeColumn === column))) {
    const after = channels.find(({ name, column }) => column > clock && mapping.channels?.[name]?.time === undefined)
    if (!after || !channels.some(({ column }) => column < clock && column > timeColumns[0])) continue
    throw new InputError(
      'ambiguous-time',
      `${headerPlace(table)}: column ${clock + 1}, ${columnName(table, clock)}, holds other times than the time ` +
        `column. If they are those of ${quoted(after.name)}, give that channel "time: ${clock + 1}" in a mapping. If ` +
        `not, pass them over with "ignore: [${clock + 1}]".`,
    )
  }
  return groups
}

/** Each part sees its own columns without its name in their headers, and the columns that name no part. */
function channelsByPart(context: ChannelContext): Map<string | undefined, ChannelColumn[]> {
  const { table, mapping, taken } = context
  const split = partNameSplitter(mapping.part)
  if (!split) return new Map([[undefined, wideChannels(context)]])
  const headers = table.header.map((header, column) => {
    try {
      return taken.has(column) ? undefined : split(header)
    } catch (error) {
      throw isBadRow(error) ? new InputError('bad-mapping', `${headerPlace(table)}: ${error.message}`) : error
    }
  })
  const parts = new Set(headers.flatMap((header) => header?.part || []))
  if (parts.size === 0) {
    throw new InputError('missing-column', `${headerPlace(table)}: no header matches "part.header" in the mapping.`)
  }
  // Parts may differ in their sensors, so a channel need only be in one of them.
  const rules = mapping.channels && Object.entries(mapping.channels)
  const lenient = withOptionalChannels(mapping)
  const byPart = new Map<string | undefined, ChannelColumn[]>()
  for (const part of parts) {
    const foreign = [...headers.keys()].filter((column) => headers[column] && headers[column].part !== part)
    const header = table.header.map((text, column) =>
      !headers[column] ? text : headers[column].part === part ? headers[column].rest : '',
    )
    const view = { ...table, header, otherHeaders: undefined }
    const flags = flagColumnsOf(view, context.sample).filter((column) => !taken.has(column))
    const own = wideChannels({
      ...context,
      table: view,
      mapping: lenient,
      taken: new Set([...taken, ...foreign]),
      flags,
    })
    if (own.some(({ column }) => headers[column])) byPart.set(part, own)
  }
  const found = [...byPart.values()].flat()
  const [absent] = rules?.find(([name, rule]) => !rule.optional && !found.some((each) => each.name === name)) ?? []
  if (absent !== undefined || byPart.size === 0) {
    throw new InputError(
      'missing-column',
      `${headerPlace(table)}: no part has a column for ${absent === undefined ? 'any channel' : quoted(absent)}. Name ` +
        `a column by what "part.header" leaves of its header, such as ${quoted(headers.find(Boolean)!.rest)}.`,
    )
  }
  return byPart
}

export function withOptionalChannels(mapping: Mapping): Mapping {
  const rules = Object.entries(mapping.channels ?? {}).map(
    ([name, rule]) => [name, { ...rule, optional: true }] as const,
  )
  return mapping.channels ? { ...mapping, channels: Object.fromEntries(rules) } : mapping
}

/** A header without its unit and without the number that spreadsheets and pandas add to a repeated one. */
const stemOf = (header: string): string => headerKey(splitHeader(header).name).replace(/[ .]?\d+$/, '')

/** Of `columns`, those that hold times which move on, and which differ from the table's. */
export function otherClocksOf(
  table: Header,
  sample: readonly Row[],
  timeColumns: readonly number[],
  columns: readonly number[],
): number[] {
  const main = timeColumns.at(-1)
  if (main === undefined) return []
  return columns.filter((column) => {
    const rows = sample.filter(({ cells }) => textOf(cells[column]).trim() !== '')
    const isTwin = stemOf(table.header[column]) === stemOf(table.header[main]) && table.header[main] !== ''
    if (!isTwin && (formatShownBy(rows[0]?.cells[column]) ?? 'elapsed') === 'elapsed') return false
    const countOf = (at: number): number => new Set(rows.map(({ cells }) => textOf(cells[at]))).size
    const differs = rows.some(({ cells }) => textOf(cells[column]) !== textOf(cells[main]))
    return differs && 2 * countOf(column) > countOf(main)
  })
}

/** The clock that is headed with the channel's name, or else the nearest that is headed as the table's own is. */
export function ownClockOf(
  { header }: Header,
  column: number,
  timeColumns: readonly number[],
  clocks: readonly number[],
  channelColumns: ReadonlySet<number>,
): number | undefined {
  if (clocks.length === 0) return undefined
  const wordsOf = (at: number): string => ` ${headerKey(splitHeader(header[at]).name).replaceAll(/[.:/-]/g, ' ')} `
  const named = clocks.find((clock) => wordsOf(clock).includes(wordsOf(column)))
  if (named !== undefined) return named
  const main = timeColumns.at(-1)!
  const twins = [main, ...clocks.filter((clock) => stemOf(header[clock]) === stemOf(header[main]))].sort(
    (a, b) => a - b,
  )
  const [first, second] = twins
  const channels = [...channelColumns]
  if (!channels.some((each) => each > first && each < second)) return undefined
  const timesLead = !channels.some((each) => each < first)
  return timesLead ? twins.findLast((twin) => twin < column) : twins.find((twin) => twin > column)
}
