import type { JSX } from 'preact'
import type { PartView } from '../../views.ts'
import type { PartAddress } from '../../vocabulary.ts'
import { replacement } from '../components/action-kinds.tsx'
import { Actions } from '../components/actions.tsx'
import { headlineOf } from '../components/deeds.tsx'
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
            <LastInspection part={view} />
            <div class="columns">
              <Panel title="History" aside={<ExportButton file="history.csv" query={address} />}>
                <History part={view} />
              </Panel>
              <div class="stack">
                <FaultQueue scope={address} />
                <Actions actions={[replacement(view)]} deeds={view.events} />
              </div>
            </div>
          </>
        )}
      </Loaded>
    </>
  )
}

/** So that nobody is sent again to a part that is not healthy, without knowing that someone has looked. */
function LastInspection({ part }: { part: PartView }): JSX.Element | null {
  const last = part.events.find(({ kind }) => kind === 'inspection-finding' || kind === 'part-replaced')
  if (part.status === 'healthy' || last?.kind !== 'inspection-finding') return null
  return (
    <p class="to-do by-person">
      <b>{headlineOf(last)}</b> {last.note !== null && <q>{last.note}</q>} <small>{formatTime(last.effective)}</small>
    </p>
  )
}
