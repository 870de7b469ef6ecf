// Results go to standard output. Progress and notes go to standard error.
import type { Progress } from '../schemas/progress.ts'
import type { Report, Table } from '../schemas/report.ts'

const TERMINAL_INTERVAL_MS = 100
const LOG_INTERVAL_MS = 5000
const MAX_REPORT_ROWS = 40
const CLEAR_LINE = '\r\x1b[K'

let isProgressShown = false

function clearProgress(): void {
  if (isProgressShown) process.stderr.write(CLEAR_LINE)
  isProgressShown = false
}

/** Names come from users' data, and a control character in one must not reach a terminal. */
export function printable(text: string): string {
  return text.replaceAll(/[^\P{Cc}\n]/gu, '\ufffd')
}

export function print(text: string): void {
  clearProgress()
  process.stdout.write(`${printable(text)}\n`)
}

export function printJson(value: unknown): void {
  clearProgress()
  process.stdout.write(`${JSON.stringify(value)}\n`)
}

export function note(text: string): void {
  clearProgress()
  process.stderr.write(`${printable(text)}\n`)
}

/** One line that rewrites itself on a terminal, and otherwise a line every few seconds. Quick work shows nothing. */
export function showProgress(): Progress {
  const intervalMs = process.stderr.isTTY ? TERMINAL_INTERVAL_MS : LOG_INTERVAL_MS
  let dueMs = performance.now() + intervalMs
  process.once('exit', clearProgress)
  return (stage, done, total) => {
    if (performance.now() < dueMs) return
    dueMs = performance.now() + intervalMs
    const amount = done === undefined ? '' : total ? ` ${Math.floor((100 * done) / total)}%` : ` ${formatCount(done)}`
    if (!process.stderr.isTTY) return note(stage + amount)
    process.stderr.write(CLEAR_LINE + printable(stage + amount).slice(0, process.stderr.columns - 1))
    isProgressShown = true
  }
}

export function formatCount(count: number): string {
  return count.toLocaleString('en')
}

export function formatTable({ columns, rows }: Table): string {
  const textOf = (cell: string | number): string =>
    typeof cell === 'string' ? cell : Number.isInteger(cell) ? String(cell) : String(Number(cell.toPrecision(4)))
  const lines = [columns, ...rows].map((row) => row.map(textOf))
  const widths = columns.map((_, column) => lines.reduce((most, line) => Math.max(most, line[column]?.length ?? 0), 0))
  const isNumeric = columns.map((_, column) => rows.every((row) => typeof row[column] === 'number'))
  return lines
    .map((line) => line.map((text, at) => (isNumeric[at] ? text.padStart(widths[at]) : text.padEnd(widths[at]))))
    .map((cells) => cells.join('  ').trimEnd())
    .join('\n')
}

function formatTableHead({ columns, rows }: Table): string {
  const more =
    rows.length > MAX_REPORT_ROWS
      ? `\n… and ${formatCount(rows.length - MAX_REPORT_ROWS)} more rows, which --json gives.`
      : ''
  return formatTable({ columns, rows: rows.slice(0, MAX_REPORT_ROWS) }) + more
}

export function formatReport({ title, verdict, facts = {}, sections }: Report): string {
  const blocks = sections
    .filter(({ text, table }) => text ?? table)
    .map(({ heading, text, table }) =>
      [`## ${heading}`, text, table && formatTableHead(table)].filter(Boolean).join('\n'),
    )
  const stated = Object.entries(facts).map(([name, text]) => `${name}: ${text}`)
  return [`# ${title}`, verdict, stated.join('\n'), ...blocks].filter(Boolean).join('\n\n')
}
