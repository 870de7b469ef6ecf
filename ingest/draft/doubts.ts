import { quantityOf } from '../../schemas/units.ts'
import { isRowNumber } from '../rows/channels.ts'
import { splitHeader } from '../tables/header.ts'
import { type Column, hasRole, isNumeric, numbersIn, unitOf } from './columns.ts'
import { suggestName } from './names.ts'
import { holdsTimes } from './time.ts'

const COUNTER_NAME =
  /(?:^|[\W_])(?:seq(?:uence)?|count(?:er)?|cnt|index|idx|id|no|nr|row|record|offset|lifesign|heartbeat)$/i
const LEAST_COUNTED_STEPS = 20

/** Undefined for a column that holds readings. */
export function whyNotAChannel(column: Column): string | undefined {
  if (holdsTimes(column)) return 'holds times'
  if (hasRole(column, 'fraction')) return 'holds parts of a second'
  if (column.cells.length === 0) return unitOf(column) === undefined ? 'is empty' : undefined
  const unit = unitOf(column)
  // A row of units may have a word for a counter too, such as RN.
  if (unit !== undefined)
    return !quantityOf(unit) && isHeadedAsCounter(column) && isCounter(column) ? 'only counts' : undefined
  if (hasRole(column, 'label')) return 'looks like a label'
  if (!isNumeric(column)) return 'holds text'
  return !suggestName(column.header) && isCounter(column) ? 'only counts' : undefined
}

function isHeadedAsCounter({ header }: Column): boolean {
  return isRowNumber(header) || COUNTER_NAME.test(splitHeader(header).name.replaceAll(/(?<=[a-z])(?=[A-Z])/g, ' '))
}

/** Nearly all its steps are the same, which allows for one that wraps, misses a beat or stands for several rows. */
function isCounter(column: Column): boolean {
  const values = numbersIn(column.cells)
  const steps = values
    .slice(1)
    .map((value, at) => value - values[at])
    .filter((step) => step !== 0)
  if (!values.every(Number.isInteger)) return false
  if (isHeadedAsCounter(column)) return true
  const usual = Math.max(...Array.from(Map.groupBy(steps, (step) => step).values(), ({ length }) => length))
  return steps.length >= LEAST_COUNTED_STEPS && usual >= 0.9 * steps.length
}
