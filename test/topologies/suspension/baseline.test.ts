import { describe, expect, it } from 'vitest'
import { butterworthBandPass, filterInPlace, restingMemory } from '../../../algorithms/signal/butterworth.ts'
import { EmbeddedDriver, runEmbedded } from '../../../runtime/embedded.ts'
import { sealBundle } from '../../../schemas/bundle.ts'
import { codecOf } from '../../../schemas/codec.ts'
import { BASELINE_STEP, baselineSchema } from '../../../topologies/suspension/baseline.ts'
import { defaultBundle } from '../../../workflows/bundles.ts'
import { buildTopology } from '../../../workflows/topologies.ts'
import { FRONT, replacement, ride, stages, story, tamper, topologyWith } from './bogies.ts'

const baselineMicros = 120e6
const topology = await topologyWith({ baselineMicros })
const healthy = ride({ seconds: 150 })

/** The leading bogie's finished averages. */
function frozenIn(driver: EmbeddedDriver) {
  const { payload } = driver
    .state()
    .find((record) => record.step === BASELINE_STEP && JSON.stringify(record).includes(FRONT))!
  const averages = [...codecOf(baselineSchema).decode(payload).averages].filter(
    ([, { standing }]) => standing === 'frozen',
  )
  return Object.fromEntries(averages.map(([key, { values }]) => [key, [...values]]))
}

async function learned() {
  const driver = new EmbeddedDriver(topology)
  await driver.run(healthy)
  return driver
}

async function withOtherNetworks() {
  const { manifest, files } = await defaultBundle('suspension')
  // An empty doc string makes other bytes of the same network.
  const other = new Map(files).set('lone.onnx', Buffer.concat([files.get('lone.onnx')!, Buffer.of(0x32, 0)]))
  return (await buildTopology(sealBundle(manifest, other))).topology
}

function resonance() {
  const band = butterworthBandPass(2, 5, 9, 250)
  const memory = restingMemory(band)
  return (value: number) => {
    const sample = Float64Array.of(value)
    filterInPlace(band, sample, memory)
    return value + 1.5 * sample[0]
  }
}

it.each(['lateral', 'yaw'])(
  'finds %s dampers at half strength against a baseline that stays frozen',
  async (damper) => {
    const driver = await learned()
    const before = frozenIn(driver)
    expect(Object.keys(before)).toHaveLength(4)
    const { faults } = await driver.run(ride({ from: 200, seconds: 480, faults: [[`${damper}-damper`, 0.5, 0]] }))
    expect(story(faults)).toEqual([`${FRONT} ${damper}-damper open`])
    expect(faults[0].summary).toContain("in this bogie's baseline")
    expect(frozenIn(driver)).toEqual(before)
  },
)

it('does not learn a sick damper as normal', async () => {
  const driver = new EmbeddedDriver(topology)
  await driver.run(ride({ seconds: 150, faults: [['lateral-damper', 0.5, 0]] }))
  expect(Object.keys(frozenIn(driver))).toEqual(['250 yaw paired'])
})

it('learns nothing from a backlog, but finds its fault', async () => {
  const driver = new EmbeddedDriver(topology)
  await driver.run(ride({ from: 5000, seconds: 30 }))
  const { faults } = await driver.run(ride({ seconds: 400, faults: [['lateral-damper', 0, 150]] }))
  expect(faults).toMatchObject([{ condition: 'lateral-damper', late: true }])
  expect(frozenIn(driver)).toEqual({})
})

it('starts afresh for a replaced damper, and for that one alone', async () => {
  const driver = await learned()
  const before = frozenIn(driver)
  const sick = ride({ from: 200, seconds: 240, faults: [['lateral-damper', 0, 0]] })
  const { faults, health } = await driver.run([
    ...sick,
    replacement('lateral-damper', 500),
    ...ride({ from: 600, seconds: 150, line: 'C' }),
  ])
  expect(story(faults)).toEqual([`${FRONT} lateral-damper open`, `${FRONT} lateral-damper closed`])
  expect(health.findLast(({ part }) => part === FRONT)!.status).toBe('healthy')
  const after = frozenIn(driver)
  expect(after['250 yaw paired']).toEqual(before['250 yaw paired'])
  expect(after['250 lateral paired'][0]).not.toBe(before['250 lateral paired'][0])
})

it("keeps the spectra under another bundle, but not the old networks' estimates", async () => {
  const first = await learned()
  const second = new EmbeddedDriver(await withOtherNetworks(), {
    state: first.state(),
  })
  await second.run(ride({ from: 200, seconds: 20 }))
  expect(frozenIn(second)).toEqual(
    Object.fromEntries(Object.entries(frozenIn(first)).filter(([key]) => key.includes('spectrum'))),
  )
})

it('reports a new resonance as an anomaly at a speed that the network does not know', async () => {
  const { faults } = await runEmbedded(
    topology,
    tamper(ride({ seconds: 900, speed: () => 160 }), 'lateral', resonance(), 150),
  )
  expect(faults).toMatchObject([{ part: FRONT, condition: 'anomaly', component: 'lateral' }])
  expect(faults[0].evidence.values.centreHz).toBeCloseTo(7, -0.5)
})

it('does not close hunting while the train runs too slowly to hunt', async () => {
  const frames = ride({ seconds: 4200, speed: stages([0, 280], [200, 150]), faults: [['yaw-damper', 0, 0]] })
  const { faults, health } = await runEmbedded(topology, frames)
  expect(story(faults).sort()).toEqual([`${FRONT} hunting open`, `${FRONT} yaw-damper open`])
  expect(health.findLast(({ part }) => part === FRONT)!.status).toBe('faulty')
})

describe('under a fault', () => {
  const slow = (from: number, seconds: number, kmh: number) => ride({ from, seconds, speed: () => kmh })

  it.each(['open', 'dismissed'])('that is %s, learns no new speed until a replacement', async (standing) => {
    const driver = new EmbeddedDriver(await topologyWith())
    const { faults } = await driver.run(tamper(slow(0, 1500, 150), 'lateral', resonance(), 650))
    expect(story(faults)).toEqual([`${FRONT} anomaly open`])
    const before = frozenIn(driver)
    if (standing === 'dismissed') {
      const finding = { kind: 'inspection-finding', finding: 'nothing-found', fault: faults[0].id } as const
      const dismissal = await driver.run([{ ...replacement(null, 1550), ...finding, id: 'e0' }])
      expect(story(dismissal.faults)).toEqual([`${FRONT} anomaly closed`])
    }
    await driver.run(tamper(slow(1600, 650, 100), 'lateral', resonance()))
    expect(frozenIn(driver)).toEqual(before)

    await driver.run([replacement(null, 2300), ...slow(2400, 650, 100)])
    expect(Object.keys(frozenIn(driver))).toEqual(['100 spectrum levels', '100 spectrum ratios'])
  })

  it('keeps the estimates of the sound dampers, and the fault, when the networks change', async () => {
    const first = await learned()
    const weak = (from: number) => ride({ from, seconds: 480, faults: [['lateral-damper', 0.5, 0]] })
    expect(story((await first.run(weak(200))).faults)).toEqual([`${FRONT} lateral-damper open`])
    const second = new EmbeddedDriver(await withOtherNetworks(), { state: first.state() })
    const { faults, health } = await second.run([...weak(700), ...weak(1200)])
    expect(frozenIn(second)).toEqual(frozenIn(first))
    expect(faults).toEqual([])
    expect(health.filter(({ part, status }) => part === FRONT && status === 'healthy')).toEqual([])
  })

  it("learns nothing while one of the user's limits is passed", async () => {
    const options = { suspension: { limits: { overspeed: { channel: 'speed', above: 240, for: '5s' } } } }
    const driver = new EmbeddedDriver(await topologyWith({ baselineMicros, options }))
    await driver.run(healthy)
    expect(frozenIn(driver)).toEqual({})
  })
})
