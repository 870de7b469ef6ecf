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

it.each(CLASS_NAMES)('does not call an unseen %s bogie healthy without its lateral dampers', async (name) => {
  const { faults, health } = await twoDays(name, 1, {}, { faults: [weak(REAR, 0)] })
  expect(faults.filter(({ part }) => part !== REAR)).toEqual([])
  expect(lastOf(health, REAR).status).not.toBe('healthy')
  expect(lastOf(health, FRONT).status).toBe('healthy')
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

it('finds removed lateral dampers on a metro that stops every two minutes', async () => {
  // Not every metro design shows its dampers. This one does.
  const duty = (seed: number) => ({ seconds: 1800, speedsKmh: metroRuns(new Random(seed), 85) })
  const { faults } = await twoDays('metro', 1, duty(1), { ...duty(2), faults: [weak(FRONT, 0)] }, 500)
  expect(story(faults)).toEqual([`${FRONT} lateral-damper open`])
})
