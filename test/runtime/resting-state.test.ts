import * as fc from 'fast-check'
import { expect, it } from 'vitest'
import { Chain } from '../../operators/chain.ts'
import { keyedStep } from '../../operators/step.ts'
import { Task } from '../../runtime/task.ts'
import * as avro from '../../schemas/avro.ts'
import type { Frame } from '../../schemas/frame.ts'
import type { Input } from '../../schemas/input.ts'
import { stateSchema } from '../../schemas/state.ts'
import { decodeSingleObject, encodeMessage } from '../../schemas/wire.ts'
import { frameAt } from '../support/gauge.ts'

const schema = avro.record('Tally', { count: avro.int, latest: avro.float32Array })

/** Counts each part's frames, and says whether its state is the very object that it had the time before. */
function tally() {
  const seen = new WeakSet<object>()
  const step = keyedStep<Frame, { count: number; wasAwake: boolean }, avro.Infer<typeof schema>>({
    name: 'tally',
    scope: 'part',
    lanes: 'separate',
    state: { schema, version: 1, initial: () => ({ count: 0, latest: new Float32Array(40) }) },
    onData(state, _frame, context) {
      state.latest[state.count++ % 40] = state.count / 3
      context.emit({ count: state.count, wasAwake: seen.has(state) })
      seen.add(state)
    },
  })
  return new Task(Chain.ofFrames().pipe(step))
}

const inputOf = (part: string): Input => ({
  kind: 'frame',
  frame: frameAt(0, [0], { part }),
  origin: { source: '', position: 0, receivedMicros: 0 },
})

it('keeps state encoded unless it was opened within the last 30 seconds', async () => {
  const task = tally()
  const awake = []
  for (const [seconds, part] of [
    [0, 'a'],
    [1, 'a'],
    [2, 'a'],
    [62, 'a'],
    [122, 'a'],
    [123, 'a'],
    [200, 'b'],
    [201, 'a'],
  ] as const) {
    const { results } = await task.processThriftily([inputOf(part)], seconds)
    awake.push((results[0].value as { wasAwake: boolean }).wasAwake)
  }
  expect(awake).toEqual([false, false, true, true, false, false, false, false])
})

it('leaves state awake while time is scarce, and rests it afterwards', async () => {
  const task = tally()
  const awake = []
  for (const [seconds, part, scarce] of [
    [0, 'a', 'time'],
    [100, 'b', 'time'],
    [200, 'a', 'time'],
    [300, 'b', 'memory'],
    [301, 'a', 'memory'],
  ] as const) {
    const { results } = await task.processThriftily([inputOf(part)], seconds, scarce)
    awake.push((results[0].value as { wasAwake: boolean }).wasAwake)
  }
  expect(awake).toEqual([false, false, true, true, false])
})

it.each([-1e18, 1e21])('stores state that was reached at the absurd time %d', async (receivedMicros) => {
  const task = tally()
  await task.process([{ ...inputOf('a'), origin: { source: '', position: 0, receivedMicros } }])
  const { record } = task.checkpoint().find(({ address }) => address.step === 'tally')!
  expect(decodeSingleObject(stateSchema, encodeMessage(stateSchema, record!))).toEqual(record)
})

it('gives the same results and checkpoints, whenever state rests', async () => {
  const batch = fc.record({ parts: fc.array(fc.constantFrom('a', 'b', 'c')), gap: fc.nat(70), isSaved: fc.boolean() })
  const property = fc.asyncProperty(fc.array(batch, { maxLength: 30 }), async (batches) => {
    const [plain, thrifty] = [tally(), tally()]
    let seconds = 0
    for (const { parts, gap, isSaved } of batches) {
      const inputs = parts.map(inputOf)
      const outputs = [await plain.process(inputs), await thrifty.processThriftily(inputs, (seconds += gap))]
      const [expected, actual] = outputs.map(({ results }) =>
        results.map(({ value }) => (value as { count: number }).count),
      )
      expect(actual).toEqual(expected)
      if (isSaved) expect(thrifty.checkpoint()).toEqual(plain.checkpoint())
    }
  })
  await fc.assert(property, { seed: 1, numRuns: 40 })
})

it('stops at damaged state, and does not start it afresh', async () => {
  const first = tally()
  await first.process([inputOf('a')])
  const second = tally()
  second.restore(first.checkpoint().map(({ record }) => ({ ...record!, payload: record!.payload.subarray(0, 9) })))
  await expect(second.process([inputOf('a')])).rejects.toThrow(/"tally" is damaged for train/)
})
