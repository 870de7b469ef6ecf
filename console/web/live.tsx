// Polls the server, and shows a warning when it fails, so that a frozen wall screen does not stay green.
import type { ComponentChildren, JSX } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import { messageOf } from '../../schemas/errors.ts'
import type { QuantitiesByTopology } from '../contents.ts'
import type { StatusView } from '../views.ts'
import { ReplayBanner, replayTitleOf } from './components/replay-banner.tsx'
import { Shell } from './components/shell.tsx'
import { liveData, NeedsToken, readStatus, savedToken, saveToken } from './data.ts'
import { formatTime, wordsOf } from './format.ts'
import { SessionContext } from './session.tsx'

const POLL_MS = 2000

type Connection =
  | { readonly kind: 'needs-token' }
  | { readonly kind: 'answered'; readonly status: StatusView }
  | { readonly kind: 'silent'; readonly problem?: string; readonly status?: StatusView }

function useConnection(): Connection {
  const [connection, setConnection] = useState<Connection>({ kind: 'silent' })
  useEffect(() => {
    let status: StatusView | undefined
    const poll = async (): Promise<void> => {
      try {
        status = await readStatus()
        setConnection({ kind: 'answered', status })
      } catch (error) {
        if (error instanceof NeedsToken) return setConnection({ kind: 'needs-token' })
        setConnection({ kind: 'silent', problem: messageOf(error), status })
      }
      setTimeout(() => void poll(), POLL_MS)
    }
    void poll()
  }, [])
  return connection
}

function warningOf(connection: Exclude<Connection, { kind: 'needs-token' }>): string | undefined {
  if (connection.kind === 'silent') {
    if (!connection.status) return connection.problem
    return `The console does not answer. This is how things stood at ${formatTime(connection.status.now)}.`
  }
  const { link, ready, unassessed } = connection.status
  if (link === 'lost') return 'The console cannot reach its records. What is shown may be out of date.'
  if (!ready) return 'The console is still reading its records. What is shown is incomplete.'
  if (unassessed.length > 0) {
    return `Frames are arriving unassessed for: ${namesOf(unassessed)}. No worker has kept up with them, so new faults may be missing. Check that the workers are running.`
  }
  return link === 'catching-up' ? 'The console is catching up. What is shown may be out of date.' : undefined
}

function namesOf(topologies: readonly string[]): string {
  return topologies.map((name) => wordsOf(name).toLowerCase()).join(', ')
}

function pulseOf({ replay, clock, unchecked }: StatusView): string {
  if (replay) return 'Replay, at'
  if (clock === 'data') return 'Data time'
  return unchecked.length > 0 ? 'Connected' : 'Live'
}

function switchToken(token: string | null): void {
  saveToken(token)
  location.reload()
}

export function LiveConsole({
  quantities,
  children,
}: {
  quantities: QuantitiesByTopology
  children: ComponentChildren
}): JSX.Element {
  const connection = useConnection()
  if (connection.kind === 'needs-token') return <SignIn />
  const { status } = connection
  const warning = warningOf(connection)
  document.title = [warning && 'Not current', status?.replay && replayTitleOf(status.replay), 'wheeltapper']
    .filter(Boolean)
    .join(' · ')
  const aside = status && (
    <>
      <span class={warning ? 'pulse lost' : 'pulse'}>{warning ? 'Not current' : pulseOf(status)}</span>
      <time class="clock">{formatTime(status.now)}</time>
      {status.user !== null && <button onClick={() => switchToken(null)}>Sign out {status.user}</button>}
    </>
  )
  return (
    <Shell aside={aside} warning={warning}>
      {status?.replay && <ReplayBanner replay={status.replay} />}
      {status && !warning && status.unchecked.length > 0 && (
        <p class="banner" role="status">
          The console cannot tell whether workers are running for: {namesOf(status.unchecked)}. Run{' '}
          <code>wheeltapper doctor --as console</code> with its account.
        </p>
      )}
      {status && (
        <SessionContext.Provider value={{ data: liveData, nowMs: Date.parse(status.now), quantities, status }}>
          {children}
        </SessionContext.Provider>
      )}
    </Shell>
  )
}

function SignIn(): JSX.Element {
  return (
    <Shell>
      <form
        class="panel form sign-in"
        onSubmit={(event) => {
          event.preventDefault()
          switchToken((new FormData(event.currentTarget).get('token') as string).trim())
        }}
      >
        <h1>Sign in</h1>
        {savedToken() !== null && <p class="problem">That token is not known here.</p>}
        <label>
          Token
          <input name="token" type="password" required pattern="\s*[!-~]+\s*" autocomplete="current-password" />
        </label>
        <button class="primary">Sign in</button>
      </form>
    </Shell>
  )
}
