import { expect, it } from 'vitest'
import { Random } from '../../algorithms/random.ts'
import door from '../../examples/door.ts'
import { checkSteps, MINUTE_MICROS, runEmbedded } from '../../index.ts'

const START = Date.UTC(2026, 0, 1) * 1000

/** A closing every two minutes, on about 4 A until `ampsOf` says otherwise. */
function closings(ampsOf: (index: number, usual: number) => number) {
  const random = new Random(1)
  return Array.from({ length: 300 }, (_, index) => ({
    train: 'unit-7',
    part: 'car1/door1',
    start: START + index * 2 * MINUTE_MICROS,
    durationMicros: 2 * MINUTE_MICROS,
    channels: [{ name: 'current', unit: 'A', samples: Float32Array.of(ampsOf(index, 4 + 0.15 * random.normal())) }],
  }))
}

it('finds a stiff door, and dates it', async () => {
  const frames = closings((index, amps) => (index < 200 ? amps : amps + 1))
  await checkSteps(door, frames)
  expect((await runEmbedded(door, frames)).faults).toMatchObject([{ condition: 'stiff', since: frames[200].start }])
})

it('opens nothing for an obstruction now and then', async () => {
  const { faults, health } = await runEmbedded(
    door,
    closings((index, amps) => (index > 60 && index % 9 === 0 ? 9 : amps)),
  )
  expect([faults, health.at(-1)!.status]).toEqual([[], 'healthy'])
})

it('blames the sensor for a closing with no current', async () => {
  const { faults, health } = await runEmbedded(
    door,
    closings((index, amps) => (index < 200 ? amps : 0)),
  )
  expect(faults).toMatchObject([{ condition: 'sensor', component: 'current' }])
  expect(health.at(-1)!.status).toBe('unknown')
  expect(health.at(-1)!.time).toBeGreaterThan(START + 580 * MINUTE_MICROS)
})
