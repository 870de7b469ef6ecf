import { isRowNumber } from '../rows/channels.ts'
import { type Column, hasRole, isNumeric, numbersIn, unitOf } from './columns.ts'
import { suggestName } from './names.ts'
import { holdsTimes } from './time.ts'

const COUNTER_NAME =
  /(?:^|[\W_])(?:seq(?:uence)?|count(?:er)?|cnt|index|idx|id|no|nr|row|record|offset|lifesign|heartbeat)$/i
const LEAST_COUNTED_STEPS = 20

/** Undefined for a column that holds readings. */
export function whyNotAChannel(column: Column): string | undefined {
  if (holdsTimes(column)) return 'holds times'
  if (column.cells.length === 0) return unitOf(column) === undefined ? 'is empty' : undefined
  if (unitOf(column) !== undefined) return undefined
  if (hasRole(column, 'label')) return 'looks like a label'
  if (!isNumeric(column)) return 'holds text'
  return !suggestName(column.header) && isCounter(column) ? 'only counts' : undefined
}

/** Nearly all its steps are the same, which allows for one that wraps, misses a beat or stands for several rows. */
function isCounter({ header, cells }: Column): boolean {
  const values = numbersIn(cells)
  const steps = values
    .slice(1)
    .map((value, at) => value - values[at])
    .filter((step) => step !== 0)
  const isHeadedSo = isRowNumber(header) || COUNTER_NAME.test(header.replaceAll(/(?<=[a-z])(?=[A-Z])/g, ' '))
  if (!values.every(Number.isInteger)) return false
  if (isHeadedSo) return true
  const usual = Math.max(...Array.from(Map.groupBy(steps, (step) => step).values(), ({ length }) => length))
  return steps.length >= LEAST_COUNTED_STEPS && usual >= 0.9 * steps.length
}
