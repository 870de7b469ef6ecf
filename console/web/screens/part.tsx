import type { JSX } from 'preact'
import type { PartAddress } from '../../vocabulary.ts'
import { replacement } from '../components/action-kinds.tsx'
import { Actions } from '../components/actions.tsx'
import { ExportButton } from '../components/export-button.tsx'
import { FaultQueue } from '../components/fault-queue.tsx'
import { History } from '../components/history.tsx'
import { StatusLabel } from '../components/marks.tsx'
import { Panel, Trail } from '../components/shell.tsx'
import { statusDetailOf } from '../components/train-drawing.tsx'
import { formatTime, wordsOf } from '../format.ts'
import { Loaded } from '../session.tsx'

export function PartScreen({ address: { train, topology, part } }: { address: PartAddress }): JSX.Element {
  const address = { train, topology, part }
  return (
    <>
      <Trail train={train} address={address} />
      <Loaded load={(data) => data.part(address)}>
        {(view) => (
          <>
            <div class="heading">
              <h1>
                {part} <span class="muted">{wordsOf(topology).toLowerCase()}</span>
              </h1>
              <StatusLabel status={view.status} />
              <span>{statusDetailOf(view)}</span>
              {view.time !== null && <span class="muted">as of {formatTime(view.time)}</span>}
            </div>
            <div class="columns">
              <Panel title="History" aside={<ExportButton file="history.csv" query={address} />}>
                <History part={view} />
              </Panel>
              <div class="stack">
                <FaultQueue scope={address} />
                <Actions actions={[replacement(view)]} />
              </div>
            </div>
          </>
        )}
      </Loaded>
    </>
  )
}
