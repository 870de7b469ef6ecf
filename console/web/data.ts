// Screens read through one interface, behind which is either the API or a report's snapshot.
import type { EventRequest } from '../api/events.ts'
import type { Snapshot } from '../contents.ts'
import type {
  FaultBrief,
  FaultView,
  FleetView,
  Page,
  PartView,
  RecordedEvent,
  StatusView,
  TrainView,
} from '../views.ts'
import { keyOf, type PartAddress } from '../vocabulary.ts'
import { queryOf } from './routes.ts'

const TIMEOUT_MS = 15_000
const TOKEN_KEY = 'wheeltapper.token'

export interface FaultQuery extends Partial<PartAddress> {
  readonly state: 'active' | 'closed' | 'all'
  readonly limit: number
}

export interface Data {
  fleet(): Promise<FleetView>
  train(train: string): Promise<TrainView>
  part(address: PartAddress): Promise<PartView>
  fault(id: string): Promise<FaultView>
  faults(query: FaultQuery): Promise<Page<FaultBrief>>
}

export class NeedsToken extends Error {}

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
  })
  if (response.status === 401) throw new NeedsToken()
  if (!response.ok) throw new Error(((await response.json()) as { error: string }).error)
  return response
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
}

export function readStatus(): Promise<StatusView> {
  return read('status')
}

export async function recordEvent(request: EventRequest): Promise<RecordedEvent> {
  return (await call('events', {}, request)).json() as Promise<RecordedEvent>
}

/** A plain link could not carry the token. */
export async function download(file: string, query: Query): Promise<void> {
  const href = URL.createObjectURL(await (await call(file, query)).blob())
  Object.assign(document.createElement('a'), { href, download: file }).click()
  URL.revokeObjectURL(href)
}

export function snapshotData({ fleet, trains, faults, faultViews, partViews }: Snapshot): Data {
  const held = async <View>(view: View | undefined): Promise<View> => {
    if (view === undefined) throw new Error('This file does not hold that. See health.jsonl and faults.jsonl.')
    return view
  }
  return {
    fleet: () => held(fleet),
    train: (name) => held(trains.find(({ train }) => train === name)),
    part: (address) => held(partViews.find((part) => keyOf(part) === keyOf(address))),
    fault: (id) => held(faultViews.find((fault) => fault.id === id)),
    async faults(query) {
      const matching = faults.filter(
        (fault) =>
          (query.state === 'all' || (query.state === 'closed') === (fault.state === 'closed')) &&
          (['train', 'topology', 'part'] as const).every((key) => (query[key] ?? fault[key]) === fault[key]),
      )
      return { items: matching.slice(0, query.limit), next: matching[query.limit]?.id ?? null }
    },
  }
}
