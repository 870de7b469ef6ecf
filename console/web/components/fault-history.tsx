import type { JSX } from 'preact'
import type { EventKind, InspectionResult } from '../../../schemas/event.ts'
import type { FaultChange, FaultView } from '../../views.ts'
import { formatTime, titleOf } from '../format.ts'

type Action = FaultView['actions'][number]

const ACTION_WORDS: Record<EventKind, string> = {
  'fault-acknowledged': 'Acknowledged',
  'fault-shelved': 'Shelved',
  'inspection-finding': 'Inspected',
  'part-replaced': 'Replacement recorded',
  'wheels-reprofiled': 'Reprofiling recorded',
}

export const FINDING_WORDS: Record<InspectionResult, string> = {
  confirmed: 'confirmed the fault',
  'nothing-found': 'found nothing',
  sensor: 'found a sensor at fault',
}

/** Newest first. The fault's last record holds what people did, even where the earlier records are gone. */
export function FaultHistory({ fault: { changes, actions } }: { fault: FaultView }): JSX.Element {
  const older = actions.filter(({ event }) => !changes.some((change) => change.event === event)).reverse()
  return (
    <ol class="changes">
      {changes.map((change, at) => {
        const action = actions.find(({ event }) => event === change.event)
        return (
          <li class={change.severity}>
            {action ? (
              <ActionEntry action={action} change={change} />
            ) : (
              <Change change={change} before={changes[at + 1]} />
            )}
          </li>
        )
      })}
      {older.map((action) => (
        <li>
          <ActionEntry action={action} />
        </li>
      ))}
    </ol>
  )
}

function ActionEntry({ action, change }: { action: Action; change?: FaultChange }): JSX.Element {
  const { kind, finding, note, by, effective, until } = action
  return (
    <>
      <b>
        {ACTION_WORDS[kind] ?? kind} by {by}
      </b>{' '}
      {change && <span class="muted">{`${change.state}, ${change.severity}`}</span>}
      {finding !== null && <p>The inspection {FINDING_WORDS[finding] ?? finding}.</p>}
      {note !== null && <p>{note}</p>}
      <When time={effective} until={until} />
    </>
  )
}

function Change({ change, before }: { change: FaultChange; before: FaultChange | undefined }): JSX.Element {
  const { time, state, severity, event, by, note, until } = change
  const isRefresh = event === null && note === null && before?.state === state
  return (
    <>
      <b>
        {isRefresh ? `still ${state}` : state}
        {by !== null && ` by ${by}`}
      </b>{' '}
      <span class="muted">{severity}</span>
      {before && titleOf(before) !== titleOf(change) && (
        <p>
          {titleOf(before)} → {titleOf(change)}
        </p>
      )}
      {note !== null && <p>{note}</p>}
      <When time={time} until={until} />
    </>
  )
}

function When({ time, until }: Pick<FaultChange, 'time' | 'until'>): JSX.Element {
  return (
    <small>
      {formatTime(time)}
      {until !== null && `, until ${formatTime(until)}`}
    </small>
  )
}
