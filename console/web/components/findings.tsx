import type { JSX } from 'preact'
import { conditionWordsOf, formatShare, wordsOf } from '../format.ts'
import { Loaded } from '../session.tsx'
import { DataTable } from './sections.tsx'
import { Panel } from './shell.tsx'

const COLUMNS = ['Subsystem', 'Condition', 'Confirmed', 'Nothing found', 'Sensor at fault']

/** How often each condition was borne out, which tells a depot how far to trust the next one. */
export function Findings(): JSX.Element {
  return (
    <Loaded load={(data) => data.findings()}>
      {(tallies) => {
        const rows = tallies.map(({ topology, condition, inspected, confirmed, nothingFound, sensor }) => [
          wordsOf(topology),
          conditionWordsOf(condition),
          `${confirmed} of ${inspected} (${formatShare(confirmed / inspected)})`,
          nothingFound,
          sensor,
        ])
        return (
          rows.length > 0 && (
            <Panel title="What inspections found">
              <DataTable table={{ columns: COLUMNS, rows }} label="Findings by condition" />
            </Panel>
          )
        )
      }}
    </Loaded>
  )
}
