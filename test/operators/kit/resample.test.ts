import * as fc from 'fast-check'
import { expect, it } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import { admit } from '../../../operators/admission/admit.ts'
import { resample } from '../../../operators/kit/resample.ts'
import { cutWindows } from '../../../operators/kit/window.ts'
import { checkSteps } from '../../../runtime/checks.ts'
import { EmbeddedDriver, resultsOf } from '../../../runtime/embedded.ts'
import type { Frame } from '../../../schemas/frame.ts'
import { recut } from '../../support/recut.ts'
import { describeWithReference, readOracle } from '../../support/reference.ts'

const START = Date.UTC(2026, 0, 1) * 1000
const channels = ['x', 'speed'].map((name) => ({ name, unit: '1', presence: 'required' as const }))
const resampled = admit({ channels }).pipe(resample({ name: 'resample', rateHz: 250, signal: 'x', companion: 'speed' }))
const windowed = resampled.pipe(cutWindows({ name: 'window', rateHz: 250, samples: 250 }))

function frameOf(samples: ArrayLike<number>, startMicros: number, rateHz: number, speed = [1]): Frame {
  return {
    train: 'T',
    part: 'p',
    start: START + Math.round(startMicros),
    durationMicros: Math.round((1e6 * samples.length) / rateHz),
    channels: [
      { name: 'x', unit: '1', samples: Float32Array.from(samples) },
      { name: 'speed', unit: '1', samples: Float32Array.from(speed) },
    ],
  }
}

const tone = (hz: number) => (seconds: number) => Math.sin(2 * Math.PI * hz * seconds)

function seconds(count: number, rateHz: number, signal: (seconds: number) => number, offsetMicros = 0) {
  return Array.from({ length: count }, (_, second) => {
    const samples = Array.from({ length: rateHz }, (_, n) => signal(offsetMicros / 1e6 + second + n / rateHz))
    return frameOf(samples, offsetMicros + 1e6 * second, rateHz)
  })
}

const windowsOf = async (frames: Frame[]) =>
  (await Array.fromAsync(resultsOf(windowed, frames))).flat().map(({ value }) => value)

const worstError = (windows: Awaited<ReturnType<typeof windowsOf>>, expected: (seconds: number) => number) =>
  Math.max(
    ...windows.map(({ endMicros, signal }) =>
      Math.max(...signal.map((value, n) => Math.abs(value - expected((endMicros - START) / 1e6 - 1 + n / 250)))),
    ),
  )

describeWithReference('streaming resampling', 'oracles/filters.json', () => {
  it('matches scipy', async () => {
    for (const { fromHz, input, output } of readOracle('filters').resample.cases) {
      const frames = recut([frameOf(input.slice(0, 1000 + (fromHz % 1000)), 0, fromHz)], new Random(1), 2000)
      const actual = (await Array.fromAsync(resultsOf(resampled, frames)))
        .flat()
        .flatMap(({ value }) => [...value.signal])
      expect(actual.length).toBeGreaterThan(output.length - 13)
      expect(actual).toEqual(output.slice(0, actual.length).map((value: number) => expect.closeTo(value, 3)))
    }
  })
})

it('puts any rate, offset and cut onto the grid, and removes what would alias', async () => {
  const rates = fc.constantFrom(250, 256, 333, 500, 1024, 2000, 5120)
  const property = fc.asyncProperty(
    rates,
    fc.nat(999_999),
    fc.integer({ min: 7, max: 900 }),
    async (rateHz, offset, most) => {
      const signal = (time: number) => tone(21)(time) + (rateHz >= 500 ? tone(229)(time) : 0)
      const windows = await windowsOf(recut(seconds(5, rateHz, signal, offset), new Random(most), most))
      expect(windows.length).toBeGreaterThanOrEqual(3)
      expect(worstError(windows.slice(1), tone(21))).toBeLessThan(0.01)
    },
  )
  await fc.assert(property, { seed: 1, numRuns: 30 })
})

it('keeps the signal straight under jittered stamps, and follows a drifting clock without a gap', async () => {
  const random = new Random(1)
  const jittered = seconds(40, 1000, tone(5)).map((frame) => ({ ...frame, start: frame.start + random.integer(400) }))
  expect(worstError((await windowsOf(jittered)).slice(1), tone(5))).toBeLessThan(0.02)
  const drifting = seconds(600, 250, tone(5)).map((frame, second) => ({ ...frame, start: frame.start + 500 * second }))
  expect(await windowsOf(drifting)).toHaveLength(600)
})

it('bridges three missing samples, and lets no window span four or a gap', async () => {
  const frames = seconds(12, 250, tone(5)).toSpliced(8, 1)
  frames[2].channels[0].samples.fill(Number.NaN, 100, 103)
  frames[5].channels[0].samples.fill(Number.NaN, 100, 104)
  const ends = (await windowsOf(frames)).map(({ endMicros }) => (endMicros - START) / 1e6)
  expect(ends).toEqual([1, 2, 3, 4, 5, 7, 8, 10, 11, 12])
  await checkSteps(windowed, frames)
})

it('fits a line to the slow channel', async () => {
  const ramp = Array.from({ length: 100 }, (_, index) => 200 + index / 10)
  const [window] = await windowsOf([frameOf(new Float32Array(1000), 0, 500, ramp)])
  expect(window.companion).toEqual({ mean: expect.closeTo(202.45, 3), change: expect.closeTo(5, 1) })
})

it.each([0, 1000, 3000])(
  'fits the same line to one reading a frame as to one a sample, %i µs off the grid',
  async (offset) => {
    const cut = (readings: number) =>
      Array.from({ length: 15 }, (_, index) =>
        frameOf(
          new Float32Array(70),
          280_000 * index + offset,
          250,
          Array.from({ length: readings }, () => 200 + index / 3),
        ),
      )
    const windows = await windowsOf(cut(1))
    expect(windows.length).toBeGreaterThan(2)
    expect(windows).toEqual(await windowsOf(cut(70)))
  },
)

it('closes a window with its last frame while on the grid, and leaves the grid without a seam', async () => {
  const frames = seconds(6, 250, tone(5))
  expect(await windowsOf(frames.slice(0, 3))).toHaveLength(3)
  const windows = await windowsOf(
    frames.map((frame, second) => ({ ...frame, start: frame.start + (second < 3 ? 0 : 300) })),
  )
  expect(windows).toHaveLength(5)
  expect(worstError(windows, tone(5))).toBeLessThan(0.01)
})

it('stores only the filled part of a window', async () => {
  const driver = new EmbeddedDriver(windowed)
  await driver.run([frameOf(new Float32Array(50), 0, 250)])
  expect(driver.state().find(({ step }) => step === 'window')!.payload.length).toBeLessThan(4 * 50 + 32)
})
