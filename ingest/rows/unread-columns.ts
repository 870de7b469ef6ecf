// The columns that a table has and its mapping does not use.
import { columnName, type Header, splitHeader } from '../tables/header.ts'
import { type Row, textOf } from '../tables/table.ts'
import { type ChannelContext, isRowNumber } from './channels.ts'
import { isNumber } from './numbers.ts'
import { suggests } from './roles.ts'

/** A list of channels says which columns of a wide table are wanted, so the others need no note. */
export function noteUnread({ table, mapping, sample, note }: ChannelContext, columns: readonly number[]): void {
  if (mapping.channels && !mapping.long) return
  for (const column of columns) {
    const header = table.header[column]
    if (mapping.long) {
      if (!isRowNumber(header)) note(`Column ${columnName(table, column)} is not in the mapping, and was not read.`)
    } else if (header !== '' || sample.some(({ cells }) => textOf(cells[column]).trim() !== '')) {
      note(`Column ${header ? columnName(table, column) : column + 1} is not a channel, and was not read.`)
    }
  }
}

/** Names are texts or whole numbers with no unit, and each comes many times. */
export function mayHoldNames(table: Header, sample: readonly Row[], column: number): boolean {
  if (splitHeader(table.header[column]).unit !== undefined || suggests(table.header[column], 'fraction')) return false
  if (suggests(table.header[column], 'identity')) return true
  const texts = new Set(sample.map(({ cells }) => textOf(cells[column]).trim()))
  return (
    2 * texts.size <= sample.length && texts.values().every((text) => !isNumber(text) || !/[.,]\d*[1-9]|^-/.test(text))
  )
}
