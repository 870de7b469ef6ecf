// Reads one decoded Avro or JSON record at a time, as a topic gives them, by the same rules as the rows of a file.
import { isDeepStrictEqual } from 'node:util'
import { LRUCache } from 'lru-cache'
import { InputError } from '../../schemas/errors.ts'
import { type Channel, type Frame } from '../../schemas/frame.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import { FILE_LIMITS, overLimit } from '../limits.ts'
import { MARKED_MISSING, type Problem, type Reading, type ReadingSink } from '../rows/reading.ts'
import { withOptionalChannels } from '../rows/column-groups.ts'
import { timeCellOf, timeColumnsOf } from '../rows/row-clock.ts'
import { expectedColumns, RowReader } from '../rows/row-reader.ts'
import { partNameSplitter } from '../rows/texts.ts'
import { formatShownBy, periodMicrosOf, type TimeFormat } from '../rows/times.ts'
import { fieldOf, headerOf, isRecord, pathsLacking, SeenFields } from '../tables/fields.ts'
import { badRow, detached, quoted } from '../tables/table.ts'
import type { Mapping } from './schema.ts'

/** Both are empty for a record that holds only signals which are not mapped. */
export interface MappedRecord {
  /** One for each part, signal and time. An empty field gives no channel, and one that is marked as missing gives NaN. */
  readonly frames: Frame[]
  readonly problems: Problem[]
}

/** Throws InputError for a record of which nothing can be read. */
export type RecordMapper = (record: unknown) => MappedRecord

/** A field that holds a list gives that many samples, and a number is one reading for the whole frame. */
export function recordMapper(given: Mapping, note: (text: string) => void = () => {}): RecordMapper {
  const time = { ...given.time, column: given.time?.column ?? 'time' }
  const periodMicros = periodMicrosOf(time)
  if (periodMicros === undefined) throw unfit('"time.rateHz" or "time.period", to say how long a reading lasts')
  if (!given.channels && !given.long) throw unfit('"channels" or "long"')
  if (time.format === 'time-of-day') throw unfit('times that have their date')
  const mapping: Mapping = { ...given, time, labels: undefined, table: { decimal: '.', ...given.table } }
  const startOf = mapping.onChange ? undefined : coarseStampSpreader()
  let seen = new SeenFields()
  let read: FieldsReader | undefined
  // Mistakes in the mapping show now, not with the first record. Headers that name parts need a record.
  if (mapping.long || !partNameSplitter(mapping.part)) fieldsReader(seen, mapping, note)

  return (record) => {
    if (!isRecord(record)) throw badRow('This is not a record with named fields.')
    const frames: Frame[] = []
    const problems: Problem[] = []
    const take = (reading: Reading): void => {
      const frame = frameOf(reading, periodMicros)
      frames.push(startOf ? { ...frame, start: startOf(reading, frame) } : frame)
    }
    const readAll = (): void => {
      if (seen.add(record) || !read) {
        read = undefined
        if (seen.isOverLimit)
          throw overLimit('The record', `it has more fields than the limit of ${FILE_LIMITS.columns}`, 'Send fewer')
        read = fieldsReader(seen, mapping, note)
      }
      read(record, { take, reject: (problem) => problems.push(problem) })
    }
    try {
      readAll()
    } catch (error) {
      if (!(error instanceof InputError) || error.code === 'bad-row') throw error
      // Earlier records may be the cause: they named too many signals, or a field in another spelling.
      ;[seen, read] = [new SeenFields(), undefined]
      frames.length = problems.length = 0
      readAll()
    }
    if (frames.length === 0 && problems.length > 0) throw badRow(problems[0].reason)
    return { frames, problems }
  }
}

type FieldsReader = (record: Record<string, unknown>, sink: ReadingSink) => void

/** For records with the fields that have been seen so far, and those that the mapping names. */
function fieldsReader(seen: SeenFields, mapping: Mapping, note: (text: string) => void): FieldsReader {
  const hasPartsInHeaders = !mapping.long && partNameSplitter(mapping.part) !== undefined
  const expected = expectedColumns(hasPartsInHeaders ? { ...mapping, channels: undefined } : mapping)
  const paths = [...seen.paths, ...pathsLacking(seen.paths, expected)]
  const table = { path: 'the record', header: headerOf(paths) }
  const timeCell = timeCellOf(timeColumnsOf(table, mapping.time!))
  const lenient = hasPartsInHeaders ? withOptionalChannels(mapping) : mapping
  const readers = new Map<TimeFormat, RowReader>()
  const readerFor = (format: TimeFormat): RowReader => {
    const context = { mapping: lenient, name: '', order: 'topic', note } as const
    if (!readers.has(format)) readers.set(format, new RowReader(table, [], format, context))
    return readers.get(format)!
  }
  readerFor(mapping.time!.format ?? 'iso')
  return (record, sink) => {
    const cells = paths.map((path) => fieldOf(record, path))
    const reader = readerFor(mapping.time!.format ?? formatOfOne([timeCell(cells)].flat()[0]))
    let hasField: boolean | undefined = mapping.long ? undefined : false
    reader.read(
      { cells, position: 0 },
      {
        take(reading) {
          hasField ||= reading.channels.some(({ column }) => cells[column] !== undefined)
          sink.take(reading)
        },
        reject(problem) {
          hasField = true
          sink.reject(problem)
        },
      },
    )
    if (hasField !== false) return
    const [name, rule] = Object.entries(mapping.channels ?? {})[0] ?? []
    throw badRow(
      `The record has none of the mapped fields, such as ${quoted([mapping.long?.value].flat()[0] ?? rule?.column ?? name)}.`,
    )
  }
}

function frameOf({ train, part, timeMicros, channels, values, lists }: Reading, periodMicros: number): Frame {
  const given = channels.flatMap(({ name, unit }, index): Channel[] => {
    const samples = lists?.[index]
    if (!samples && Number.isNaN(values[index])) return []
    return [{ name, unit, samples: samples ?? Float32Array.of(values[index] === MARKED_MISSING ? NaN : values[index]) }]
  })
  const count = Math.max(1, ...given.map(({ samples }) => samples.length))
  return { train, part, start: timeMicros, durationMicros: Math.round(periodMicros * count), channels: given }
}

/**
 * Where records of under a second have stamps in whole seconds, each follows the one before it, but stays in the second
 * of its stamp. So its time depends only on the last few records, which a bridge can read again after a restart.
 */
function coarseStampSpreader(): (reading: Reading, frame: Frame) => number {
  const lasts = new LRUCache<string, { readonly frame: Frame; readonly startMicros: number } | 'exact'>({
    max: FILE_LIMITS.parts,
  })
  return ({ train, part, channels, lists }, frame) => {
    const { start: stampMicros, durationMicros } = frame
    if (durationMicros >= SECOND_MICROS) return stampMicros
    const series = detached(`${train}\n${part}\n${channels[0].name}`)
    const last = stampMicros % SECOND_MICROS === 0 ? lasts.get(series) : 'exact'
    if (last === 'exact') {
      lasts.set(series, last)
      return stampMicros
    }
    let startMicros = stampMicros
    if (last && stampMicros >= last.frame.start) {
      startMicros = Math.max(stampMicros, last.startMicros + last.frame.durationMicros)
      // One reading may equal the one before it, but a whole list that does was sent twice. Jitter can put one record
      // too many in a second. Any more take the same time, where they count as repeats or conflicts.
      const isExtra = startMicros - stampMicros > SECOND_MICROS + durationMicros / 2
      if (isExtra || (lists && isDeepStrictEqual(last.frame, frame))) return last.startMicros
    }
    lasts.set(series, { frame, startMicros })
    return startMicros
  }
}

function formatOfOne(cell: unknown): TimeFormat {
  const shown = formatShownBy(cell) ?? 'iso'
  if (shown === 'iso' || shown.startsWith('epoch')) return shown as TimeFormat
  throw badRow(`The time ${quoted(cell)} is neither ISO 8601 nor from 1970. Set "time.format" in the mapping.`)
}

function unfit(need: string): InputError {
  return new InputError('bad-mapping', `A mapping for records needs ${need}.`)
}
