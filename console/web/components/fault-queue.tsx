import type { JSX } from 'preact'
import { useState } from 'preact/hooks'
import type { FaultBrief } from '../../views.ts'
import { isSimulated, type PartAddress } from '../../vocabulary.ts'
import type { FaultQuery } from '../data.ts'
import { formatAge, formatSpan, titleOf } from '../format.ts'
import { faultLink } from '../routes.ts'
import { Loaded, useSession } from '../session.tsx'
import { ExportButton } from './export-button.tsx'
import { SeverityTag, SimulatedTag } from './marks.tsx'
import { Panel } from './shell.tsx'

const FIRST_SHOWN = 30
/** The API's largest page. */
const MAX_SHOWN = 1000

export function FaultQueue({ scope = {} }: { scope?: Partial<PartAddress> }): JSX.Element {
  const [state, setState] = useState<FaultQuery['state']>('active')
  const [limit, setLimit] = useState(FIRST_SHOWN)
  const query = { ...scope, state, limit }
  const aside = (
    <>
      <span class="tabs">
        {(['active', 'closed'] as const).map((each) => (
          <button aria-pressed={each === state} onClick={() => setState(each)}>
            {each}
          </button>
        ))}
      </span>
      <ExportButton file="faults.csv" query={{ ...scope, state }} />
    </>
  )
  return (
    <Panel title="Faults" aside={aside}>
      <Loaded request={query} load={(data) => data.faults(query)}>
        {({ items, next }) => (
          <>
            {items.length === 0 && <p class="empty">No {state} faults.</p>}
            <ol class="queue">
              {items.map((fault) => (
                <QueueEntry key={fault.id} fault={fault} />
              ))}
            </ol>
            {next !== null && limit < MAX_SHOWN && (
              <button onClick={() => setLimit(Math.min(MAX_SHOWN, limit * 4))}>Show more</button>
            )}
            {next !== null && limit === MAX_SHOWN && <p class="empty">There are more. An export has them all.</p>}
          </>
        )}
      </Loaded>
    </Panel>
  )
}

function QueueEntry({ fault }: { fault: FaultBrief }): JSX.Element {
  const { nowMs } = useSession()
  const { severity, state, outlook } = fault
  const untilLimitMs = outlook && state !== 'closed' ? Date.parse(outlook.expected) - nowMs : 0
  return (
    <li class={`entry ${severity} is-${state}`}>
      <a href={faultLink(fault.id)}>
        <span class="line">
          <b>{titleOf(fault)}</b>
          <SeverityTag severity={severity} />
        </span>
        <span class="line">
          <span>
            <strong>{fault.train}</strong> {fault.part} {isSimulated(fault.train) && <SimulatedTag text="simulated" />}
          </span>
          <span class="muted">
            {state === 'closed' ? `${formatAge(fault.time, nowMs)} ago` : `for ${formatAge(fault.since, nowMs)}`}
          </span>
        </span>
        <span class="summary">{fault.summary}</span>
        <span class="tags">
          {state !== 'open' && <StateTag fault={fault} />}
          {untilLimitMs > 0 && <span class="tag">limit in about {formatSpan(untilLimitMs)}</span>}
          {fault.late && <span class="tag">from a backlog</span>}
        </span>
      </a>
    </li>
  )
}

export function StateTag({
  fault: { state, by, until },
}: {
  fault: Pick<FaultBrief, 'state' | 'by' | 'until'>
}): JSX.Element {
  const { nowMs } = useSession()
  return (
    <span class="tag state">
      {state}
      {state !== 'open' && by !== null && ` by ${by}`}
      {state === 'shelved' && until !== null && `, ${formatSpan(Date.parse(until) - nowMs)} left`}
    </span>
  )
}
