// Small tables with fixed column names, such as labels and events. Every row matters, so a bad one stops the file.
import { InputError } from '../../schemas/errors.ts'
import { cellText } from '../rows/texts.ts'
import { formatShownBy, timeReader } from '../rows/times.ts'
import { findColumn, requireColumn, requireDecoded } from './header.ts'
import { openTable } from './open-table.ts'
import { badRow, isBadRow, placeOf, quoted, StoredTime } from './table.ts'

/** One row's cells by their names. A column that the file lacks is empty. */
export interface NamedRow<Name extends string> {
  text(name: Name): string
  /** A time without an offset is in UTC. */
  timeMicros(name: Name): number
}

export function namedRow<Name extends string>(cellOf: (name: Name) => unknown): NamedRow<Name> {
  return { text: (name) => cellText(cellOf(name)), timeMicros: (name) => instantOf(cellOf(name), name) }
}

function instantOf(cell: unknown, name: string): number {
  if (cell instanceof StoredTime) return cell.micros
  const format = formatShownBy(cell)
  if (format === undefined || format === 'ambiguous' || format === 'elapsed' || format === 'time-of-day') {
    const problem = format === 'ambiguous' ? 'could have its day and month either way round' : 'is not a time'
    throw badRow(`${quoted(cell)} under "${name}" ${problem}. Write it as 2026-03-01T08:30:00Z.`)
  }
  const readNumber = (text: unknown): number => Number(cellText(text).replace(',', '.'))
  return timeReader(format, { zone: 'UTC', readNumber, originMicros: () => 0, onAssumedUtc() {} })(cell)
}

/** Runs `read`, and gives a bad row its place. */
export function atPlace<T>(place: string, read: () => T): T {
  try {
    return read()
  } catch (error) {
    throw isBadRow(error) ? new InputError('bad-record', `${place}: ${error.message}`) : error
  }
}

export async function readNamedRows<Name extends string, T>(
  path: string,
  names: { readonly all: readonly Name[]; readonly required: readonly Name[] },
  convert: (row: NamedRow<Name>) => T,
): Promise<T[]> {
  const table = await openTable(path, undefined, names.all)
  for (const name of names.required) requireColumn(table, name, `The header should be ${names.all.join(',')}`)
  const columns = new Map(names.all.map((name) => [name, findColumn(table, name) ?? -1]))
  const values: T[] = []
  for await (const rows of table.batches()) {
    for (const { cells, position, problem } of rows) {
      const place = placeOf(table, position)
      requireDecoded(cells.map(cellText).join(), place)
      const read = (): T => {
        if (problem !== undefined) throw badRow(problem)
        return convert(namedRow((name) => cells[columns.get(name)!]))
      }
      values.push(atPlace(place, read))
    }
  }
  return values
}
