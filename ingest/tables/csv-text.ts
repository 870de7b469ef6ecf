import { formatCsv } from '../../schemas/csv.ts'
import { formatInstant } from '../../schemas/time.ts'

/** Cells of text as part of a CSV line. */
export function csvCells(cells: readonly string[]): string {
  return formatCsv([cells])
}

/** ISO 8601, with microseconds where there are any. */
export function exactInstant(micros: number): string {
  const rest = micros - Math.floor(micros / 1000) * 1000
  const text = formatInstant(micros)
  return rest === 0 ? text : `${text.slice(0, -1)}${String(rest).padStart(3, '0')}Z`
}
