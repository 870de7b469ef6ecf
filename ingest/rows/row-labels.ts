import { type Status, STATUSES } from '../../schemas/health.ts'
import type { Label } from '../../schemas/label.ts'
import type { Mapping } from '../mapping/schema.ts'
import { findColumn, type Header } from '../tables/header.ts'
import { badRow, quoted } from '../tables/table.ts'
import { columnsOfText, type TextReader, textReader } from './texts.ts'

export type Truth = Pick<Label, 'status' | 'condition' | 'component' | 'group'>

/** Undefined for an unlabelled row. */
export type TruthReader = (cells: readonly unknown[]) => Truth | undefined

export function statusOf(text: string): Status {
  const status = STATUSES.find((each) => each === text.toLowerCase())
  if (!status) throw badRow(`The status ${quoted(text)} is not one of ${STATUSES.join(', ')}.`)
  return status
}

export function truthReader(
  table: Header,
  rules: NonNullable<Mapping['labels']>,
  fileName: string,
  note: (text: string) => void,
): TruthReader {
  const [readStatus, readCondition, readComponent, readGroup] = (
    ['status', 'condition', 'component', 'group'] as const
  ).map((key): TextReader | undefined => {
    const rule = rules[key]
    const absent = columnsOfText(rule).find((column) => findColumn(table, column) === undefined)
    if (absent === undefined) return rule === undefined ? undefined : textReader(table, rule, `labels.${key}`)
    // The same mapping must serve for recordings that nobody has labelled yet.
    const fallback = typeof rule === 'object' ? rule.default : undefined
    if (fallback === undefined) note(`${table.path} has no column ${quoted(absent)}, so it has no ${key} labels.`)
    return () => fallback ?? ''
  })
  return (cells) => {
    const condition = readCondition?.(cells) ?? ''
    const statusText = readStatus ? readStatus(cells) : condition && (condition === 'healthy' ? 'healthy' : 'faulty')
    if (statusText === '') return undefined
    const status = statusOf(statusText)
    const group = readGroup?.(cells) || fileName
    if (status === 'healthy') return { status, condition: null, component: null, group }
    return { status, condition: condition || 'anomaly', component: readComponent?.(cells) || null, group }
  }
}
