// The same mapping for one decoded Avro or JSON record at a time, as a topic gives them.
import { InputError } from '../../schemas/errors.ts'
import { type Frame, FRAME_LIMITS } from '../../schemas/frame.ts'
import type { ChannelColumn } from '../rows/channels.ts'
import { timeCellOf, timeColumnsOf } from '../rows/row-clock.ts'
import { expectedColumns, RowReader } from '../rows/row-reader.ts'
import { formatShownBy, periodMicrosOf, type TimeFormat } from '../rows/times.ts'
import { fieldOf, isRecord } from '../tables/fields.ts'
import { badRow, quoted } from '../tables/table.ts'
import type { Mapping } from './schema.ts'

/** Undefined for a signal that is not mapped. Throws InputError for a record that cannot be read. */
export type RecordMapper = (record: unknown) => Frame | undefined

/**
 * Columns are field names, with points between nested ones. A field that holds a list gives that many samples, and a
 * number is one reading for the whole frame. Each frame depends on its record alone, so with `long` it has only that
 * record's channel, and the caller must join a part's channels.
 */
export function recordMapper(given: Mapping): RecordMapper {
  const time = { ...given.time, column: given.time?.column ?? 'time' }
  const periodMicros = periodMicrosOf(time)
  if (periodMicros === undefined) throw unfit('"time.rateHz" or "time.period", to say how long a reading lasts')
  if (!given.channels && !given.long) throw unfit('"channels" or "long"')
  if (time.format === 'time-of-day') throw unfit('times that have their date')
  const mapping: Mapping = { ...given, time, labels: undefined, table: { decimal: '.', ...given.table } }
  const table = { path: 'the record', header: [...new Set(expectedColumns(mapping))] }
  const fields = table.header.map((name) => [{ path: [name] }, { path: name.split('.') }])
  const timeCell = timeCellOf(timeColumnsOf(table, time))
  const readers = new Map<TimeFormat, RowReader>()
  const readerFor = (format: TimeFormat): RowReader => {
    if (!readers.has(format)) readers.set(format, new RowReader(table, [], format, { mapping, name: '', note() {} }))
    return readers.get(format)!
  }
  // Mistakes in the mapping show now, not with the first record.
  readerFor(time.format ?? 'iso')

  return (record) => {
    if (!isRecord(record)) throw badRow('This is not a record with named fields.')
    const cells = fields.map(([whole, nested]) => fieldOf(record, whole) ?? fieldOf(record, nested))
    const reading = readerFor(time.format ?? formatOfOne(timeCell(cells))).identify(cells)
    if (!reading) return undefined
    if (reading.channels.every(({ column }) => cells[column] === undefined)) {
      throw badRow(
        `The record has none of the mapped fields, such as ${quoted(table.header[reading.channels[0].column])}.`,
      )
    }
    const lists = reading.channels.map(({ column }) => listOf(cells[column]))
    if (lists.reduce((count, list) => count + list.length, 0) > FRAME_LIMITS.samples) {
      throw badRow(`The record is over the limit of ${FRAME_LIMITS.samples} samples.`)
    }
    const channelOf = ({ name, unit, read }: ChannelColumn, index: number): Frame['channels'][number] => ({
      name,
      unit,
      samples: Float32Array.from(lists[index], (cell) => read(cell)),
    })
    const durationMicros = Math.round(periodMicros * Math.max(...lists.map((list) => list.length)))
    const { train, part, timeMicros: start } = reading
    return { train, part, start, durationMicros, channels: reading.channels.map(channelOf) }
  }
}

function listOf(cell: unknown): readonly unknown[] {
  if (!Array.isArray(cell)) return [cell]
  return cell.length > 0 ? cell : [null]
}

function formatOfOne(cell: unknown): TimeFormat {
  const shown = formatShownBy(cell) ?? 'iso'
  if (shown === 'iso' || shown.startsWith('epoch')) return shown as TimeFormat
  throw badRow(`The time ${quoted(cell)} is neither ISO 8601 nor from 1970. Set "time.format" in the mapping.`)
}

function unfit(need: string): InputError {
  return new InputError('bad-mapping', `A mapping for records needs ${need}.`)
}
