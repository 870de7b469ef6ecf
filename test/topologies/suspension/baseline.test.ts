import { describe, expect, it } from 'vitest'
import { EmbeddedDriver, runEmbedded } from '../../../runtime/embedded.ts'
import { codecOf } from '../../../schemas/codec.ts'
import { BASELINE_STEP, baselineSchema } from '../../../topologies/suspension/baseline.ts'
import { FRONT, replacement, resonance, ride, stages, story, tamper, topologyWith } from './bogies.ts'

const baselineMicros = 120e6
const topology = await topologyWith({ baselineMicros })
const healthy = ride({ seconds: 150 })

/** The leading bogie's spectra, under its role and speed band. */
function learnedIn(driver: EmbeddedDriver) {
  const { payload } = driver
    .state()
    .find((record) => record.step === BASELINE_STEP && JSON.stringify(record).includes(FRONT))!
  return Object.fromEntries(codecOf(baselineSchema).decode(payload).spectra)
}

async function learned() {
  const driver = new EmbeddedDriver(topology)
  await driver.run(healthy)
  return driver
}

it.each(['lateral', 'yaw'])(
  'finds %s dampers at half strength against a baseline that stays frozen',
  async (damper) => {
    const driver = await learned()
    const before = learnedIn(driver)
    expect(Object.keys(before)).toEqual(['1 55'])
    const { faults } = await driver.run(ride({ from: 200, seconds: 480, faults: [[`${damper}-damper`, 0.5, 0]] }))
    expect(story(faults)).toEqual([`${FRONT} ${damper}-damper open`])
    expect(faults[0].summary).toContain('against its baseline and car1/bogie2')
    expect(learnedIn(driver)).toEqual(before)
  },
)

it('does not learn a sick damper as normal', async () => {
  const driver = new EmbeddedDriver(topology)
  await driver.run(ride({ seconds: 150, faults: [['lateral-damper', 0, 0]] }))
  expect(learnedIn(driver)).toEqual({})
})

it('learns nothing from a backlog, but finds its fault', async () => {
  const driver = new EmbeddedDriver(topology)
  await driver.run(ride({ from: 5000, seconds: 30 }))
  const { faults } = await driver.run(ride({ seconds: 400, faults: [['lateral-damper', 0, 150]] }))
  expect(faults).toMatchObject([{ condition: 'lateral-damper', late: true }])
  expect(learnedIn(driver)).toEqual({})
})

it('starts afresh for a replaced damper', async () => {
  const driver = await learned()
  const before = learnedIn(driver)
  const sick = ride({ from: 200, seconds: 240, faults: [['lateral-damper', 0, 0]] })
  const { faults, health } = await driver.run([
    ...sick,
    replacement('lateral-damper', 500),
    ...ride({ from: 600, seconds: 150, line: 'C' }),
  ])
  expect(story(faults)).toEqual([`${FRONT} lateral-damper open`, `${FRONT} lateral-damper closed`])
  expect(health.findLast(({ part }) => part === FRONT)!.status).toBe('healthy')
  expect(learnedIn(driver)['1 55'].levelsDb).not.toEqual(before['1 55'].levelsDb)
})

it('keeps a baseline for each speed and direction, and raises nothing when the train reverses', async () => {
  const driver = new EmbeddedDriver(await topologyWith())
  const { faults, health } = await driver.run([
    ...healthy,
    ...ride({ from: 200, seconds: 150, isReversed: true }),
    ...ride({ from: 400, seconds: 90, speed: () => 120 }),
  ])
  expect(Object.keys(learnedIn(driver))).toEqual(['1 55', '-1 55', '1 48'])
  expect([faults, health.filter(({ status }) => status === 'degraded')]).toEqual([[], []])
})

it('reports a new resonance that no damper explains as an anomaly', async () => {
  const { faults } = await runEmbedded(
    topology,
    tamper(ride({ seconds: 900, speed: () => 160 }), 'lateral', resonance(14, 20), 150),
  )
  expect(faults).toMatchObject([{ part: FRONT, condition: 'anomaly', component: 'lateral' }])
  expect(faults[0].evidence.values.centreHz).toBeCloseTo(16, -0.5)
})

it('does not close hunting while the train runs too slowly to hunt', async () => {
  const frames = ride({
    seconds: 4200,
    rateHz: 100,
    speed: stages([0, 280], [200, 150]),
    faults: [['yaw-damper', 0, 0]],
  })
  const { faults, health } = await runEmbedded(topology, frames)
  expect(story(faults).sort()).toEqual([`${FRONT} hunting open`, `${FRONT} yaw-damper open`])
  expect(health.findLast(({ part }) => part === FRONT)!.status).toBe('faulty')
})

describe('under a fault', () => {
  const slow = (from: number, seconds: number, kmh: number) => ride({ from, seconds, speed: () => kmh })

  it.each(['open', 'dismissed'])('that is %s, learns no new speed until a replacement', async (standing) => {
    const driver = new EmbeddedDriver(await topologyWith())
    const { faults } = await driver.run(tamper(slow(0, 1500, 150), 'lateral', resonance(14, 20), 650))
    expect(story(faults)).toEqual([`${FRONT} anomaly open`])
    const before = learnedIn(driver)
    if (standing === 'dismissed') {
      const finding = { kind: 'inspection-finding', finding: 'nothing-found', fault: faults[0].id } as const
      const dismissal = await driver.run([{ ...replacement(null, 1550), ...finding, id: 'e0' }])
      expect(story(dismissal.faults)).toEqual([`${FRONT} anomaly closed`])
    }
    await driver.run(tamper(slow(1600, 650, 100), 'lateral', resonance(14, 20)))
    expect(learnedIn(driver)).toEqual(before)

    await driver.run([replacement(null, 2300), ...slow(2400, 650, 100)])
    expect(Object.keys(learnedIn(driver))).toEqual(['1 46'])
  })

  it("learns nothing while one of the user's limits is passed", async () => {
    const options = { suspension: { limits: { overspeed: { channel: 'speed', above: 240, for: '5s' } } } }
    const driver = new EmbeddedDriver(await topologyWith({ baselineMicros, options }))
    await driver.run(healthy)
    expect(learnedIn(driver)).toEqual({})
  })
})
