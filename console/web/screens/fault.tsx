import type { JSX } from 'preact'
import { faultActions } from '../components/action-kinds.tsx'
import { Actions } from '../components/actions.tsx'
import { deedsOf, FINDING_WORDS } from '../components/deeds.tsx'
import { Advice, Evidence } from '../components/evidence.tsx'
import { FaultHistory } from '../components/fault-history.tsx'
import { FaultTags } from '../components/fault-queue.tsx'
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
            <FaultTags fault={fault} />
            {fault.late && <span class="tag">from a backlog</span>}
            <span class="muted">since {formatTime(fault.since)}</span>
            <button class="quiet" onClick={() => print()}>
              Print work order
            </button>
          </div>
          <div class="columns work-order">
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
            <SignOff />
            <div class="stack further">
              <Actions actions={faultActions(fault)} deeds={deedsOf(fault)} />
              <Panel title="Changes">
                <FaultHistory fault={fault} listed={deedsOf(fault).map((deed) => deed.id)} />
              </Panel>
            </div>
          </div>
        </>
      )}
    </Loaded>
  )
}

/** Only on paper. */
function SignOff(): JSX.Element {
  return (
    <section class="panel sign-off">
      <h2>Result</h2>
      <p>
        {Object.values(FINDING_WORDS)
          .map((words) => `☐ ${words}`)
          .join('\u2003\u2003')}
      </p>
      <p class="blank">Replaced</p>
      <p class="blank">Note</p>
      <p class="blank">Name, date and time</p>
    </section>
  )
}
