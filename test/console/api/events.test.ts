import { randomUUID } from 'node:crypto'
import { expect, test } from 'vitest'
import { faultOf, healthOf, NOON_MICROS } from '../../../bench/console/made-up-fleet.ts'
import type { MaintenanceEvent } from '../../../schemas/event.ts'
import { DAY_MICROS } from '../../../schemas/time.ts'
import { openConsole } from '../support.ts'

const PART = { train: 'unit-1', topology: 'running-gear', part: 'car1/bogie1' }
const REPLACED = { kind: 'part-replaced', by: 'ada', ...PART }

async function withFault(settings = {}) {
  const server = await openConsole(settings)
  await server.push({ health: [healthOf({ components: ['A1', 'A3', 'sensor'] })], faults: [faultOf()] })
  const warningsOn = async (request: object) => ((await (await server.post(request)).json()) as any).warnings
  return { ...server, warningsOn }
}

test('a component that the part lacks is refused with the list, which a backlog does not erase', async () => {
  const server = await withFault()
  await server.push({ health: [healthOf({ late: true, time: NOON_MICROS - DAY_MICROS })] })
  const response = await server.post({ ...REPLACED, component: 'a3' })
  expect([response.status, await response.json()]).toEqual([
    400,
    { error: expect.stringMatching(/Did you mean "A3"\?.*A1, A3, sensor/), field: 'component' },
  ])
  expect(server.events).toEqual([])
})

test('the answer warns of a replacement that closes nothing', async () => {
  const { warningsOn } = await withFault()
  expect(await warningsOn({ ...REPLACED, component: 'A1' })).toEqual([])
  expect(await warningsOn({ ...REPLACED, component: 'A3' })).toEqual([expect.stringContaining('does not cure it')])
  expect(await warningsOn({ ...REPLACED, effective: '2026-05-01T00:00:00Z' })).toEqual([
    expect.stringContaining('it began at 2026-06-01T09:00'),
  ])
})

test('an event is recorded although its history cannot be read', async () => {
  const logged: unknown[] = []
  const failure = new Error('refused')
  const server = await withFault({ history: () => Promise.reject(failure), onError: (e: unknown) => logged.push(e) })
  expect(await server.warningsOn(REPLACED)).toEqual([])
  expect([server.events.length, logged]).toEqual([1, [failure]])
})

test("a fault keeps its actions through a refresh and a new condition, and lists each one's author once", async () => {
  const server = await withFault()
  const signed = { state: 'acknowledged', by: 'ada', note: 'Pitted' } as const
  const action = { event: 'e1', kind: 'inspection-finding', finding: 'confirmed', by: 'ada', note: 'Pitted' } as const
  const actions = [{ ...action, effective: NOON_MICROS, until: null }]
  const refreshed = { time: NOON_MICROS + DAY_MICROS, condition: 'hot-bearing' }
  await server.push({
    faults: [faultOf({ ...signed, actions, event: 'e1' }), faultOf({ ...signed, actions, ...refreshed })],
  })
  expect(await server.get('fault?id=f1')).toMatchObject({
    condition: 'hot-bearing',
    actions: [{ ...action, effective: '2026-06-01T12:00:00.000Z' }],
    changes: [
      { condition: 'hot-bearing', by: null },
      { condition: 'wear', by: 'ada' },
      { condition: 'wear', by: null },
    ],
  })
  expect((await server.get('faults')).items).toHaveLength(1)
  expect([...(await server.scrape()).keys()].filter((name) => name.includes('fault_open'))).toEqual([
    expect.stringContaining('condition="hot-bearing"'),
  ])
  const { components } = await server.get('openapi.json')
  expect(Object.keys(components.schemas.Fault.properties.actions.items.properties)).toEqual(
    expect.arrayContaining(['kind', 'finding', 'note', 'by', 'effective']),
  )
})

test('of two health records with the same time, the later one stands', async () => {
  const server = await withFault()
  await server.push({ health: [healthOf({ status: 'faulty', condition: 'wear', reason: 'A1 is not judged.' })] })
  expect(await server.get(`part?${new URLSearchParams(PART)}`)).toMatchObject({
    status: 'faulty',
    reason: 'A1 is not judged.',
    history: { statuses: ['faulty'] },
  })
})

test('a request that is sent again is recorded once, and after a failed write as the very same event', async () => {
  const written: MaintenanceEvent[] = []
  const sink = async (event: MaintenanceEvent) => {
    if (written.push(event) === 1) throw new Error('timed out')
  }
  const server = await withFault({ sink, onError() {} })
  const request = { ...REPLACED, id: randomUUID(), note: 'New box' }
  expect((await server.post(request)).status).toBe(503)
  server.clock.micros += DAY_MICROS
  const answers = await Promise.all([1, 2, 3].map(() => server.post(request)))
  expect(answers.map(({ status }) => status)).toEqual([202, 202, 202])
  expect(written).toEqual([written[0], written[0]])
  expect((await server.post({ ...request, note: 'Another' })).status).toBe(409)
})

test('each inspected fault counts once for its condition, by its last finding', async () => {
  const server = await withFault()
  await server.push({
    faults: [faultOf({ id: 'f2' }), faultOf({ id: 'f3' }), faultOf({ id: 'f4', condition: 'sensor' })],
  })
  for (const [fault, finding] of [
    ['f1', 'nothing-found'],
    ['f1', 'confirmed'],
    ['f2', 'sensor'],
    ['f4', 'sensor'],
  ]) {
    await server.post({ kind: 'inspection-finding', by: 'ada', fault, finding })
  }
  expect(await server.get('findings')).toEqual([
    { topology: 'running-gear', condition: 'sensor', inspected: 1, confirmed: 1, nothingFound: 0, sensor: 0 },
    { topology: 'running-gear', condition: 'wear', inspected: 2, confirmed: 1, nothingFound: 0, sensor: 1 },
  ])
})
