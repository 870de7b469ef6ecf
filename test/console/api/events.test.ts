import { expect, test } from 'vitest'
import { faultOf, healthOf, NOON_MICROS } from '../../../bench/console/made-up-fleet.ts'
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
    { error: expect.stringMatching(/Did you mean "A3"\?.*A1, A3, sensor/) },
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
