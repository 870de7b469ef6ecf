import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import * as fc from 'fast-check'
import { expect, it } from 'vitest'
import { Chain } from '../../operators/chain.ts'
import { keyedStep } from '../../operators/step.ts'
import type { Priority } from '../../runtime/idle-compression.ts'
import { Task } from '../../runtime/task.ts'
import * as avro from '../../schemas/avro.ts'
import type { Frame } from '../../schemas/frame.ts'
import type { Input } from '../../schemas/input.ts'
import { stateSchema } from '../../schemas/state.ts'
import { decodeSingleObject, encodeMessage } from '../../schemas/wire.ts'
import { frameAt } from '../support/gauge.ts'

const schema = avro.record('Tally', { count: avro.int, latest: avro.float32Array })

/** Counts each part's frames. */
function tally(sampleCount = 40) {
  const step = keyedStep<Frame, number, avro.Infer<typeof schema>>({
    name: 'tally',
    scope: 'part',
    lanes: 'separate',
    state: { schema, version: 1, initial: () => ({ count: 0, latest: new Float32Array(sampleCount) }) },
    onData(state, _frame, context) {
      state.latest[state.count++ % 40] = state.count / 3
      context.emit(state.count)
    },
  })
  return new Task(Chain.ofFrames().pipe(step))
}

const inputOf = (part: string): Input => ({
  kind: 'frame',
  frame: frameAt(0, [0], { part }),
  origin: { source: '', position: 0, receivedMicros: 0 },
})

setFlagsFromString('--expose-gc')
const collectGarbage = runInNewContext('gc') as () => void
const STATE_BYTES = 8 << 20

function heldBytes() {
  // Buffers that one collection finds dead are freed by the start of the next.
  collectGarbage()
  collectGarbage()
  const { heapUsed, arrayBuffers } = process.memoryUsage()
  return heapUsed + arrayBuffers
}

/** After each batch, the task's memory in units of one uncompressed state. */
async function memoryAfter(batches: [seconds: number, part: string, priority?: Priority][]) {
  // The first encoding of so large a state leaves a buffer behind, which later ones reuse.
  await tally(STATE_BYTES / 4).processAndCompress([inputOf('a')], 0)
  const task = tally(STATE_BYTES / 4)
  const before = heldBytes()
  const held = []
  for (const [seconds, part, priority] of batches) {
    await task.processAndCompress([inputOf(part)], seconds, priority)
    held.push(Math.round(Math.abs(heldBytes() - before) / STATE_BYTES))
  }
  return held
}

it('frees the memory of state that is used less often than every 30 seconds', async () => {
  const batches = [0, 1, 2, 62, 122, 123].map((seconds): [number, string] => [seconds, 'a'])
  expect(await memoryAfter([...batches, [200, 'b']])).toEqual([0, 1, 1, 0, 0, 1, 0])
})

it('keeps that memory while speed has priority, and frees it afterwards', async () => {
  const held = await memoryAfter([
    [0, 'a', 'speed'],
    [100, 'b', 'speed'],
    [200, 'a', 'speed'],
    [300, 'b', 'memory'],
  ])
  expect(held).toEqual([1, 2, 2, 0])
})

it.each([-1e18, 1e21])('stores state that was reached at the absurd time %d', async (receivedMicros) => {
  const task = tally()
  await task.process([{ ...inputOf('a'), origin: { source: '', position: 0, receivedMicros } }])
  const { record } = task.checkpoint().find(({ address }) => address.step === 'tally')!
  expect(decodeSingleObject(stateSchema, encodeMessage(stateSchema, record!))).toEqual(record)
})

it('gives the same results and checkpoints, whenever state is compressed', async () => {
  const batch = fc.record({ parts: fc.array(fc.constantFrom('a', 'b', 'c')), gap: fc.nat(70), isSaved: fc.boolean() })
  const property = fc.asyncProperty(fc.array(batch, { maxLength: 30 }), async (batches) => {
    const [plain, compressing] = [tally(), tally()]
    let seconds = 0
    for (const { parts, gap, isSaved } of batches) {
      const inputs = parts.map(inputOf)
      const outputs = [await plain.process(inputs), await compressing.processAndCompress(inputs, (seconds += gap))]
      const [expected, actual] = outputs.map(({ results }) => results.map(({ value }) => value))
      expect(actual).toEqual(expected)
      if (isSaved) expect(compressing.checkpoint()).toEqual(plain.checkpoint())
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
