import { expect, it } from 'vitest'
import { mean } from '../../../algorithms/statistics.ts'
import * as tapper from '../../../index.ts'
import type { FeedEntry } from '../../../runtime/embedded.ts'
import { eventAt, frameAt, gaugeInput, secondsOf } from '../../support/gauge.ts'

const { avro } = tapper
const levelOf = (frame: tapper.Frame) => frame.channels[0].samples[0]

/** Learns the mean of four levels, and publishes it as `normal`. */
const topology = tapper.defineTopology({
  name: 'gauge',
  input: gaugeInput,
  limits: { high: { channel: '*.level', above: 50, for: '2s' } },
  detect: (frames) =>
    frames.pipe(
      tapper.learnThenFreeze<tapper.Frame, tapper.Assessment, number[], number>('baseline', {
        samples: { schema: avro.array(avro.double), initial: () => [] },
        model: avro.double,
        gather: (levels, frame) => [...levels, levelOf(frame)],
        isComplete: (levels) => levels.length === 4,
        learn: mean,
        whileLearning: (_, { start }, context) => context.unknown(start, 'Learning.'),
        compare: (normal, { start }, context) =>
          context.emit({
            timeMicros: start,
            coveredMicros: 1e6,
            indicators: { normal },
            findings: [{ condition: 'wear', component: null, strength: 0 }],
          }),
      }),
    ),
  faults: { clearAfterMicros: 10e6 },
  healthEveryMicros: 1,
})

const levels = (from: number, values: number[]) => values.map((value, index) => frameAt(from + index, [value]))
async function normalsOf(...feed: FeedEntry[]) {
  const { health } = await tapper.runEmbedded(topology, feed)
  const judged = health.filter(({ indicators }) => 'normal' in indicators)
  return judged.map(({ time, indicators }) => [secondsOf(time), indicators.normal])
}

it('learns once, across a restart, and then keeps its model whatever comes', async () => {
  const normals = await normalsOf(...levels(0, [1, 2]), tapper.RESTART, ...levels(2, [3, 4, 20, 30, 40]))
  expect(normals).toEqual([4, 5, 6].map((seconds) => [seconds, 2.5]))
})

it('learns again after a replacement', async () => {
  const replaced = eventAt(5, { kind: 'part-replaced' })
  const normals = await normalsOf(...levels(0, [1, 2, 3, 4, 5]), replaced, ...levels(5, [11, 12, 13, 14, 15]))
  expect(normals.at(-1)).toEqual([9, 12.5])
})

it('learns neither readings past a limit, nor what led up to them, nor the way back', async () => {
  const cooling = [49, 45, 40, 35, 30, 25, 20, 15, 10, 5]
  const normals = await normalsOf(...levels(0, [30, 40, 60, 61, 62, 63, 64, 65, 66, ...cooling, 1, 2, 3, 4, 5]))
  expect(normals).toEqual([[23, 2.5]])
})

it('learns nothing from a backlog', async () => {
  const normals = await normalsOf(...levels(100, [1, 2]), ...levels(0, [30, 31, 32]), ...levels(102, [3, 4, 5]))
  expect(normals).toEqual([[104, 2.5]])
})

it('passes the checks that every step must', () => tapper.checkSteps(topology, levels(0, [1, 2, 3, 4, 5, 6, 7])))
