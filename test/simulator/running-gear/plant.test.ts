import { expect, it } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import { mean } from '../../../algorithms/statistics.ts'
import { samplesOf } from '../../../schemas/frame.ts'
import { DAY_MICROS } from '../../../schemas/time.ts'
import type { InjectedFault } from '../../../simulator/plant.ts'
import { runningGearPlant } from '../../../simulator/running-gear/index.ts'

const startMicros = Date.UTC(2025, 6, 10) * 1000
const part = 'car1/bogie1'
const fault = (condition: string, component: string, onsetDays: number, size: number | null = null) => ({
  part,
  condition,
  component,
  onsetMicros: onsetDays * DAY_MICROS,
  size,
})

function simulate(faults: InjectedFault[], frameMinutes = 1440) {
  const run = { train: 'sim-1', cars: 1, startMicros, durationMicros: 2 * DAY_MICROS, faults, random: new Random(1) }
  const simulated = runningGearPlant({ frameMinutes, points: ['A1', 'A2', 'A3'] }).simulate(run)
  const own = [...simulated.frames].filter((frame) => frame.part === part)
  return { truth: simulated.truth(), read: (name: string) => own.flatMap((frame) => [...samplesOf(frame, name)!]) }
}
const healthy = simulate([])

it('gives the same readings at any frame length', () => {
  expect(simulate([], 7).read('A2.impact')).toEqual(healthy.read('A2.impact'))
})

it('runs by day and cools to ambient by night', () => {
  const [speed, ambient, temperature] = ['speed', 'ambient', 'A1.temperature'].map(healthy.read)
  const rise = (from: number, to: number) => mean(temperature.slice(from, to)) - mean(ambient.slice(from, to))
  expect(Math.max(...speed.slice(0, 360), ...speed.slice(1320, 1800))).toBe(0)
  expect(Math.abs(rise(1560, 1800))).toBeLessThan(3)
  expect(Math.abs(rise(480, 1320) - 19)).toBeLessThan(4)
})

it('passes half of the wear to the neighbour and none further', () => {
  const worn = simulate([fault('wear', 'A1', 0, 1)])
  const last = (name: string) => [worn.read(name).at(-1)!, healthy.read(name).at(-1)!]
  const ratios = ['A1', 'A2', 'A3'].map((point) => last(`${point}.vibration`).reduce((a, b) => a / b))
  expect(ratios).toEqual([1.6, 1.3, 1].map((ratio) => expect.closeTo(ratio, 5)))
  expect(last('A1.impact').reduce((a, b) => a - b)).toBeCloseTo(8, 4)
  const spans = worn.truth.filter((label) => label.part === part)
  expect(spans.map(({ status, toMicros }) => [status, (toMicros - startMicros) / DAY_MICROS])).toEqual([
    ['healthy', 0.35],
    ['degraded', 0.7],
    ['faulty', 2],
  ])
})

it('offers stuck, missing and duplicated readings', () => {
  const { read } = simulate([
    fault('sensor-stuck', 'A1', 1),
    fault('sensor-missing', 'A2.impact', 1),
    fault('sensor-duplicated', 'A3.vibration', 1),
  ])
  expect(new Set(read('A1.temperature').slice(1440)).size).toBe(1)
  expect(read('A2.impact').filter(Number.isNaN)).toHaveLength(1440)
  expect(read('A3.vibration').slice(1440)).toEqual(read('A1.vibration').slice(1440))
})
