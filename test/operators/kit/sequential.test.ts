import { describe, expect, it } from 'vitest'
import { admit } from '../../../operators/admission/admit.ts'
import type { Chain } from '../../../operators/chain.ts'
import { accumulate } from '../../../operators/kit/cusum.ts'
import { kalmanInnovation } from '../../../operators/kit/kalman.ts'
import { sequentialTests } from '../../../operators/kit/sprt.ts'
import { checkSteps } from '../../../runtime/checks.ts'
import { resultsOf } from '../../../runtime/embedded.ts'
import { type Frame, samplesOf } from '../../../schemas/frame.ts'
import { at, frameAt } from '../../support/gauge.ts'

const LEVEL = 'A1.level'
const frames = admit({ channels: [{ name: LEVEL, unit: 'kPa', presence: 'required' }] })

/** Also puts the chain through the common checks. */
async function run<Out>(chain: Chain<Out>, log: Frame[]) {
  await checkSteps(chain, log)
  const values: Out[] = []
  for await (const results of resultsOf(chain, log)) values.push(...results.map(({ value }) => value))
  return values
}

it('carries a Kalman filter across frames and missing samples, but not across a gap', async () => {
  const settings = { channel: LEVEL, into: 'innovation', processVariance: 0, measurementVariance: 1 }
  const log = [frameAt(0, [2, 4]), frameAt(2, [Number.NaN, 9]), frameAt(60, [50, 51])]
  const tracked = await run(frames.pipe(kalmanInnovation('kalman', settings)), log)
  // With no process noise the estimate is the mean so far.
  expect(tracked.flatMap((frame) => [...samplesOf(frame, 'innovation')!])).toEqual([NaN, 2, NaN, 6, NaN, 1])
})

describe('sequential tests', () => {
  const log = [frameAt(0, [1, 1]), frameAt(2, [1, Number.NaN, -1]), frameAt(60, [-1, -9])]
  const unit = Math.log(19)

  it.each([
    ['many-values', [1 / unit, 2 / unit, 1, 0, -1 / unit, -1 / unit, -1]],
    ['one-value', [1 / unit, 2 / unit, 1 / unit, 1 / unit, 0, -1 / unit, -1]],
  ] as const)('that span %s restart at a verdict and at a gap', async (spans, expected) => {
    const ratiosOf = (frame: Frame) => samplesOf(frame, LEVEL)!
    const tested = await run(
      frames.pipe(sequentialTests('sprt', { tests: ['up'], alpha: 0.05, beta: 0.05, spans, ratiosOf })),
      log,
    )
    expect(tested.flatMap(({ scaled }) => [...scaled.up])).toEqual(expected.map((value) => expect.closeTo(value, 12)))
  })
})

it('accumulates evidence between a floor and a ceiling, across gaps, with its onset and size', async () => {
  const observe = (frame: Frame) => {
    const [reading] = samplesOf(frame, LEVEL)!
    return { high: { timeMicros: frame.start, logLikelihoodRatio: reading, size: reading } }
  }
  const log = [1, -5, 1, Number.NaN, 3, 99, -4].map((reading, index) => frameAt(60 * index, [reading]))
  const tallies = (await run(frames.pipe(accumulate('cusum', { thresholds: { high: 4 }, observe })), log)).map(
    (result) => result.tallies.high,
  )
  expect(tallies.map(({ strength }) => strength)).toEqual([0.25, 0, 0.25, 0.25, 1, 3, 2])
  expect(tallies[4]).toMatchObject({ sinceMicros: at(120), size: (1 * 1 + 3 * 3) / 4 })
})
