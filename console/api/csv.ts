import { formatCsv } from '../../schemas/csv.ts'
import { indicatorNamesOf } from '../fleet.ts'
import type { FaultBrief, HealthRecord, PartSummary } from '../views.ts'

/** The byte order mark makes Excel read UTF-8. The quotes keep a text whole where the separator is a semicolon. */
function toCsv(rows: unknown[][]): string {
  return `\ufeff${formatCsv(rows, 'all-text')}\r\n`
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
