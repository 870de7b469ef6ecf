import type { JSX } from 'preact'
import type { FaultChange, FaultView } from '../../views.ts'
import { formatTime, titleOf } from '../format.ts'

/** Newest first. What people did is listed apart, with their own times. */
export function FaultHistory({
  fault: { changes },
  listed,
}: {
  fault: FaultView
  listed: readonly string[]
}): JSX.Element {
  return (
    <ol class="changes">
      {changes.map(
        (change, at) =>
          !listed.includes(change.event ?? '') && (
            <li class={change.severity}>
              <Change change={change} before={changes[at + 1]} />
            </li>
          ),
      )}
    </ol>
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
      <small>
        {formatTime(time)}
        {until !== null && `, until ${formatTime(until)}`}
      </small>
    </>
  )
}
