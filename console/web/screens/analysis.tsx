// The front page of report.html. It reads from top to bottom, so that it can be printed.
import type { JSX } from 'preact'
import type { ReportSection } from '../../../schemas/report.ts'
import type { Snapshot } from '../../contents.ts'
import { FaultPanel } from '../components/evidence.tsx'
import { FaultQueue } from '../components/fault-queue.tsx'
import { FilterBar } from '../components/filter-bar.tsx'
import { Findings } from '../components/findings.tsx'
import { History } from '../components/history.tsx'
import { StatusLabel } from '../components/marks.tsx'
import { Figures, topologiesOf, Trains } from '../components/overview.tsx'
import { Sections } from '../components/sections.tsx'
import { Panel } from '../components/shell.tsx'
import { statusDetailOf } from '../components/train-drawing.tsx'
import { partLink } from '../routes.ts'

/** The others are shown as links. */
const FAULTS_IN_FULL = 8
const PARTS_IN_FULL = 1

interface AnalysisProps {
  readonly title: string
  readonly sections: readonly ReportSection[]
  readonly snapshot: Snapshot
}

export function AnalysisScreen({ title, sections, snapshot }: AnalysisProps): JSX.Element {
  const { fleet, faults, faultViews, partViews } = snapshot
  return (
    <article class="document">
      <h1>{title}</h1>
      <Figures fleet={fleet} />
      {faults.length > FAULTS_IN_FULL && <FilterBar topologies={topologiesOf(fleet)} />}
      <Trains fleet={fleet} />
      {(faults.length === 0 || faults.length > FAULTS_IN_FULL) && <FaultQueue />}
      {faultViews.slice(0, FAULTS_IN_FULL).map(({ id }) => (
        <FaultPanel id={id} />
      ))}
      <Findings />
      <Sections sections={sections} />
      {partViews.slice(0, PARTS_IN_FULL).map((part) => (
        <Panel
          title={
            <a href={partLink(part)}>
              History of {part.train} {part.part}
            </a>
          }
          aside={
            <>
              <span class="muted">{statusDetailOf(part)}</span>
              <StatusLabel status={part.status} />
            </>
          }
        >
          <History part={part} />
        </Panel>
      ))}
    </article>
  )
}
