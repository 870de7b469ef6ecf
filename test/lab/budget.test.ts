import { expect, it } from 'vitest'
import { Random } from '../../algorithms/random.ts'
import { loadWorkbench } from '../../lab/workbenches.ts'
import { noProgress } from '../../schemas/progress.ts'
import { reportBudget } from '../../lab/budget.ts'
import { defaultBundle } from '../../workflows/bundles.ts'
import { SensorPeaks } from '../../lab/sensor-peaks.ts'
import { extrapolateUnits } from '../../lab/unit-peaks.ts'

function rateOf(seed: number, draw: (exponential: number, unit: number) => number) {
  const random = new Random(seed)
  const peaks = Array.from({ length: 560 }, (_, unit) => draw(-Math.log(1 - random.next()), unit))
  return extrapolateUnits(new Map([['wear', peaks]]), 1)
}
const manyOf = (draw: Parameters<typeof rateOf>[1]) => Array.from({ length: 40 }, (_, seed) => rateOf(seed, draw))
const countedOverForeseen = (rates: ReturnType<typeof manyOf>) =>
  rates.reduce((total, { hazards: [{ backtest }] }) => total + backtest.counted / backtest.foreseen, 0) / rates.length

it('bounds the known rate of exponential peaks, and passes its own backtest', () => {
  const rates = manyOf((exponential) => 0.07 * exponential)
  const truth = 560 * Math.exp(-1 / 0.07)
  expect(rates.filter(({ low, high }) => low < truth && truth < high).length).toBeGreaterThanOrEqual(32)
  expect(Math.abs(countedOverForeseen(rates) - 1)).toBeLessThan(0.35)
})

it('bounds the rate when one unit in ten is of a wilder kind', () => {
  const truth = 56 * Math.exp(-1 / 0.08)
  const rates = manyOf((exponential, unit) => (unit % 10 === 0 ? 0.08 : 0.015) * exponential)
  expect(rates.filter(({ high }) => truth < high).length).toBeGreaterThanOrEqual(28)
})

it('shows a heavy tail in its backtest', () => {
  expect(countedOverForeseen(manyOf((exponential) => 0.01 * Math.exp(exponential / 2)))).toBeGreaterThan(2)
})

it('does not overlook one unit far beyond the rest, nor a fault that opened', () => {
  const withOne = (peak: number) => rateOf(1, (exponential, unit) => (unit === 0 ? peak : 0.01 * exponential))
  expect(withOne(0).high).toBeLessThan(1e-12)
  expect(withOne(0.9).high).toBeGreaterThan(1e-3)
  expect(withOne(1.2).perTrainDay).toBe(1)
})

it('does not take units that tie one step from a fault for a rate of nothing', () => {
  const peaks = Array.from({ length: 300 }, (_, unit) => (unit < 40 ? 0.75 : 0.25))
  expect(extrapolateUnits(new Map([['strikes', peaks]]), 1).perTrainDay).toBeCloseTo(40 * Math.exp(-1.5))
})

it('lets faults that opened overrule a tail, and gives no verdict on a quick run', () => {
  const tiny = { perTrainDay: 1e-9, low: 0, high: 1e-8, hazards: [] }
  const run = { ...tiny, method: '', simulatedTrainDays: 2, detectorFaults: 3, sensorFaults: 5, sensorChecks: tiny }
  const rowsAt = (effort: 'full' | 'quick', changes = {}) =>
    reportBudget(new Map([['brake', { ...run, ...changes }]]), effort).sections[0].table!.rows.map(
      (row) => `${row[1]} ${row[5]}`,
    )
  expect(rowsAt('full')).toEqual(['1.5e+0 MISSED', '2.5e+0 MISSED'])
  expect(rowsAt('quick', { detectorFaults: 0 })[0]).toBe('1.0e-9 too short to tell')
})

it('bounds a handful of units only by their count', () => {
  expect(extrapolateUnits(new Map([['wear', [0.1, 0.2]]]), 2).high).toBeCloseTo(1.5, 1)
})

const partOf = (name: string) => ({ train: 't', name })

it('keeps one peak of each sensor check for each part', () => {
  const sensors = new SensorPeaks()
  const [first, second] = [sensors.addTrain(), sensors.addTrain()]
  for (const nearness of [0.2, 0.4, Number.NaN]) first(partOf('front'), 'stuck', nearness)
  second(partOf('front'), 'drifting', 0.1)
  second(partOf('rear'), 'drifting', 0.3)
  expect(Object.fromEntries(sensors.peaks())).toEqual({ stuck: [0.4, 0], drifting: [0, 0.1, 0.3] })
})

it.each([{ count: 2 }, { micros: 20 }])('gives an alarm the weakest strike of its best run, with %o', (forgetAfter) => {
  const nearestOf = (series: number[]) => {
    const sensors = new SensorPeaks()
    const note = sensors.addTrain()
    for (const [index, nearness] of series.entries()) {
      const debounce = { channel: 'bc', timeMicros: 10 * index, failAfter: { count: 3 }, forgetAfter }
      note(partOf('front'), 'drifting', nearness, debounce)
    }
    return sensors.peaks().get('drifting')
  }
  expect(nearestOf([0.9, 0.1, 0.7, 0.8, 0.2])).toEqual([0.7])
  expect(nearestOf([0.9, 0.1, 0.2, 0.7, 0.8])).toEqual([0.2])
})

it.each([
  ['suspension', 'saturated'],
  ['traction', 'drifting'],
] as const)('hears the sensor checks of %s', async (topology, check) => {
  const job = { bundle: await defaultBundle(topology), seed: 5, effort: 'quick', progress: noProgress } as const
  const { sensorChecks } = await (await loadWorkbench(topology)).falseFaults(job)
  const { nearest } = sensorChecks.hazards.find(({ hazard }) => hazard === check)!
  expect(nearest).toBeGreaterThan(0)
  expect(nearest).toBeLessThan(1)
})

it("adds up each topology's higher row and the sensor checks", () => {
  const rate = (high: number) => ({ perTrainDay: high / 10, low: 0, high, hazards: [] })
  const run = { method: '', simulatedTrainDays: 1, detectorFaults: 0, sensorFaults: 0, sensorChecks: rate(3e-4) }
  const { sections } = reportBudget(
    new Map([
      ['brake', { ...rate(1e-4), ...run }],
      ['traction', { ...rate(1e-5), ...run, lesserEquipped: { name: 'currents alone', ...rate(2e-4) } }],
    ]),
    'full',
  )
  expect(sections[0].table!.rows.map(([name, , , high, , verdict]) => [name, high, verdict])).toEqual([
    ['brake', '1.0e-4', 'met'],
    ['traction', '1.0e-5', 'met'],
    ['traction, currents alone', '2.0e-4', 'met'],
    ['sensor checks', '6.0e-4', 'not shown'],
    ['in all', '9.0e-4', 'met'],
  ])
})
