import { describe, expect, it } from 'vitest'
import * as tapper from '../../index.ts'
import { accumulate } from '../../operators/kit/cusum.ts'
import { sealBundle } from '../../schemas/bundle.ts'
import type { StateRecord } from '../../schemas/state.ts'
import { at, frameAt, gaugeInput } from '../support/gauge.ts'

const explanation = { severity: 'plan', sinceMicros: at(0), summary: 'High.', advice: 'Look.' } as const

/** A level of 1 takes 100 s to open a fault, and 10 s of healthy evidence close it. */
function summing(model: string | undefined) {
  const trainedOn = { source: 'recorded', description: '' } as const
  const manifest = { topology: 'gauge', method: 'default', trainedOn, validConditions: {}, rebuild: '' } as const
  const sums = accumulate<tapper.Frame, 'wear'>('sums', {
    thresholds: { wear: 100 },
    observe: ({ start, channels }) => ({
      wear: { timeMicros: start, logLikelihoodRatio: channels[0].samples[0], size: 1 },
    }),
  })
  return tapper.defineTopology({
    name: 'gauge',
    bundle: model ? sealBundle({ ...manifest, openAt: {} }, new Map([['model', Buffer.from(model)]])) : undefined,
    input: gaugeInput,
    detect: (frames) =>
      frames.pipe(sums).pipe(
        tapper.mapStep('assess', ({ value, tallies: { wear } }, context) =>
          context.emit({
            timeMicros: value.start,
            coveredMicros: value.durationMicros,
            indicators: { strength: wear.strength },
            findings: [{ condition: 'wear', component: null, strength: wear.strength, explanation }],
          }),
        ),
      ),
    faults: { clearAfterMicros: 10e6 },
    healthEveryMicros: 1,
  })
}

/** Runs each stage on the state that the one before it stored, and gives the last one's output. */
async function run(...stages: [model: string | undefined, seconds: number, level: number][]) {
  const stored = new Map<string, StateRecord>()
  let clock = 0
  let output!: tapper.Output
  for (const [model, seconds, level] of stages) {
    const driver = new tapper.EmbeddedDriver(summing(model), { state: [...stored.values()] })
    output = await driver.run(Array.from({ length: seconds }, () => frameAt(clock++, [level])))
    for (const { address, record } of driver.task.checkpoint()) {
      const key = [address.step, address.train, address.key, address.lane].join()
      if (record) stored.set(key, record)
      else stored.delete(key)
    }
  }
  return { ...output, strength: output.health[0].indicators.strength }
}

describe('evidence', () => {
  it('is kept under the same bundle, and dropped under another', async () => {
    expect((await run(['a', 40, 1], ['a', 1, 1])).strength).toBeCloseTo(0.41)
    expect((await run(['a', 40, 1], ['b', 1, 1])).strength).toBeCloseTo(0.01)
  })

  it('that names no bundle is accepted once, even by a part that sends nothing', async () => {
    expect((await run([undefined, 40, 1], ['a', 1, 1])).strength).toBeCloseTo(0.41)
    expect((await run([undefined, 40, 1], ['a', 0, 1], ['b', 1, 1])).strength).toBeCloseTo(0.01)
  })
})

describe('an open fault under another bundle', () => {
  it('stays open while its evidence is gathered again', async () => {
    const { faults, health } = await run(['a', 120, 1], ['b', 120, 1])
    expect([faults, new Set(health.map(({ status }) => status))]).toEqual([[], new Set(['faulty'])])
  })

  it('closes if the new evidence does not rise', async () => {
    const { faults, health } = await run(['a', 120, 1], ['b', 30, -1])
    expect(faults).toMatchObject([{ state: 'closed' }])
    expect(health.at(-1)!.status).toBe('healthy')
  })
})
