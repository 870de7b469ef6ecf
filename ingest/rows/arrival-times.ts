// A gateway that sends in batches stamps its rows on arrival, which bunches them. Their true times are in another column.
import { median } from '../../algorithms/statistics.ts'
import { InputError } from '../../schemas/errors.ts'
import { columnName, type Header, headerPlace } from '../tables/header.ts'
import { isBadRow, type Row } from '../tables/table.ts'
import { otherClocksOf } from './column-groups.ts'
import { numberReader } from './numbers.ts'
import { timeCellOf } from './row-clock.ts'
import { formatShownBy, type TimeFormat, timeReader } from './times.ts'

/** By this factor, the usual step of bunched times is shorter than that of the same rows' true times. */
const BUNCHING = 10

/** Good enough to compare rows by, or NaN. The order of a date may be a guess. */
export function roughTimesOf(
  rows: readonly Row[],
  columns: readonly number[],
  elapsed: TimeFormat = 'seconds',
): number[] {
  const cellOf = timeCellOf(columns)
  const shown = formatShownBy(cellOf(rows[rows.length >> 1].cells)) ?? 'iso'
  const format = shown === 'ambiguous' ? 'day-first' : shown === 'elapsed' ? elapsed : shown
  const [byPoint, byComma] = [numberReader('', '.'), numberReader('', ',')]
  const readNumber = (cell: unknown): number => byPoint.read(cell) || byComma.read(cell)
  const read = timeReader(format, { zone: 'UTC', readNumber, originMicros: () => 0, onAssumedUtc() {} })
  return rows.map(({ cells }) => {
    try {
      return read(cellOf(cells))
    } catch (error) {
      if (isBadRow(error)) return NaN
      throw error
    }
  })
}

/** Whether `columns` put the rows in bursts, where `other` spreads as many times over about the same span. */
export function areBunched(rows: readonly Row[], columns: readonly number[], other: number): boolean {
  const [own, others] = [columns, [other]].map((each) => {
    const times = [...new Set(roughTimesOf(rows, each).filter(Number.isFinite))].sort((a, b) => a - b)
    const steps = times.slice(1).map((micros, at) => micros - times[at])
    return {
      count: times.length,
      spanMicros: times.at(-1)! - times[0],
      stepMicros: steps.length > 0 ? median(steps) : NaN,
    }
  })
  return (
    2 * others.count > own.count &&
    2 * own.spanMicros > others.spanMicros &&
    BUNCHING * own.stepMicros < others.stepMicros
  )
}

/** For a time column that was chosen by its header alone. */
export function refuseArrivalTimes(
  table: Header,
  sample: readonly Row[],
  timeColumns: readonly number[],
  unread: readonly number[],
): void {
  const other = otherClocksOf(table, sample, timeColumns, unread).find((clock) =>
    areBunched(sample, timeColumns, clock),
  )
  if (other === undefined) return
  const [own, name] = [columnName(table, timeColumns.at(-1)!), columnName(table, other)]
  throw new InputError(
    'ambiguous-time',
    `${headerPlace(table)}: the times in ${own} come in bursts, as times of arrival do, and those in ${name} do not. ` +
      `Say in a mapping which were measured: "time: { column: ${name} }".`,
  )
}
