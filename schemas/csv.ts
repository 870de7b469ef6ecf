import Papa from 'papaparse'

/** Spreadsheets in East Asian locales also take the full-width signs as the start of a formula. */
const FORMULA_START = /^[=+@\t\r＝＋－＠-]/

/** Rows with no line break after the last. Text that a spreadsheet would run as a formula gets an apostrophe. */
export function formatCsv(
  rows: readonly (readonly unknown[])[],
  quoting: 'as-needed' | 'all-text' = 'as-needed',
): string {
  const quotes = quoting === 'all-text' && ((cell: unknown) => typeof cell === 'string')
  return Papa.unparse(rows as unknown[][], { escapeFormulae: FORMULA_START, quotes })
}
