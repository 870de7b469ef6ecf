import type { JSX } from 'preact'
import type { FaultBrief } from '../../views.ts'
import { isSimulated, type PartAddress } from '../../vocabulary.ts'
import { faultQueryOf, isNarrowing, useFilter } from '../filter.ts'
import { formatAge, formatSpan, formatTime, titleOf } from '../format.ts'
import { faultLink } from '../routes.ts'
import { isIncomplete, Loaded, useNowOf, useSession } from '../session.tsx'
import { headlineOf } from './deeds.tsx'
import { ExportButton } from './export-button.tsx'
import { DateFilter } from './filter-bar.tsx'
import { SeverityTag, SimulatedTag } from './marks.tsx'
import { Panel } from './shell.tsx'

const PAGE_SIZE = 30

export function FaultQueue({ scope = {} }: { scope?: Partial<PartAddress> }): JSX.Element {
  const { status } = useSession()
  const [filter, change] = useFilter()
  const query = { ...faultQueryOf(filter), ...scope }
  const page = { ...query, limit: PAGE_SIZE, after: filter.after }
  const isClosed = query.state === 'closed'
  const aside = (
    <>
      <span class="tabs">
        <button aria-pressed={!isClosed} onClick={() => change({ state: undefined, from: undefined, to: undefined })}>
          Active
        </button>
        <button aria-pressed={isClosed} onClick={() => change({ state: 'closed' })}>
          Closed
        </button>
      </span>
      <ExportButton file="faults.csv" query={query} />
    </>
  )
  const none = `No ${query.state} faults${isNarrowing({ ...filter, state: undefined }) ? ' match' : ''}`
  return (
    <Panel title="Faults" aside={aside}>
      {isClosed && <DateFilter />}
      <Loaded request={page} load={(data) => data.faults(page)}>
        {({ items, next }) => (
          <>
            {items.length === 0 && (
              <p class="empty">
                {status && isIncomplete(status) ? `${none} so far, but not everything has been assessed.` : `${none}.`}
              </p>
            )}
            <ol class="queue">
              {items.map((fault) => (
                <QueueEntry key={fault.id} fault={fault} />
              ))}
            </ol>
            <div class="buttons">
              {filter.after !== undefined && <button onClick={() => change({})}>First page</button>}
              {next !== null && <button onClick={() => change({ after: next })}>Next page</button>}
            </div>
          </>
        )}
      </Loaded>
    </Panel>
  )
}

function QueueEntry({ fault }: { fault: FaultBrief }): JSX.Element {
  const nowMs = useNowOf(fault)
  const { severity, state, outlook } = fault
  const untilLimitMs = outlook && state !== 'closed' ? Date.parse(outlook.expected) - nowMs : 0
  return (
    <li class={`entry ${severity} is-${state}`}>
      <a href={faultLink(fault.id)}>
        <span class="line">
          <b>{titleOf(fault)}</b>
          <SeverityTag severity={severity} isPast={state === 'closed'} />
        </span>
        <span class="line">
          <span>
            <strong>{fault.train}</strong> {fault.part} {isSimulated(fault.train) && <SimulatedTag text="simulated" />}
          </span>
          <span class="muted">{state !== 'closed' && `for ${formatAge(fault.since, nowMs)}`}</span>
        </span>
        <span class="summary">{fault.summary}</span>
        <span class="tags">
          {state !== 'open' && <StateTag fault={fault} />}
          {state === 'closed' && <small>{formatTime(fault.time)}</small>}
          {untilLimitMs > 0 && <span class="tag">limit in about {formatSpan(untilLimitMs)}</span>}
          {fault.late && <span class="tag">from a backlog</span>}
        </span>
      </a>
    </li>
  )
}

type Standing = Omit<FaultBrief, 'outlook'>

/** Names what the person did, since "acknowledged" or "closed" alone hides a finding or a replacement. */
function StateTag({ fault }: { fault: Standing }): JSX.Element {
  const { state, by, until, actions } = fault
  const nowMs = useNowOf(fault)
  const action = state !== 'open' && by !== null ? actions.at(-1) : undefined
  const words = action ? headlineOf(action) : `${state}${state !== 'open' && by !== null ? ` by ${by}` : ''}`
  return (
    <span class="tag state">
      {state === 'closed' && action && 'Closed. '}
      {words}
      {state === 'shelved' && until !== null && `, ${formatSpan(Date.parse(until) - nowMs)} left`}
    </span>
  )
}

export function FaultTags({ fault }: { fault: Standing }): JSX.Element {
  return (
    <>
      <SeverityTag severity={fault.severity} isPast={fault.state === 'closed'} />
      <StateTag fault={fault} />
    </>
  )
}
