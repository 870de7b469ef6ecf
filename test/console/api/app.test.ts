import { parse } from 'csv-parse/sync'
import { describe, expect, test } from 'vitest'
import { z } from 'zod'
import { faultOf, healthOf, madeUpFleet, NOON_MICROS } from '../../../bench/console/made-up-fleet.ts'
import { problemWithEvent } from '../../../schemas/event.ts'
import { faultSchema } from '../../../schemas/fault.ts'
import { DAY_MICROS, HOUR_MICROS } from '../../../schemas/time.ts'
import { openConsole } from '../support.ts'

const PART = { train: 'unit-1', topology: 'running-gear', part: 'car1/bogie1' }
const ACKNOWLEDGE = { kind: 'fault-acknowledged', fault: 'f1', by: 'ada' }

async function withFault(settings = {}) {
  const server = await openConsole(settings)
  await server.push({ health: [healthOf()], faults: [faultOf(), faultOf({ id: 'done', state: 'closed' })] })
  return server
}

describe('reading', () => {
  test('every operation in the OpenAPI description answers as it says', async () => {
    const server = await withFault()
    const { paths, components } = JSON.parse(
      JSON.stringify(await server.get('openapi.json')).replaceAll('#/components/schemas/', '#/$defs/'),
    )
    const shapeOf = (content: any) =>
      z.fromJSONSchema({ ...content['application/json'].schema, $defs: components.schemas })
    expect(Object.keys(paths)).toHaveLength(14)
    for (const [path, { get, post }] of Object.entries<any>(paths)) {
      const values: Record<string, string> = { ...PART, id: 'f1' }
      const required = get?.parameters.filter((each: any) => each.required) ?? []
      const query = new URLSearchParams(required.map(({ name }: any) => [name, values[name]]))
      if (post) shapeOf(post.requestBody.content).parse(ACKNOWLEDGE)
      const response = await (post ? server.post(ACKNOWLEDGE) : server.request(`api/v1${path}?${query}`))
      const { content } = (get ?? post).responses[response.status]
      expect(response.headers.get('content-type')).toContain(Object.keys(content)[0])
      if (content['text/csv']) continue
      shapeOf(content).parse(await response.json())
      expect(shapeOf(content).safeParse({}).success).toBe(false)
    }
  })

  test('a fault has the same fields as in files', async () => {
    expect(await (await withFault()).get('fault?id=f1')).toMatchObject(faultSchema.display(faultOf()) as object)
  })

  test.each([
    ['parts?', 22 * 56],
    ['parts?status=stale&topology=brake&', 16],
    ['faults?', 2],
  ])('pages of %s join up to the whole list', async (list, total) => {
    const server = await openConsole()
    await server.push(madeUpFleet(22, NOON_MICROS))
    const seen = []
    for (let after: string | null = ''; after !== null;) {
      const page = await server.get(`${list}limit=${Math.ceil(total / 7)}&after=${after}`)
      seen.push(...page.items.map((item: object) => JSON.stringify(item)))
      after = page.next
    }
    expect([seen.length, new Set(seen).size]).toEqual([total, total])
  })

  test('a fault that closes between two pages makes no other be skipped', async () => {
    const server = await openConsole()
    await server.push({ faults: ['a', 'b', 'c'].map((id) => faultOf({ id })) })
    const { next } = await server.get('faults?limit=1')
    await server.push({ faults: [faultOf({ id: 'a', state: 'closed' })] })
    expect((await server.get(`faults?after=${next}`)).items).toMatchObject([{ id: 'b' }, { id: 'c' }])
  })

  test.each([
    ['faults?limit=0', 400, 'limit'],
    ['faults?severity=dire', 400, 'severity'],
    ['faults?from=2026-06-05&to=2026-06-01', 400, 'ends before it begins'],
    ['faults?trian=unit-1', 400, 'trian'],
    ['part?train=unit-1', 400, 'topology'],
    [`train?train=${encodeURIComponent("' OR 1=1 --")}`, 404, 'no such train'],
    ['nowhere', 404, 'openapi.json'],
  ])('%s is refused', async (path, status, words) => {
    const response = await (await withFault()).request(`api/v1/${path}`)
    expect([response.status, await response.text()]).toEqual([status, expect.stringContaining(words)])
  })

  test('an export holds no formula, and its numbers stay numbers', async () => {
    const server = await openConsole()
    const names = ['=1+1', '+1', '-1', '@SUM(A1)', '\t=1', '\r=1', '＝1']
    await server.push({
      health: names.map((train) => healthOf({ train, indicators: { '=x': -2.5 } })),
      faults: names.map((train) => faultOf({ id: train, train, note: 'a "b",\n=c' })),
    })
    const rowsOf = async (path: string): Promise<any[]> =>
      parse(await (await server.request(`api/v1/${path}`)).text(), { columns: true, bom: true })
    for (const path of ['faults.csv', 'parts.csv']) {
      expect(new Set((await rowsOf(path)).map(({ train }) => train))).toEqual(new Set(names.map((name) => `'${name}`)))
    }
    expect((await rowsOf('faults.csv'))[0].note).toBe('a "b",\n=c')
    expect(await rowsOf(`history.csv?${new URLSearchParams({ ...PART, train: '-1' })}`)).toMatchObject([
      { "'=x": '-2.5' },
    ])
  })
})

describe('writing', () => {
  test.each([
    [ACKNOWLEDGE, { ...PART, fault: 'f1', effective: NOON_MICROS }],
    [
      { kind: 'fault-shelved', fault: 'f1', note: 'On order', until: '2026-06-02T14:00:00+02:00' },
      { until: NOON_MICROS + DAY_MICROS },
    ],
    [{ kind: 'inspection-finding', fault: 'f1', finding: 'sensor' }, { finding: 'sensor' }],
    [
      { kind: 'part-replaced', ...PART, component: 'A1', effective: '2026-06-01T11:00:00Z' },
      { component: 'A1', effective: NOON_MICROS - HOUR_MICROS },
    ],
    [{ kind: 'wheels-reprofiled', train: 'unit-1' }, { part: null }],
  ])('%o becomes an event that a worker accepts', async (request, expected) => {
    const server = await withFault()
    expect((await server.post({ by: 'ada', ...request })).status).toBe(202)
    expect(server.events).toMatchObject([{ kind: request.kind, by: 'ada', ...expected }])
    expect(problemWithEvent(server.events[0])).toBeUndefined()
  })

  test.each([
    [{ ...ACKNOWLEDGE, by: undefined }, 400, 'by'],
    [{ ...ACKNOWLEDGE, fault: 'other' }, 404, 'no such fault'],
    [{ ...ACKNOWLEDGE, fault: 'done' }, 409, 'closed'],
    [{ ...ACKNOWLEDGE, note: 'x'.repeat(20_000) }, 413, 'at most'],
    [{ ...ACKNOWLEDGE, kind: 'fault-shelved', until: '2026-06-02T00:00:00Z' }, 400, 'note'],
    [{ ...ACKNOWLEDGE, kind: 'fault-shelved', note: 'x', until: '2026-06-01T00:00:00Z' }, 400, 'until'],
    [{ ...ACKNOWLEDGE, kind: 'fault-shelved', note: 'x', until: '9999-06-01T00:00:00Z' }, 400, 'until'],
    [{ kind: 'part-replaced', by: 'ada', ...PART, effective: '2026-06-02T00:00:00Z' }, 400, 'effective'],
    [{ kind: 'part-replaced', by: 'ada', ...PART, topology: 'brake' }, 404, 'no such part'],
    [{ kind: 'part-replaced', by: 'ada', ...PART, compnent: 'A1' }, 400, 'compnent'],
  ])('bad request %# records nothing', async (request, status, words) => {
    const server = await withFault()
    const response = await server.post(request)
    expect([response.status, await response.text()]).toEqual([status, expect.stringContaining(words)])
    expect(server.events).toEqual([])
  })

  test("a sink's failure reaches the log, and the caller learns that it failed", async () => {
    const logged: unknown[] = []
    const failure = new Error('broker-7.internal refused')
    const server = await withFault({
      sink: () => Promise.reject(failure),
      onError: (error: unknown) => logged.push(error),
    })
    const response = await server.post(ACKNOWLEDGE)
    expect([response.status, logged]).toEqual([503, [failure]])
    expect(await response.text()).not.toContain('broker-7')
  })
})
