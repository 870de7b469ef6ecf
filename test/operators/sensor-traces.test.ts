import { expect, it } from 'vitest'
import { Random } from '../../algorithms/random.ts'
import * as tapper from '../../index.ts'
import { around, at, frameAt, gauge, gaugeInput, secondsOf } from '../support/gauge.ts'
import { recut } from '../support/recut.ts'

const varying = (count: number, level = 0) => Array.from({ length: count }, (_, index) => level + (index % 7) / 100)
const faultsOf = async (frames: tapper.Frame[], topology = gauge()) =>
  (await tapper.runEmbedded(topology, frames)).faults

it('shows a stuck sensor from before it stuck, beside its neighbour, however the frames were cut', async () => {
  const frames = [frameAt(0, { 'A1.level': [...varying(200), ...Array(60).fill(0.25)], 'A2.level': varying(260, -1) })]
  const [{ evidence, since, time }] = await faultsOf(frames)
  const [{ x, yLabel, series }] = evidence.plots
  expect([yLabel, ...series.map(({ name, role }) => `${name} ${role}`)]).toEqual([
    'A1.level [kPa]',
    'A1.level observed',
    'A2.level reference',
  ])
  expect(series[0].y).toEqual(x.map((micros) => (micros >= since ? 0.25 : (secondsOf(micros) % 7) / 100)))
  expect(x[0]).toBeLessThan(at(100))
  expect((time - since) / (time - x[0])).toBeGreaterThanOrEqual(1 / 6)
  expect(time - x.at(-1)!).toBeLessThanOrEqual(2e6)
  for (const most of [1, 7, 50]) {
    expect((await faultsOf(recut(frames, new Random(most), most)))[0].evidence).toEqual(evidence)
  }
})

it('ends on an impossible reading that comes and goes', async () => {
  const readings = varying(200).map((value, index) => (index > 100 && index % 5 === 3 ? 999 : value))
  const [{ evidence }] = await faultsOf([frameAt(0, readings)])
  expect(evidence.plots[0].series[0].y.at(-1)).toBe(999)
  expect(evidence.values).toEqual({ reading: 999 })
})

it("shows the readings of a sensor that a detector's own check failed", async () => {
  const report = { change: 'failed', channel: 'A1.level', problem: 'drifting', detail: 'drifts' } as const
  const check = tapper.mapStep<tapper.Frame, tapper.Assessment>('check', ({ start, durationMicros }, context) => {
    if (start <= at(50) && at(50) < start + durationMicros)
      context.send('sensor', { ...report, sinceMicros: at(40), timeMicros: at(50) })
  })
  const topology = tapper.defineTopology({
    ...gauge().definition!,
    input: gaugeInput,
    detect: (all) => all.pipe(check),
  })
  const [{ evidence }] = await faultsOf([frameAt(0, [...around(0, 40), ...around(9, 300)])], topology)
  const [{ x, series }] = evidence.plots
  expect(secondsOf(x.at(-1)!)).toBe(49)
  expect([series[0].y[0], series[0].y.at(-1)!].map(Math.round).map(Math.abs)).toEqual([0, 9])
})
