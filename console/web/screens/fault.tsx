import type { JSX } from 'preact'
import type { FaultView } from '../../views.ts'
import { faultActions } from '../components/action-kinds.tsx'
import { Actions } from '../components/actions.tsx'
import { Advice, Evidence } from '../components/evidence.tsx'
import { StateTag } from '../components/fault-queue.tsx'
import { SeverityTag } from '../components/marks.tsx'
import { Panel, Trail } from '../components/shell.tsx'
import { formatTime, titleOf } from '../format.ts'
import { Loaded } from '../session.tsx'

export function FaultScreen({ id }: { id: string }): JSX.Element {
  return (
    <Loaded load={(data) => data.fault(id)}>
      {(fault) => (
        <>
          <Trail train={fault.train} address={fault} />
          <div class="heading">
            <h1>{titleOf(fault)}</h1>
            <SeverityTag severity={fault.severity} />
            <StateTag fault={fault} />
            {fault.late && <span class="tag">from a backlog</span>}
            <span class="muted">since {formatTime(fault.since)}</span>
          </div>
          <div class="columns">
            <div class="stack">
              <section class="panel lead">
                <Advice fault={fault} />
              </section>
              <Panel title="Evidence">
                <Evidence fault={fault} />
                <small>
                  From data of {formatTime(fault.evidence.from)} to {formatTime(fault.evidence.to)}. Bundle{' '}
                  {fault.model}. Fault {fault.id}.
                </small>
              </Panel>
            </div>
            <div class="stack">
              <Actions actions={faultActions(fault)} fault={fault} />
              <Panel title="Changes">
                <Changes changes={fault.changes} />
              </Panel>
            </div>
          </div>
        </>
      )}
    </Loaded>
  )
}

function Changes({ changes }: Pick<FaultView, 'changes'>): JSX.Element {
  return (
    <ol class="changes">
      {changes.map(({ time, state, severity, by, note, until }) => (
        <li class={severity}>
          <b>
            {state}
            {by !== null && ` by ${by}`}
          </b>{' '}
          <span class="muted">{severity}</span>
          {note !== null && <p>{note}</p>}
          <small>
            {formatTime(time)}
            {until !== null && `, until ${formatTime(until)}`}
          </small>
        </li>
      ))}
    </ol>
  )
}
