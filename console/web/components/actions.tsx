// Buttons that record what a person did. The screen changes only when the fault's own record comes back.
import type { JSX } from 'preact'
import { useState } from 'preact/hooks'
import { messageOf } from '../../../schemas/errors.ts'
import type { EventRequest } from '../../api/events.ts'
import type { FaultView, RecordedEvent } from '../../views.ts'
import { recordEvent } from '../data.ts'
import { useSession } from '../session.tsx'
import { Panel } from './shell.tsx'

const NAME_KEY = 'wheeltapper.name'

/** The filled-in fields of a form. */
export type Fields = Readonly<Record<string, string | undefined>>

export interface Action {
  readonly label: string
  /** What it will lead to. */
  readonly effect: string
  readonly inputs?: JSX.Element
  readonly note?: 'required'
  request(fields: Fields, nowMs: number): EventRequest
}

export function Actions({ actions, fault }: { actions: readonly Action[]; fault?: FaultView }): JSX.Element | null {
  const { status } = useSession()
  const [label, setLabel] = useState<string>()
  const [recorded, setRecorded] = useState<RecordedEvent>()
  if (status?.access !== 'write' || actions.length === 0) return null
  const chosen = actions.find((action) => action.label === label)
  const isApplied = fault?.changes.some(({ event }) => event === recorded?.id)
  return (
    <Panel title="Record">
      <div class="buttons">
        {actions.map((action) => (
          <button
            aria-pressed={action === chosen}
            onClick={() => {
              setLabel(action === chosen ? undefined : action.label)
              setRecorded(undefined)
            }}
          >
            {action.label}
          </button>
        ))}
      </div>
      {chosen && (
        <ActionForm
          key={label}
          action={chosen}
          onRecorded={(event) => {
            setRecorded(event)
            setLabel(undefined)
          }}
        />
      )}
      {recorded && recorded.warnings.length > 0 && (
        <div class="problem" role="alert">
          <b>Recorded, with a warning.</b>
          {recorded.warnings.map((warning) => (
            <p>{warning}</p>
          ))}
        </div>
      )}
      {recorded?.warnings.length === 0 && (
        <p class="muted" role="status">
          {isApplied ? 'Recorded and applied.' : 'Recorded. It takes effect when a worker has read it.'}
        </p>
      )}
    </Panel>
  )
}

function ActionForm({
  action,
  onRecorded,
}: {
  action: Action
  onRecorded: (event: RecordedEvent) => void
}): JSX.Element {
  const { status, nowMs } = useSession()
  const [isSending, setSending] = useState(false)
  const [problem, setProblem] = useState<string>()
  const send = async (form: HTMLFormElement): Promise<void> => {
    const fields = Object.fromEntries([...new FormData(form)].filter(([, value]) => value !== '')) as Fields
    if (fields.by) localStorage.setItem(NAME_KEY, fields.by)
    setSending(true)
    try {
      onRecorded(await recordEvent({ by: fields.by, note: fields.note, ...action.request(fields, nowMs) }))
    } catch (error) {
      setProblem(messageOf(error))
      setSending(false)
    }
  }
  return (
    <form
      class="form"
      onSubmit={(event) => {
        event.preventDefault()
        void send(event.currentTarget)
      }}
    >
      <p class="muted">{action.effect}</p>
      {action.inputs}
      <label>
        {action.note === 'required' ? 'Reason' : 'Note (optional)'}
        <input name="note" maxLength={2000} required={action.note === 'required'} />
      </label>
      {status?.user === null && (
        <label>
          Your name
          <input name="by" maxLength={100} required defaultValue={localStorage.getItem(NAME_KEY) ?? ''} />
        </label>
      )}
      {problem && (
        <p class="problem" role="alert">
          {problem}
        </p>
      )}
      <button class="primary" disabled={isSending}>
        Save
      </button>
    </form>
  )
}
