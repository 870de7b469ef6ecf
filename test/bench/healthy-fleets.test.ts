import { expect, it } from 'vitest'
import { limitReportsOf } from '../../bench/healthy-fleets.ts'
import { DAY_MICROS, HOUR_MICROS } from '../../schemas/time.ts'

it.each([
  ['running-gear', DAY_MICROS],
  ['brake', HOUR_MICROS],
])('a healthy %s fleet reaches no limit in any season', async (name, durationMicros) => {
  const { frames, reports } = await limitReportsOf(name, { trains: 4, cars: 2, durationMicros, seed: 1, faults: [] })
  expect(frames).toBeGreaterThan(100)
  expect(reports).toBe(0)
})

it('counts the reports of a probe that drifts until it reads hot', async () => {
  const fault = {
    trainNumber: 1,
    part: 'car1/bogie1',
    condition: 'sensor-drift',
    component: 'A1.temperature',
    onsetMicros: 0,
    size: 30,
  }
  const run = { trains: 1, cars: 2, durationMicros: 3 * DAY_MICROS, seed: 1, faults: [fault] }
  expect((await limitReportsOf('running-gear', run)).reports).toBeGreaterThan(0)
})
