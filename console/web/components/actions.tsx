// Buttons that record what a person did, above the list of what has been recorded.
import { type ComponentChildren, createContext, type JSX } from 'preact'
import { useContext, useState } from 'preact/hooks'
import { messageOf } from '../../../schemas/errors.ts'
import type { EventRequest } from '../../api/events.ts'
import type { EventView } from '../../views.ts'
import { newEventId, recordEvent, Refusal } from '../data.ts'
import { inLocalTime } from '../format.ts'
import { useSession } from '../session.tsx'
import { type Deed, Deeds } from './deeds.tsx'
import { Panel } from './shell.tsx'

const NAME_KEY = 'wheeltapper.name'
const CONFLICT = 409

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

interface ActionsProps {
  readonly actions: readonly Action[]
  readonly deeds: readonly Deed[]
  readonly showsPart?: boolean
}

export function Actions({ actions, deeds, showsPart }: ActionsProps): JSX.Element | null {
  const canWrite = useSession().status?.access === 'write'
  // The action itself is kept, so that its form stays when someone else's change withdraws it.
  const [picked, setPicked] = useState<Action>()
  const [note, setNote] = useState('')
  const [recorded, setRecorded] = useState<EventView>()
  if (!canWrite && deeds.length === 0) return null
  const offered = actions.find(({ label }) => label === picked?.label)
  const shown = recorded && !deeds.some(({ id }) => id === recorded.id) ? [recorded, ...deeds] : deeds
  return (
    <Panel title="What people did">
      {canWrite && (
        <div class="buttons">
          {actions.map((action) => (
            <button
              aria-pressed={action === offered}
              onClick={() => setPicked(action === offered ? undefined : action)}
            >
              {action.label}
            </button>
          ))}
        </div>
      )}
      {picked && !offered && (
        <p class="problem" role="alert">
          The fault has changed, and "{picked.label}" is no longer offered. Your note is kept for another action.
        </p>
      )}
      {picked && (
        <ActionForm
          key={picked.label}
          action={offered ?? picked}
          note={note}
          onNote={setNote}
          onRecorded={(event) => {
            setRecorded(event)
            setPicked(undefined)
            setNote('')
          }}
        />
      )}
      <Deeds deeds={shown} showsPart={showsPart} />
    </Panel>
  )
}

const RefusalContext = createContext<Refusal | undefined>(undefined)

/** A labelled input, with the server's objection to it, if there is one. */
export function Field(props: { name: string; label: string; children: ComponentChildren }): JSX.Element {
  const refusal = useContext(RefusalContext)
  return (
    <label>
      {props.label}
      {props.children}
      {refusal?.field === props.name && <Problem text={refusal.message} />}
    </label>
  )
}

function Problem({ text }: { text: string }): JSX.Element {
  return (
    <span class="problem" role="alert">
      {inLocalTime(text)}
    </span>
  )
}

interface FormProps {
  readonly action: Action
  readonly note: string
  readonly onNote: (note: string) => void
  readonly onRecorded: (event: EventView) => void
}

function ActionForm({ action, note, onNote, onRecorded }: FormProps): JSX.Element {
  const { status, nowMs } = useSession()
  // Each try sends the same id, so that one which timed out but arrived is not recorded twice.
  const [id, setId] = useState(newEventId)
  const [by, setBy] = useState(() => localStorage.getItem(NAME_KEY) ?? '')
  const [isSending, setSending] = useState(false)
  const [refusal, setRefusal] = useState<Refusal>()
  const send = async (form: HTMLFormElement): Promise<void> => {
    const entries = [...new FormData(form)].map(([name, value]) => [name, (value as string).trim() || undefined])
    const fields = Object.fromEntries(entries) as Fields
    if (fields.by) localStorage.setItem(NAME_KEY, fields.by)
    setSending(true)
    try {
      onRecorded(await recordEvent({ id, by: fields.by, note: fields.note, ...action.request(fields, nowMs) }))
    } catch (error) {
      const field =
        error instanceof Refusal && error.field && form.elements.namedItem(error.field) ? error.field : undefined
      const remedy = error instanceof Refusal ? '' : ' Save it again: it will be recorded only once.'
      setRefusal(new Refusal(messageOf(error) + remedy, 0, field))
      if (error instanceof Refusal && error.status === CONFLICT) setId(newEventId())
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
      <RefusalContext.Provider value={refusal}>
        <p class="muted">{action.effect}</p>
        {action.inputs}
        <Field name="note" label={action.note === 'required' ? 'Reason' : 'Note (optional)'}>
          <input
            name="note"
            maxLength={2000}
            required={action.note === 'required'}
            value={note}
            onInput={(event) => onNote(event.currentTarget.value)}
          />
        </Field>
        {status?.user === null && (
          <Field name="by" label="Your name">
            <input
              name="by"
              maxLength={100}
              required
              value={by}
              onInput={(event) => setBy(event.currentTarget.value)}
            />
          </Field>
        )}
      </RefusalContext.Provider>
      {refusal && !refusal.field && <Problem text={refusal.message} />}
      <button class="primary" disabled={isSending}>
        Save
      </button>
    </form>
  )
}
