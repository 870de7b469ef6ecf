// What people recorded: the kind, the result, the note, who, when, and what became of it.
import type { JSX } from 'preact'
import type { EventKind, InspectionResult } from '../../../schemas/event.ts'
import type { EventView, FaultView } from '../../views.ts'
import { formatTime, inLocalTime } from '../format.ts'

type Action = FaultView['actions'][number]
/** A fault's own record has only the first fields of an event. */
export type Deed = Omit<Action, 'event'> & Pick<EventView, 'id' | 'outcome'> & Partial<EventView>

const KIND_WORDS: Record<EventKind, string> = {
  'fault-acknowledged': 'Acknowledged',
  'fault-shelved': 'Shelved',
  'inspection-finding': 'Inspected',
  'part-replaced': 'Replaced',
  'wheels-reprofiled': 'Wheels reprofiled',
}

export const FINDING_WORDS: Record<InspectionResult, string> = {
  confirmed: 'fault confirmed',
  'nothing-found': 'nothing found',
  sensor: 'sensor at fault',
}

const OUTCOME_WORDS: Record<Deed['outcome'], string> = {
  pending: 'Pending: no worker has applied it yet',
  applied: 'Done',
  'no-effect': 'Had no effect on the fault',
}

/** Such as "Inspected by Ada: nothing found". */
export function headlineOf({ kind, by, finding, component }: Omit<Deed, 'id' | 'outcome'>): string {
  const replaced = kind === 'part-replaced' && component !== undefined && (component ?? 'the whole part')
  const result = finding === null ? replaced : (FINDING_WORDS[finding] ?? finding)
  return `${KIND_WORDS[kind] ?? kind} by ${by}${result ? `: ${result}` : ''}`
}

/** Newest first. The fault's record stands in for events that the console has not read. */
export function deedsOf({ events, actions }: FaultView): Deed[] {
  const unseen = actions.filter(({ event }) => !events.some(({ id }) => id === event)).reverse()
  return [...events, ...unseen.map((action) => ({ ...action, id: action.event, outcome: 'applied' as const }))]
}

export function Deeds({ deeds, showsPart }: { deeds: readonly Deed[]; showsPart?: boolean }): JSX.Element {
  return (
    <ol class="deeds" aria-live="polite">
      {deeds.map((deed) => (
        <li key={deed.id} class={deed.outcome}>
          <b>{headlineOf(deed)}</b> {showsPart && deed.part}
          {deed.note !== null && <q>{deed.note}</q>}
          <small>
            {formatTime(deed.effective)}
            {deed.until !== null && `, until ${formatTime(deed.until)}`}
          </small>
          <span class="tag outcome">{OUTCOME_WORDS[deed.outcome]}</span>
          {deed.warnings?.map((warning) => (
            <p class="problem">{inLocalTime(warning)}</p>
          ))}
        </li>
      ))}
    </ol>
  )
}
