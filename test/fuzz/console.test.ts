import { ok } from 'node:assert'
import { afterAll } from 'vitest'
import { faultOf, healthOf, NOON_MICROS } from '../../bench/console/made-up-fleet.ts'
import { createApp } from '../../console/api/app.ts'
import { createRecorder } from '../../console/api/recorder.ts'
import { Fleet } from '../../console/fleet.ts'
import { Store } from '../../console/store/store.ts'
import { codecOf } from '../../schemas/codec.ts'
import { InputError } from '../../schemas/errors.ts'
import { eventSchema, problemWithEvent } from '../../schemas/event.ts'
import { faultSchema } from '../../schemas/fault.ts'
import { healthSchema } from '../../schemas/health.ts'
import { damageBytes, damageJson, damageText } from './damage.ts'
import { asRefusal, fuzz } from './fuzz.ts'

function consoleOn(store: Store) {
  store.apply({ health: [healthOf()], faults: [faultOf()] })
  let failure: unknown
  const onError = (error: unknown) => (failure = error)
  const fleet = new Fleet(store, () => NOON_MICROS)
  const app = createApp({
    page: '',
    tokens: undefined,
    onError,
    services: {
      fleet,
      clock: 'wall',
      sourceStatus: () => ({ link: 'current', ready: true, records: { health: 1, fault: 1 } }),
      workers: () => ({}),
      record: createRecorder({
        fleet,
        onError,
        take: (batch) => store.apply(batch),
        async sink(event) {
          ok(!problemWithEvent(event), 'a worker would refuse it')
          codecOf(eventSchema).encode(event)
        },
      }),
    },
  })
  return async (path: string, body?: string) => {
    const headers = { host: 'localhost', 'content-type': 'application/json' }
    const response = await app.request(`http://localhost/${path}`, { headers, body, method: body ? 'POST' : 'GET' })
    const text = await response.text()
    if (response.status >= 500) throw failure
    if (response.status >= 400) throw new InputError('refused', JSON.parse(text).error.slice(0, 1000))
    return text
  }
}

const shared = new Store()
afterAll(() => shared[Symbol.dispose]())
const ask = consoleOn(shared)
const { train, topology, part } = healthOf()
const queriesOf = (record: { train: string; topology: string; part: string }, id: string): [string, object][] => {
  const address = { train: record.train, topology: record.topology, part: record.part }
  return [
    ['fleet', {}],
    ['findings', {}],
    ['trains', { search: 'unit wear', state: 'closed', from: '2026-01-01', to: '2026-07-01T00:00:00Z' }],
    ['train', { train: address.train }],
    ['part', address],
    ['fault', { id }],
    ['faults', { state: 'all', severity: 'plan', limit: '1', after: 'WyJh' }],
    ['faults.csv', { state: 'all' }],
    ['parts', { status: 'healthy', limit: '10' }],
    ['parts.csv', address],
    ['history', { ...address, after: 'MDAw' }],
    ['history.csv', address],
  ]
}
const pathOf = (name: string, query: object) => `api/v1/${name}?${new URLSearchParams({ ...query }).toString()}`

fuzz("the API's queries", 600, (random) => {
  const [name, query] = random.pick(queriesOf(healthOf(), faultOf().id))
  const text = pathOf(name, random.next() < 0.5 ? query : damageJson(query, random))
  return ask(text.replace(/(?<=\?).*/s, (search) => (random.next() < 0.5 ? damageText(search, random) : search)))
})

fuzz("the API's events", 600, (random) => {
  const good = random.pick<object>([
    { kind: 'fault-shelved', fault: faultOf().id, by: 'ada', note: 'On order', until: '2026-06-08T00:00:00Z' },
    { kind: 'inspection-finding', fault: faultOf().id, by: 'ada', finding: 'confirmed' },
    { kind: 'part-replaced', train, topology, part, component: 'A1', by: 'ada', effective: '2026-06-01T11:00:00Z' },
  ])
  const body = random.next() < 0.4 ? damageText(JSON.stringify(good), random) : JSON.stringify(damageJson(good, random))
  return ask('api/v1/events', body || ' ')
})

// A record that broke the store would be met again at each start, and one that broke a screen would hide the fleet.
fuzz('any health and fault records that can be decoded', 150, async (random) => {
  const [healths, faults] = [codecOf(healthSchema), codecOf(faultSchema)]
  const damaged = <T>(codec: typeof healths | typeof faults, good: T) =>
    asRefusal(() => {
      if (random.next() < 0.3) return codec.decode(damageBytes(codec.encode(good as never), random))
      return codec.decode(codec.encode(damageJson(good, random) as never))
    }) as T
  const [health, fault] = [damaged(healths, healthOf({ time: NOON_MICROS + 1 })), damaged(faults, faultOf())]
  using store = new Store()
  const askOwn = consoleOn(store)
  store.apply({ health: [health], faults: [fault] })
  for (const path of ['metrics', ...queriesOf(health, fault.id).map((query) => pathOf(...query))]) {
    await askOwn(path).catch((error) => ok(error instanceof InputError, error))
  }
})
