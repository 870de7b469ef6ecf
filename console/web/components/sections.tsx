import type { JSX } from 'preact'
import type { Report, ReportSection, Table } from '../../../schemas/report.ts'
import { formatNumber } from '../format.ts'
import { Charts } from './chart.tsx'
import { Panel } from './shell.tsx'

/** So that a name such as `sim-001` stays on one line beside a long sentence. */
const MAX_UNWRAPPED_LETTERS = 24

export function Verdict({ verdict, facts = {} }: Pick<Report, 'verdict' | 'facts'>): JSX.Element | null {
  if (verdict === undefined) return null
  return (
    <section class="panel verdict">
      <p>{verdict}</p>
      <dl class="facts">
        {Object.entries(facts).map(([name, text]) => (
          <>
            <dt>{name}</dt>
            <dd>{text}</dd>
          </>
        ))}
      </dl>
    </section>
  )
}

export function Sections({ sections }: { sections: readonly ReportSection[] }): JSX.Element {
  return (
    <>
      {sections.map(({ heading, text, table, plots }) => (
        <Panel title={heading}>
          {text && <p class="prose">{text}</p>}
          {table && <DataTable table={table} label={heading} />}
          {plots && <Charts plots={plots} height={280} />}
        </Panel>
      ))}
    </>
  )
}

/** Truth down the side and verdicts along the top. There may be more verdicts, such as `unknown`. */
function isConfusionMatrix({ columns, rows }: Table): boolean {
  return (
    rows.length > 1 &&
    rows.every(
      ([name, ...cells]) => columns.includes(String(name), 1) && cells.every((cell) => typeof cell === 'number'),
    )
  )
}

export function DataTable({ table, label }: { table: Table; label: string }): JSX.Element {
  const { columns, rows } = table
  const isMatrix = isConfusionMatrix(table)
  const kinds = columns.map((_, at) => {
    if (rows.some((row) => typeof row[at] === 'number')) return 'number'
    return rows.every((row) => String(row[at]).length <= MAX_UNWRAPPED_LETTERS) ? 'short' : undefined
  })
  const shadeOf = (row: Table['rows'][number], at: number): JSX.IntrinsicElements['td'] => {
    const total = row.slice(1).reduce<number>((sum, cell) => sum + Number(cell), 0)
    // The square root keeps small counts visible beside large ones.
    const strength = `${Math.round(60 * Math.sqrt(Number(row[at]) / (total || 1)))}%`
    return { class: `number ${columns[at] === String(row[0]) ? 'right' : 'wrong'}`, style: { '--strength': strength } }
  }
  return (
    <div class="scroll" role="group" aria-label={label} tabIndex={0}>
      <table class={isMatrix ? 'matrix' : undefined}>
        <thead>
          <tr>
            {columns.map((column, at) => (
              <th class={kinds[at]}>{column}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr>
              {row.map((cell, at) => (
                <td class={kinds[at]} {...(isMatrix && at > 0 && shadeOf(row, at))}>
                  {typeof cell === 'number' ? formatNumber(cell) : cell}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  )
}
