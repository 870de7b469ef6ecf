import type { JSX } from 'preact'
import { useState } from 'preact/hooks'
import type { InspectionResult } from '../../../schemas/event.ts'
import { replacedComponentOf } from '../../../schemas/replacement.ts'
import type { FaultView, PartView } from '../../views.ts'
import { compareNames, type PartAddress } from '../../vocabulary.ts'
import { countOf, DAY_MS } from '../format.ts'
import { type Action, Field, type Fields } from './actions.tsx'
import { FINDING_WORDS } from './deeds.tsx'

const SHELF_DAYS = [1, 3, 7, 14, 30, 90]

function When(): JSX.Element {
  return (
    <Field
      name="effective"
      label={`When, in ${Intl.DateTimeFormat().resolvedOptions().timeZone} time (leave empty for now)`}
    >
      <input name="effective" type="datetime-local" />
    </Field>
  )
}

function effectiveOf({ effective }: Fields): string | undefined {
  return effective && new Date(effective).toISOString()
}

function Component({ components, chosen }: { components: readonly string[]; chosen: string | undefined }): JSX.Element {
  // Kept here, or the page's regular refresh would undo the person's choice.
  const [value, setValue] = useState(chosen ?? '')
  // A part of release 0.1.0 lists none until its next health record.
  const offered = [...new Set([...components, ...(chosen === undefined ? [] : [chosen])])].sort(compareNames)
  return (
    <Field name="component" label="Component">
      <select name="component" value={value} onChange={(event) => setValue(event.currentTarget.value)}>
        <option value="">the whole part</option>
        {offered.map((name) => (
          <option value={name}>{name}</option>
        ))}
      </select>
    </Field>
  )
}

export function replacement(
  { train, topology, part, components }: PartAddress & Pick<PartView, 'components'>,
  component?: string,
  fault?: string,
): Action {
  return {
    label: 'Replacement',
    effect: 'Closes the faults of what was replaced, which then learns a new baseline.',
    inputs: (
      <>
        <Component components={components} chosen={component} />
        <When />
      </>
    ),
    request: (fields) => {
      const replaced = { train, topology, part, component: fields.component, fault }
      return { kind: 'part-replaced', ...replaced, effective: effectiveOf(fields) }
    },
  }
}

export function reprofiling(train: string, part?: string, fault?: string): Action {
  return {
    label: 'Wheels reprofiled',
    effect: `Closes the faults that new wheel profiles put right, on ${part ?? 'the whole train'}.`,
    inputs: <When />,
    request: (fields) => ({ kind: 'wheels-reprofiled', train, part, fault, effective: effectiveOf(fields) }),
  }
}

export function faultActions(fault: FaultView): Action[] {
  const acknowledge: Action = {
    label: fault.state === 'shelved' ? 'Take off the shelf' : 'Acknowledge',
    effect: 'Says that someone has it in hand. It stays in the queue.',
    request: () => ({ kind: 'fault-acknowledged', fault: fault.id }),
  }
  const shelve: Action = {
    label: 'Shelve',
    effect: 'Stops its alert until the time is up, or it gets worse.',
    note: 'required',
    inputs: (
      <label>
        For
        <select name="days">
          {SHELF_DAYS.map((days) => (
            <option value={days}>{countOf(days, 'day')}</option>
          ))}
        </select>
      </label>
    ),
    request: ({ days, note = '' }, nowMs) => {
      const until = new Date(nowMs + Number(days) * DAY_MS).toISOString()
      return { kind: 'fault-shelved', fault: fault.id, note, until }
    },
  }
  const inspect: Action = {
    label: 'Finding',
    effect:
      fault.state === 'closed'
        ? 'The fault stays closed. The finding is kept as a label for training.'
        : 'A confirmed fault stays until the component is replaced. The other findings close it.',
    inputs: (
      <>
        <label>
          Result
          <select name="finding">
            {Object.entries(FINDING_WORDS).map(([finding, words]) => (
              <option value={finding}>{words}</option>
            ))}
          </select>
        </label>
        <When />
      </>
    ),
    request: (fields) => {
      const finding = fields.finding as InspectionResult
      return { kind: 'inspection-finding', fault: fault.id, finding, effective: effectiveOf(fields) }
    },
  }
  if (fault.state === 'closed') return [inspect]
  return [
    ...(fault.state === 'acknowledged' ? [] : [acknowledge]),
    shelve,
    inspect,
    replacement(fault, replacedComponentOf(fault, fault.components) ?? undefined, fault.id),
    ...(fault.condition === 'hunting' ? [reprofiling(fault.train, fault.part, fault.id)] : []),
  ]
}
