// Which cells of a row are readings, of which channels, in wide tables and in long ones.
import { InputError } from '../../schemas/errors.ts'
import { FRAME_LIMITS } from '../../schemas/frame.ts'
import { conversionBetween, quantityOf } from '../../schemas/units.ts'
import { channelNameOf, knownChannel } from '../known-channels.ts'
import { overLimit } from '../limits.ts'
import type { ChannelRule, Mapping, TextRule } from '../mapping/schema.ts'
import {
  findColumn,
  type Header,
  headerKey,
  headerPlace,
  requireColumn,
  requireDecoded,
  splitHeader,
} from '../tables/header.ts'
import { badRow, detached, misreadTable, quoted, type Row } from '../tables/table.ts'
import type { ColumnGroup } from './column-groups.ts'
import { isEmptyCell, isNumber, type NumberReader, type NumberReaders, parseNumber, unitInCells } from './numbers.ts'
import { flagOf, headedFlag, type QualityFlag, statedFlag } from './quality.ts'
import { EVERY_PART } from './reading.ts'
import { suggests } from './roles.ts'
import { partNameSplitter, textReader } from './texts.ts'

export interface ChannelName {
  readonly name: string
  readonly unit: string
}

export interface ChannelColumn extends ChannelName, NumberReader {
  readonly column: number
  readonly quality: QualityFlag | undefined
}

export interface ChannelContext {
  readonly table: Header
  readonly mapping: Mapping
  readonly sample: readonly Row[]
  /** Columns that hold times, names and labels, or that are to be passed over. */
  readonly taken: ReadonlySet<number>
  /** Of the other columns, those that hold quality flags. */
  readonly flags: readonly number[]
  readonly numberReaderFor: NumberReaders
  readonly note: (text: string) => void
}

export function wideChannels(context: ChannelContext): ChannelColumn[] {
  const { table, mapping } = context
  const channels = mapping.channels ? mappedChannels(context, mapping.channels) : headedChannels(context)
  const place = headerPlace(table)
  if (channels.length === 0 && !partNameSplitter(mapping.part)) {
    throw new InputError('missing-column', `${place}: no column holds a channel. Head each one as "name [unit]".`)
  }
  if (channels.length > FRAME_LIMITS.channels) throw tooManyChannels(place)
  return channels
}

export function tooManyChannels(place: string): InputError {
  const problem = `a part may have ${FRAME_LIMITS.channels} channels, and this one has more`
  return overLimit(place, problem, 'Choose the ones to read in a mapping')
}

/** The mapping's flag, or else a column that is evidently one. */
function qualityOf(context: ChannelContext, column: number, rule: ChannelRule): QualityFlag | undefined {
  const { table, mapping, sample, flags, note } = context
  const stated = rule.quality ?? mapping.quality
  if (stated) return statedFlag(table, stated)
  const found = flagOf(table.header, column, flags)
  if (!found) return undefined
  return headedFlag(table, sample, found.column, (problem) => {
    // A mapping that says where the readings are has chosen which columns count.
    if (!mapping.channels && !mapping.long) throw misreadTable(problem)
    note(problem)
  })
}

/** `stated` is the unit that the table gives beside the cells, and `cells` are some of them. */
function channelFrom(
  context: ChannelContext,
  name: string,
  column: number,
  rule: ChannelRule,
  stated: string | undefined,
  cells: readonly unknown[] = stated === undefined ? context.sample.map((row) => row.cells[column]) : [],
): ChannelColumn {
  const place = headerPlace(context.table)
  const unit = rule.unit === undefined ? (stated ?? unitInCells(cells)) : String(rule.unit)
  if (unit === undefined) {
    const mayBeName = !context.mapping.channels && !context.mapping.long && !knownChannel(name)
    const ifName = mayBeName ? ` If it numbers the vehicles, give "train: { column: ${quoted(name)} }" there.` : ''
    throw new InputError(
      'missing-unit',
      `${place}: ${quoted(name)} has no unit. Write it as "${name} [${knownChannel(name)?.unit ?? 'unit'}]" with the ` +
        'unit that it is in, or [1] for a pure number. Or use a mapping, which `wheeltapper mapping FILE` drafts.' +
        ifName,
    )
  }
  requireDecoded(name + unit, place)
  const { scale = 1, offset = 0, decibelsOver } = rule
  const asItIs = scale === 1 && offset === 0 && decibelsOver === undefined
  const conversion = stated && quantityOf(stated) && quantityOf(unit) ? conversionBetween(stated, unit) : UNCHANGED
  if (asItIs && (conversion?.scale !== 1 || conversion.offset !== 0)) {
    throw new InputError(
      'conflicting-unit',
      `${place}: the table gives ${quoted(name)} in ${stated}, and the mapping in ${unit}. Leave the unit out of the ` +
        'mapping, since known units are converted, or give a scale.',
    )
  }
  const cellUnit = stated ?? (asItIs ? unit : (unitInCells(cells) ?? unit))
  const { read: raw, problemWith } = context.numberReaderFor(column, { missing: rule.missing, unit: cellUnit })
  const scaled = (cell: unknown): number => raw(cell) * scale + offset
  const read = asItIs ? raw : decibelsOver ? (cell: unknown) => 20 * Math.log10(scaled(cell) / decibelsOver) : scaled
  const quality = qualityOf(context, column, rule)
  return { name: detached(name), unit: detached(unit) || '1', column, read, problemWith, quality }
}

const UNCHANGED = { scale: 1, offset: 0 }

function mappedChannels(context: ChannelContext, rules: Record<string, ChannelRule>): ChannelColumn[] {
  const { table } = context
  return Object.entries(rules).flatMap(([name, rule]) => {
    if (rule.value !== undefined) return constantChannel(table, name, rule, rule.value)
    if (rule.optional && findColumn(table, rule.column ?? name) === undefined) return []
    const remedy = `Correct "channels.${name}" in the mapping, or mark it "optional: true"`
    const column = requireColumn(table, rule.column ?? name, remedy)
    return channelFrom(context, name, column, rule, splitHeader(table.header[column]).unit)
  })
}

/** Stands for the column of a channel that has none. */
export const NO_COLUMN = -1

function constantChannel(table: Header, name: string, rule: ChannelRule, source: TextRule): ChannelColumn {
  const key = `channels.${name}.value`
  const text = textReader(table, source, key)([])
  const value = (parseNumber(text, '.') ?? Number.NaN) * (rule.scale ?? 1) + (rule.offset ?? 0)
  if (!Number.isFinite(value) || rule.unit === undefined) {
    const problem = rule.unit === undefined ? 'needs a unit beside it' : `gives ${quoted(text)}, which is not a number`
    throw new InputError('bad-mapping', `${table.path}: "${key}" in the mapping ${problem}.`)
  }
  const reader = { read: () => value, problemWith: () => undefined }
  return { name, unit: String(rule.unit), column: NO_COLUMN, quality: undefined, ...reader }
}

function headedChannels(context: ChannelContext): ChannelColumn[] {
  const { table, sample, taken, flags } = context
  const signal = table.header.find((header) => suggests(header, 'signal'))
  if (signal !== undefined && table.header.some((header) => suggests(header, 'value'))) {
    throw new InputError(
      'needs-mapping',
      `${headerPlace(table)}: each row seems to hold one reading, named in ${quoted(signal)}. Such a table needs a ` +
        'mapping with "long", which `wheeltapper mapping FILE` drafts.',
    )
  }
  const channels = new Map<string, ChannelColumn>()
  for (const [column, header] of table.header.entries()) {
    if (taken.has(column)) continue
    const { name: written, unit } = splitHeader(header)
    const name = channelNameOf(written)
    const cells = sample.map((row) => row.cells[column])
    if (unit === undefined && !knownChannel(name)) {
      const isFlag = flags.includes(column) && table.header.some((_other, at) => flagOf(table.header, at, [column]))
      if (isFlag || isRowNumber(header) || !(cells.some(isNumber) || unitInCells(cells))) continue
    }
    if (channels.has(name)) {
      throw new InputError('ambiguous-column', `${headerPlace(table)}: two columns are ${quoted(name)}. Rename one.`)
    }
    if (channels.size === FRAME_LIMITS.channels) throw tooManyChannels(headerPlace(table))
    channels.set(name, channelFrom(context, name, column, {}, unit))
  }
  return [...channels.values()]
}

/** As pandas and R head the numbers of their rows. */
export function isRowNumber(header: string): boolean {
  return /^(?:|index|unnamed: 0|__index_level_0__)$/i.test(header)
}

const MAX_SIGNALS = 100_000

interface LongChannels {
  /** Those that hold values and their flags. */
  readonly columns: readonly number[]
  /** The same array for every row of a signal. It is empty for a signal that is not mapped. */
  readonly groupsOf: (cells: readonly unknown[]) => readonly ColumnGroup[]
}

export function longChannels(context: ChannelContext, long: NonNullable<Mapping['long']>): LongChannels {
  const { table, mapping } = context
  const columns = [long.value].flat().map((rule) => requireColumn(table, rule, 'Correct "long.value" in the mapping'))
  const signalOf = textReader(table, long.signal, 'long.signal')
  const unitOf = long.unit === undefined ? undefined : textReader(table, long.unit, 'long.unit')
  const splitPart = partNameSplitter(mapping.part)
  const rules = Object.entries(mapping.channels ?? {})
  const ruleBySignal = new Map(rules.map((entry) => [headerKey(String(entry[1].signal ?? entry[0])), entry]))
  const known = new Map<string, readonly ColumnGroup[]>()

  function groupsOf(cells: readonly unknown[]): readonly ColumnGroup[] {
    const [whole, unit] = [signalOf(cells), unitOf?.(cells)]
    const column = columns.length > 1 ? (columns.find((each) => !isEmptyCell(cells[each])) ?? columns[0]) : columns[0]
    const key = unit || column !== columns[0] ? `${whole}\n${unit}\n${column}` : whole
    const held = known.get(key)
    if (held) return held
    if (whole === '') throw badRow('The row names no signal. Check "long.signal" in the mapping.')
    if (known.size === MAX_SIGNALS) throw overLimit(table.path, `it names over ${MAX_SIGNALS} signals`, 'Check "long"')
    const split = splitPart?.(whole)
    const signal = split?.rest ?? whole
    const header = splitHeader(signal)
    const mapped = ruleBySignal.get(headerKey(signal)) ?? ruleBySignal.get(headerKey(header.name))
    const [name, rule] = mapped ?? [channelNameOf(header.name), {}]
    const stated = unit || (header.unit ?? splitHeader(table.header[column]).unit)
    const isWanted = (mapped !== undefined || !mapping.channels) && split?.part !== ''
    if (isWanted && unitOf && (rule.unit ?? stated) === undefined) {
      throw badRow(
        `The row gives ${quoted(signal)} no unit. Fill it in, with 1 for a pure number, or give "long.unit" a default.`,
      )
    }
    if (!isWanted) context.note(`The signal ${quoted(signal)} is not in the mapping, and was not read.`)
    const part = splitPart && detached(split?.part ?? EVERY_PART)
    const groups = isWanted
      ? [{ part, timeColumn: undefined, channels: [channelFrom(context, name, column, rule, stated, [cells[column]])] }]
      : []
    known.set(detached(key), groups)
    return groups
  }
  return { columns: columns.flatMap((column) => [column, qualityOf(context, column, {})?.column ?? column]), groupsOf }
}
