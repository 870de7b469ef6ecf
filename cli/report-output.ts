import { mkdir, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { renderReport } from '../console/page.ts'
import type { Report } from '../schemas/report.ts'
import { formatReport, note, print, printJson } from './output.ts'

/** Prints a report and, given a folder, writes it there as a page with its plots. */
export async function showReport(report: Report, { json, out }: { json?: true; out?: string }): Promise<void> {
  if (json) printJson(report)
  else print(formatReport(report))
  if (out === undefined) {
    if (!json && report.sections.some(({ plots }) => plots?.length)) note('Add --out DIR for a page with the plots.')
    return
  }
  const path = join(out, 'report.html')
  await mkdir(out, { recursive: true })
  await writeFile(path, await renderReport(report))
  note(`The report is in ${path}.`)
}
