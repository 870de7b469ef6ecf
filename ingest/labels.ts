import { writeFile } from 'node:fs/promises'
import { type Label, LABEL_COLUMNS } from '../schemas/label.ts'
import { statusOf } from './rows/row-labels.ts'
import { csvCells, exactInstant } from './tables/csv-text.ts'
import { headerKey } from './tables/header.ts'
import { readNamedRows } from './tables/named-rows.ts'
import { badRow, type Table } from './tables/table.ts'

const REQUIRED = ['train', 'part', 'from', 'to', 'status'] as const

export function isLabelsTable({ header }: Table): boolean {
  return REQUIRED.every((name) => header.some((each) => headerKey(each) === name))
}

/** A label without a group is in its train's. */
export function readLabels(path: string): Promise<Label[]> {
  return readNamedRows(path, { all: LABEL_COLUMNS, required: REQUIRED }, (row) => {
    const [train, part, status] = [row.text('train'), row.text('part'), statusOf(row.text('status'))]
    const [fromMicros, toMicros] = [row.timeMicros('from'), row.timeMicros('to')]
    if (train === '' || part === '') throw badRow('A label needs a train and a part.')
    if (toMicros < fromMicros) throw badRow('"to" is before "from".')
    const condition =
      row
        .text('condition')
        .toLowerCase()
        .replace(/^healthy$/, '') || null
    const component = row.text('component') || null
    return { train, part, fromMicros, toMicros, condition, component, status, group: row.text('group') || train }
  })
}

export async function writeLabels(path: string, labels: readonly Label[]): Promise<void> {
  const rows = labels.map(({ train, part, fromMicros, toMicros, condition, component, status, group }) => [
    train,
    part,
    exactInstant(fromMicros),
    exactInstant(toMicros),
    condition ?? '',
    component ?? '',
    status,
    group,
  ])
  await writeFile(path, [LABEL_COLUMNS, ...rows].map((cells) => `${csvCells(cells)}\n`).join(''))
}
