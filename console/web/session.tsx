import { type ComponentChildren, createContext, type JSX } from 'preact'
import { useContext, useEffect, useRef, useState } from 'preact/hooks'
import { messageOf } from '../../schemas/errors.ts'
import type { QuantitiesByTopology } from '../contents.ts'
import type { StatusView } from '../views.ts'
import { keyOf, type PartAddress } from '../vocabulary.ts'
import type { Data } from './data.ts'

export interface Session {
  readonly data: Data
  readonly nowMs: number
  /** In a report, when each part's recording ends, by its key. Files may be from different years. */
  readonly endsMs?: ReadonlyMap<string, number>
  readonly quantities: QuantitiesByTopology
  /** Absent in a file. Each new one makes the screen load its views again. */
  readonly status?: StatusView
}

export const SessionContext = createContext<Session | undefined>(undefined)

export function useSession(): Session {
  return useContext(SessionContext)!
}

/** The time against which a part's faults are aged. */
export function useNowOf(address: PartAddress): number {
  const { nowMs, endsMs } = useSession()
  return endsMs?.get(keyOf(address)) ?? nowMs
}

/** Whether frames remain that could hold a fault which is not shown. */
export function isIncomplete({ ready, link, unassessed, replay }: StatusView): boolean {
  return !ready || link !== 'current' || unassessed.length > 0 || (replay !== null && replay.done !== 1)
}

interface LoadedProps<View> {
  /** Names what `load` asks for. A change loads at once. */
  readonly request?: unknown
  readonly load: (data: Data) => Promise<View>
  readonly children: (view: View) => ComponentChildren
}

/** Shows a view and keeps it fresh. If that fails, the last one stays, marked as out of date. */
export function Loaded<View>({ request, load, children }: LoadedProps<View>): JSX.Element {
  const { data, status } = useSession()
  const [view, setView] = useState<View>()
  const [problem, setProblem] = useState<string>()
  const awaited = useRef<{ key: string } | undefined>(undefined)
  const key = JSON.stringify(request ?? null)
  useEffect(() => {
    // Do not repeat a request while a slow server is still answering it.
    if (awaited.current?.key === key) return
    const mine = (awaited.current = { key })
    const settle = (update: () => void): void => {
      if (awaited.current !== mine) return
      awaited.current = undefined
      update()
    }
    load(data).then(
      (loaded) => settle(() => (setView(loaded), setProblem(undefined))),
      (error: unknown) => settle(() => setProblem(messageOf(error))),
    )
  }, [key, status])
  return (
    <div class={problem ? 'loaded outdated' : 'loaded'}>
      {problem && <p class="problem">{problem}</p>}
      {view !== undefined && children(view)}
    </div>
  )
}
