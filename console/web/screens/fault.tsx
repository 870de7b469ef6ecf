import type { JSX } from 'preact'
import { faultActions } from '../components/action-kinds.tsx'
import { Actions } from '../components/actions.tsx'
import { Advice, Evidence } from '../components/evidence.tsx'
import { FaultHistory } from '../components/fault-history.tsx'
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
                <FaultHistory fault={fault} />
              </Panel>
            </div>
          </div>
        </>
      )}
    </Loaded>
  )
}
