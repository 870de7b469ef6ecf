// A draft's list of channels.
import { quantile } from '../../algorithms/statistics.ts'
import { conversionBetween } from '../../schemas/units.ts'
import { knownChannel } from '../known-channels.ts'
import { otherClocksOf, ownClockOf } from '../rows/column-groups.ts'
import { unitInCells } from '../rows/numbers.ts'
import { cellText, type PartNameSplitter } from '../rows/texts.ts'
import { splitHeader } from '../tables/header.ts'
import { type Column, numbersIn, unitOf } from './columns.ts'
import { whyNotAChannel } from './doubts.ts'
import { draftFlag, flagFor } from './flags.ts'
import { suggestName, unitInName } from './names.ts'
import type { Sample, Shape } from './shape.ts'
import { comment, flow, type FlowValue } from './yaml-text.ts'

/** A column or a signal. */
export interface Source {
  /** The table's name for it, without its part. */
  readonly written: string
  /** The keys that say where it is. */
  readonly place: Readonly<Record<string, FlowValue | undefined>>
  readonly statedUnit: string | undefined
  readonly cells: readonly unknown[]
  /** Why it is left out. */
  readonly doubt?: string
  readonly remark?: string
}

export interface DraftedChannel extends Source {
  readonly name: string
  /** Undefined where the owner must give it. */
  readonly unit: string | undefined
  readonly unitFrom: 'table' | 'name' | 'values' | 'nothing'
}

export function wideSources(
  { table, rows }: Sample,
  columns: readonly Column[],
  flags: readonly Column[],
  timeColumns: readonly number[],
  split: PartNameSplitter | undefined,
): Source[] {
  const doubts = columns.map(whyNotAChannel)
  const read = new Set(columns.flatMap(({ index }, at) => (doubts[at] ? [] : index)))
  const clocks = otherClocksOf(
    table,
    rows,
    timeColumns,
    columns.map(({ index }) => index),
  )
  for (const clock of clocks) read.delete(clock)
  const sources = columns.map((column, at): Source => {
    const rest = split?.(column.header)?.rest
    const clock = read.has(column.index) ? ownClockOf(table, column.index, timeColumns, clocks, read) : undefined
    const ownFlag = flagFor(table, column, flags, 'own')
    const flag = ownFlag && draftFlag(ownFlag)
    const quality = flag && { ...flag.rule, column: split?.(ownFlag.header)?.rest ?? flag.rule.column }
    const time = clock === undefined || timeColumns.includes(clock) ? undefined : clock + 1
    return {
      written: rest ?? (column.header || `column${column.index + 1}`),
      place: { column: rest ?? column.rule, time, quality },
      statedUnit: unitOf(column),
      cells: column.cells,
      doubt: clocks.includes(column.index) ? 'holds times' : doubts[at],
      remark: flag?.doubt,
    }
  })
  return [...Map.groupBy(sources, ({ place }) => place.column).values()].map(
    (same) => same.find(({ doubt }) => !doubt) ?? same[0],
  )
}

export function longSources(
  { rows }: Sample,
  { signal, values, unit }: NonNullable<Shape['long']>,
  split: PartNameSplitter | undefined,
): Source[] {
  const bySignal = Map.groupBy(rows, ({ cells }) => {
    const whole = cellText(cells[signal.index])
    return split?.(whole)?.rest ?? whole
  })
  bySignal.delete('')
  return Array.from(bySignal, ([written, own]) => {
    const [value] = values
    const cells = own.flatMap((row) => values.flatMap(({ index }) => row.cells[index]))
    const inColumn = unit && own.map((row) => cellText(row.cells[unit.index])).find(Boolean)
    const statedUnit = inColumn ?? splitHeader(written).unit ?? splitHeader(value.header).unit ?? unitInCells(cells)
    const texts = [...new Set(cells.map(cellText).filter(Boolean))]
    const doubt = whyNotAChannel({
      index: value.index,
      header: written,
      rule: written,
      cells: cells.filter(cellText),
      texts,
    })
    return {
      written,
      place: { signal: written },
      statedUnit,
      cells,
      doubt: statedUnit === undefined ? doubt : undefined,
    }
  })
}

/** A suggested name that two sources would share is given to neither. */
export function nameChannels(sources: readonly Source[], hasClearNumbers: boolean): DraftedChannel[] {
  const suggested = sources.map(({ written, doubt, statedUnit }) => {
    const name = doubt ? undefined : suggestName(written)
    // Under a known name, a unit that does not convert would have every frame rejected.
    return name && (!statedUnit || conversionBetween(statedUnit, knownChannel(name)!.unit)) ? name : undefined
  })
  const used = new Set<string>()
  return sources.map((source, at) => {
    const own = splitHeader(source.written).name
    const isShared = suggested.indexOf(suggested[at]) !== suggested.lastIndexOf(suggested[at])
    let name = (isShared ? undefined : suggested[at]) ?? own
    while (used.has(name)) name += '_'
    used.add(name)
    if (source.statedUnit !== undefined) return { ...source, name, unit: source.statedUnit || '1', unitFrom: 'table' }
    const [inName, known] = [unitInName(own), knownChannel(name)]
    if (inName) return { ...source, name, unit: inName, unitFrom: 'name' }
    if (!known) return { ...source, name, unit: 'unknown', unitFrom: 'nothing' }
    const unit = hasClearNumbers ? unitSuiting(known.unit, known.plausible, numbersIn(source.cells)) : undefined
    return { ...source, name, unit, unitFrom: unit ? 'values' : 'nothing' }
  })
}

/** No brake works at a few kPa. Undefined where the readings do not suit the usual unit. */
function unitSuiting(
  usual: string,
  [least, most]: readonly [number, number],
  values: readonly number[],
): string | undefined {
  if (values.length === 0 || quantile(values, 0.1) < least || quantile(values, 0.9) > most) return undefined
  return usual === 'kPa' && values.every((value) => value < 12) ? 'bar' : usual
}

export function channelLine(channel: DraftedChannel, hold: string | undefined): string {
  const { name, place, unit, unitFrom, doubt, remark, written } = channel
  const line = `${flow(name)}: ${flow({ ...place, hold }).slice(0, -2)}, unit: ${unit === undefined ? '' : flow(unit)} }`
  if (doubt) return comment(`${line} # ${doubt}`)
  const remarks = [
    name.toLowerCase() === splitHeader(written).name.toLowerCase() ? undefined : 'the name is a suggestion',
    {
      table: undefined,
      name: "the unit is a guess from the column's name",
      values: 'the unit is a guess: the table gives none',
      nothing: unit ? 'put its unit' : `such as ${knownChannel(name)?.unit}`,
    }[unitFrom],
    remark,
  ].filter(Boolean)
  return remarks.length > 0 ? `${line} ${comment(remarks.join('; '))}` : line
}
