import { expect, it } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import { PAIRED_TRAIN } from '../../../lab/suspension/scenarios.ts'
import { drawUnseenTrain, type Shift, simulateShift } from '../../../lab/suspension/unseen-trains.ts'
import { runEmbedded } from '../../../runtime/embedded.ts'
import { CLASS_NAMES, type ClassName } from '../../../simulator/suspension/family.ts'
import { metroRuns } from '../../../simulator/suspension/service.ts'
import { FRONT, lastOf, REAR, story, topologyWith } from './bogies.ts'

const topology = await topologyWith()
const weak = (part: string, size: number) => ({
  part,
  size,
  condition: 'lateral-damper',
  component: null,
  onsetMicros: 0,
})

/** A sound first day, and a later one with other load, wear, gains and track. */
async function twoDays(
  name: ClassName,
  cars: number,
  before: Partial<Shift>,
  after: Partial<Shift>,
  seed: string | number = name,
) {
  const [first, later] = drawUnseenTrain(name, cars, new Random(seed)).days
  return runEmbedded(topology, [
    ...simulateShift(first, { hour: 0, seconds: 240, ...before }).frames,
    ...simulateShift(later, { hour: 24, seconds: 420, ...after }).frames,
  ])
}

it('names removed lateral dampers on most single cars of unseen designs, and calls none healthy', async () => {
  const stories = []
  for (let seed = 0; seed < 12; seed++) {
    const { faults, health } = await twoDays(CLASS_NAMES[seed % 4], 1, {}, { faults: [weak(REAR, 0)] }, seed)
    expect(faults.filter(({ part }) => part !== REAR)).toEqual([])
    expect(lastOf(health, REAR).status, `seed ${seed}`).not.toBe('healthy')
    stories.push(...story(faults))
  }
  expect(stories.filter((each) => each === `${REAR} lateral-damper open`).length).toBeGreaterThan(6)
})

it('does not call a bogie healthy whose softer bushes hide its weak dampers', async () => {
  // This train's first bogie has lost 30% of its bushes' stiffness by the later day.
  const { health } = await twoDays('intercity', 4, {}, { faults: [weak(FRONT, 0.5)] }, 7002)
  expect(lastOf(health).status).not.toBe('healthy')
})

it('finds removed lateral dampers on an unseen train at 100 Hz, against the other cars', async () => {
  const { faults } = await twoDays('regional', 3, {}, { faults: [weak(REAR, 0)] })
  expect(faults).toMatchObject([{ train: PAIRED_TRAIN, part: REAR, condition: 'lateral-damper' }])
  expect(faults[0].evidence.plots[0].series.map(({ name }) => name)).toContain('same end of other cars')
})

it("does not call a car's bogies healthy when both are at half strength", async () => {
  const { health } = await twoDays('regional', 3, {}, { faults: [weak(FRONT, 0.5), weak(REAR, 0.5)] })
  expect([FRONT, REAR].filter((part) => lastOf(health, part).status === 'healthy')).toEqual([])
  expect(lastOf(health, 'car3/bogie1').status).toBe('healthy')
})

it('never calls a bogie healthy whose dampers were weak during its baseline', async () => {
  const faults = [weak(FRONT, 0.5)]
  const { health } = await twoDays('regional', 3, { faults }, { faults, seconds: 120 })
  expect(health.filter(({ part, status }) => part === FRONT && status === 'healthy')).toEqual([])
  expect(lastOf(health, 'car3/bogie1').status).toBe('healthy')
})

it('names removed lateral dampers on one of three metro cars between stops, and calls none healthy', async () => {
  const duty = (seed: number) => ({ seconds: 1800, speedsKmh: metroRuns(new Random(seed), 85) })
  const stories = []
  for (const seed of [500, 501, 502]) {
    const { faults, health } = await twoDays('metro', 1, duty(1), { ...duty(2), faults: [weak(FRONT, 0)] }, seed)
    expect(lastOf(health).status, `seed ${seed}`).not.toBe('healthy')
    stories.push(...story(faults).filter((each) => each.includes('-damper')))
  }
  expect(new Set(stories)).toEqual(new Set([`${FRONT} lateral-damper open`]))
})

it('does not call the bogie healthy on a metro design whose dampers hardly show', async () => {
  const { health } = await twoDays('metro', 1, { seconds: 660 }, { seconds: 600, faults: [weak(FRONT, 0)] }, 700)
  expect(lastOf(health).status).not.toBe('healthy')
})
