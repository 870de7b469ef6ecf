// Screens read through one interface, behind which is either the API or a report's snapshot.
import type { Severity } from '../../schemas/fault.ts'
import type { EventRequest } from '../api/events.ts'
import type { Snapshot } from '../contents.ts'
import type {
  EventView,
  FaultBrief,
  FindingTally,
  FaultView,
  FleetView,
  Page,
  PartView,
  StatusView,
  TrainView,
} from '../views.ts'
import { hasWords, keyOf, type PartAddress } from '../vocabulary.ts'
import { queryOf } from './routes.ts'

const TIMEOUT_MS = 15_000
const NO_ANSWER = 'The console does not answer.'
const TOKEN_KEY = 'wheeltapper.token'

export interface FaultQuery extends Partial<PartAddress> {
  readonly state: 'active' | 'closed' | 'all'
  readonly search?: string
  readonly severity?: Severity
  readonly from?: string
  readonly to?: string
}

export interface Data {
  fleet(): Promise<FleetView>
  train(train: string): Promise<TrainView>
  part(address: PartAddress): Promise<PartView>
  fault(id: string): Promise<FaultView>
  faults(query: FaultQuery & { limit: number; after?: string }): Promise<Page<FaultBrief>>
  trains(query: FaultQuery): Promise<string[]>
  findings(): Promise<readonly FindingTally[]>
}

export class NeedsToken extends Error {}

/** The server answered, and said why not. */
export class Refusal extends Error {
  readonly status: number
  readonly field: string | undefined

  constructor(message: string, status: number, field?: string) {
    super(message)
    this.status = status
    this.field = field
  }
}

export function savedToken(): string | null {
  return localStorage.getItem(TOKEN_KEY)
}

export function saveToken(token: string | null): void {
  if (token === null) localStorage.removeItem(TOKEN_KEY)
  else localStorage.setItem(TOKEN_KEY, token)
}

type Query = Parameters<typeof queryOf>[0]

async function call(path: string, query: Query, body?: EventRequest): Promise<Response> {
  const token = savedToken()
  const response = await fetch(`api/v1/${path}?${queryOf(query)}`, {
    headers: {
      ...(token && { authorization: `Bearer ${token}` }),
      ...(body && { 'content-type': 'application/json' }),
    },
    ...(body && { method: 'POST', body: JSON.stringify(body) }),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => Promise.reject(new Error(NO_ANSWER)))
  if (response.status === 401) throw new NeedsToken('Your token is no longer accepted.')
  if (response.ok) return response
  // A proxy's own error page is not JSON.
  const { error, field } = (await response.json().catch(() => ({}))) as { error?: string; field?: string }
  throw error === undefined ? new Error(NO_ANSWER) : new Refusal(error, response.status, field)
}

async function read<View>(path: string, query: Query = {}): Promise<View> {
  return (await call(path, query)).json() as Promise<View>
}

export const liveData: Data = {
  fleet: () => read('fleet'),
  train: (train) => read('train', { train }),
  part: ({ train, topology, part }) => read('part', { train, topology, part }),
  fault: (id) => read('fault', { id }),
  faults: (query) => read('faults', { ...query }),
  trains: (query) => read('trains', { ...query }),
  findings: () => read('findings'),
}

export function readStatus(): Promise<StatusView> {
  return read('status')
}

/** A version 4 UUID. A page served over plain HTTP has no `crypto.randomUUID`. */
export function newEventId(): string {
  const digit = (): string => (crypto.getRandomValues(new Uint8Array(1))[0] % 16).toString(16)
  return 'xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx'.replaceAll('x', digit)
}

export async function recordEvent(request: EventRequest): Promise<EventView> {
  return (await call('events', {}, request)).json() as Promise<EventView>
}

/** A plain link could not carry the token. */
export async function download(file: string, query: Query): Promise<void> {
  const href = URL.createObjectURL(await (await call(file, query)).blob())
  Object.assign(document.createElement('a'), { href, download: file }).click()
  URL.revokeObjectURL(href)
}

export function snapshotData({ fleet, trains, faults, findings, faultViews, partViews }: Snapshot): Data {
  const held = async <View>(view: View | undefined): Promise<View> => {
    if (view === undefined) throw new Error('This file does not hold that. See health.jsonl and faults.jsonl.')
    return view
  }
  return {
    fleet: () => held(fleet),
    train: (name) => held(trains.find(({ train }) => train === name)),
    part: (address) => held(partViews.find((part) => keyOf(part) === keyOf(address))),
    fault: (id) => held(faultViews.find((fault) => fault.id === id)),
    findings: () => held(findings),
    async faults({ limit, after, ...query }) {
      const rest = faults.slice(faults.findIndex(({ id }) => id === after) + 1).filter((fault) => passes(fault, query))
      return { items: rest.slice(0, limit), next: rest.length > limit ? rest[limit - 1].id : null }
    },
    async trains(query) {
      const named =
        query.state === 'active' && !query.severity
          ? trains.filter(({ train }) => hasWords(train, query.search ?? ''))
          : []
      return [...named, ...faults.filter((fault) => passes(fault, query))].map(({ train }) => train)
    },
  }
}

/** In a file, this does what the store's query does for the server. */
function passes(fault: FaultBrief, { state, search = '', from = '', to = 'never', ...equal }: FaultQuery): boolean {
  const { id, train, part, topology, condition, component, since, time } = fault
  const isClosed = fault.state === 'closed'
  return (
    (state === 'all' || (state === 'closed') === isClosed) &&
    Object.entries(equal).every(([key, value]) => value === undefined || value === fault[key as keyof FaultBrief]) &&
    (!isClosed || time >= from) &&
    since < to &&
    (search.trim() === id || hasWords([train, part, topology, condition, component].join(' '), search))
  )
}
