import { stringify } from 'csv-stringify/sync'
import { indicatorNamesOf } from '../fleet.ts'
import type { FaultBrief, HealthRecord, PartSummary } from '../views.ts'

/** Text that a spreadsheet would run as a formula gets a leading apostrophe. Numbers stay numbers. */
function toCsv(rows: unknown[][]): string {
  return stringify(rows, {
    bom: true,
    escape_formulas: true,
    quoted_string: true,
    record_delimiter: 'windows',
    cast: { boolean: String },
  })
}

function tableOf<Item>(columns: readonly (keyof Item & string)[], items: readonly Item[]): unknown[][] {
  return [[...columns], ...items.map((item) => columns.map((column) => item[column]))]
}

export function faultsCsv(faults: readonly FaultBrief[]): string {
  const what = ['id', 'train', 'part', 'topology', 'condition', 'component', 'state', 'severity'] as const
  const story = ['since', 'time', 'summary', 'advice', 'limitExpected', 'by', 'note', 'until', 'late', 'model'] as const
  const lastAction = ['actionKind', 'actionFinding', 'actionBy', 'actionEffective', 'actionNote'] as const
  const rows = faults.map((fault) => {
    const { kind, finding, by, effective, note } = fault.actions.at(-1) ?? {}
    const action = {
      actionKind: kind,
      actionFinding: finding,
      actionBy: by,
      actionEffective: effective,
      actionNote: note,
    }
    return { ...fault, limitExpected: fault.outlook?.expected, ...action }
  })
  return toCsv(tableOf([...what, ...story, ...lastAction], rows))
}

export function partsCsv(parts: readonly PartSummary[]): string {
  return toCsv(tableOf(['train', 'part', 'topology', 'status', 'reported', 'time', 'condition', 'reason'], parts))
}

export function historyCsv(records: readonly HealthRecord[]): string {
  const names = indicatorNamesOf(records)
  const [header, ...rows] = tableOf(
    ['train', 'part', 'topology', 'time', 'status', 'condition', 'reason', 'late', 'model'],
    records,
  )
  return toCsv([
    [...header, ...names],
    ...rows.map((row, index) => [...row, ...names.map((name) => records[index].indicators[name])]),
  ])
}
