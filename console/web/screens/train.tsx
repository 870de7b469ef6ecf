import type { JSX } from 'preact'
import type { PartSummary } from '../../views.ts'
import { keyOf, SHOWN_STATUSES } from '../../vocabulary.ts'
import { reprofiling } from '../components/action-kinds.tsx'
import { Actions } from '../components/actions.tsx'
import { ExportButton } from '../components/export-button.tsx'
import { FaultQueue } from '../components/fault-queue.tsx'
import { StatusKey, StatusLabel } from '../components/marks.tsx'
import { Panel, Trail } from '../components/shell.tsx'
import { statusDetailOf, TrainDrawing } from '../components/train-drawing.tsx'
import { countOf, formatAge, formatTime, wordsOf } from '../format.ts'
import { partLink } from '../routes.ts'
import { Loaded, useSession } from '../session.tsx'

export function TrainScreen({ train }: { train: string }): JSX.Element {
  return (
    <>
      <Trail train={train} />
      <Loaded load={(data) => data.train(train)}>
        {(view) => (
          <>
            <h1>{train}</h1>
            <Panel
              title={
                <small>
                  Inverters on the roof, suspension above the wheels, vibration beside them, brake valves between the
                  bogies
                </small>
              }
              aside={<StatusKey />}
            >
              <TrainDrawing train={view} />
            </Panel>
            <div class="columns">
              <Panel
                title={countOf(view.parts.length, 'part')}
                aside={<ExportButton file="parts.csv" query={{ train }} />}
              >
                <PartTable parts={view.parts} />
              </Panel>
              <div class="stack">
                <FaultQueue scope={{ train }} />
                <Actions actions={[reprofiling(train)]} deeds={view.events} showsPart />
              </div>
            </div>
          </>
        )}
      </Loaded>
    </>
  )
}

function PartTable({ parts }: { parts: readonly PartSummary[] }): JSX.Element {
  const { nowMs, status } = useSession()
  const isLive = status?.clock === 'wall'
  return (
    <div class="scroll">
      <table class="wide">
        <thead>
          <tr>
            <th>Part</th>
            <th>Subsystem</th>
            <th>Status</th>
            <th>Why</th>
            <th class="number">{isLive ? 'Data age' : 'Data to'}</th>
          </tr>
        </thead>
        <tbody>
          {parts
            .toSorted((a, b) => SHOWN_STATUSES.indexOf(a.status) - SHOWN_STATUSES.indexOf(b.status))
            .map((part) => (
              <tr key={keyOf(part)}>
                <td>
                  <a href={partLink(part)}>{part.part}</a>
                </td>
                <td>{wordsOf(part.topology)}</td>
                <td>
                  <StatusLabel status={part.status} />
                </td>
                <td>{statusDetailOf(part)}</td>
                <td class="number" title={part.time === null ? undefined : formatTime(part.time)}>
                  {part.time !== null && (isLive ? formatAge(part.time, nowMs) : formatTime(part.time))}
                </td>
              </tr>
            ))}
        </tbody>
      </table>
    </div>
  )
}
