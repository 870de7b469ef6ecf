import * as fc from 'fast-check'
import { pino } from 'pino'
import { afterEach, beforeEach, expect, it, vi } from 'vitest'
import { LogRecord } from '../../../kafka/log-record.ts'
import { MAX_TRAINS_PER_TASK } from '../../../operators/admission/roster.ts'
import { InputDecoder } from '../../../runtime/kafka/input-decoder.ts'
import { OwnedPartition } from '../../../runtime/kafka/owned-partition.ts'
import { type Route, topologyPipeline } from '../../../runtime/kafka/topology-pipeline.ts'
import { frameSchema } from '../../../schemas/frame.ts'
import { confluentHeader, encodeMessage } from '../../../schemas/wire.ts'
import { around, at, frameAt, gauge } from '../../support/gauge.ts'

beforeEach(() => void vi.useFakeTimers({ toFake: ['performance'] }))
afterEach(() => void vi.useRealTimers())

interface Sent {
  train: string
  key?: string
  second?: number
  level?: number
  receivedSecond?: number
  header?: Buffer
}

function recordOf(
  { train, key = train, second = 0, level = 0, receivedSecond = 3600, header }: Sent,
  position: number,
) {
  const value = encodeMessage(frameSchema, frameAt(second, around(level, 10), { train }), header)
  const keyLength = Buffer.byteLength(key)
  const batch = Buffer.concat([Buffer.from(key), value])
  return new LogRecord('t/0', position, at(receivedSecond), batch, 0, keyLength, keyLength, value.length)
}

/** A partition that has had its first record, and so its first round of housekeeping. */
async function partition(
  { partitionCount = 2, ...route }: Partial<Route> & { partitionCount?: number } = {},
  publishedOffset = 0,
) {
  const asIs = (record: never) => record
  const pipeline = topologyPipeline(
    gauge(),
    { group: 'g', inputTopic: 't', stateTopic: 's', ...route },
    {
      decoder: new InputDecoder(undefined),
      writers: { health: asIs, faults: asIs, rejected: asIs } as never,
      log: pino({ enabled: false }),
    },
  )
  const owned = new OwnedPartition(pipeline, 0, {
    logic: pipeline.open(0, new Map(), { partitionCount }),
    checkpoint: { inputOffset: 0, eventOffset: 0, inputTopicId: '', eventsTopicId: null, partitionCount: 2 },
    committed: { offset: publishedOffset, note: '' },
  })
  await owned.process({ records: [recordOf({ train: 'first' }, 0)], inputOffset: 1, eventOffset: 0 })
  return owned
}

const sliceOf = (sent: Sent[]) => ({
  records: sent.map((own, index) => recordOf(own, index + 1)),
  inputOffset: sent.length + 1,
  eventOffset: 0,
})

function committedBy(owned: OwnedPartition) {
  const { outputs, state, input } = owned.takeWork('writer', 0)!
  const streams = Object.groupBy(outputs as any[], (own) => `${own.train} ${own.code ?? own.state ?? 'health'}`)
  return { streams, state: new Map(state.map(({ key, value }) => [String(key), value])), input }
}

it("gives each train the output and state of the log's own order", async () => {
  const train = fc.constantFrom('A', 'B', 'Zürich', 'AB')
  const sent = fc.record({
    train,
    key: fc.oneof({ arbitrary: fc.constant(undefined), weight: 5 }, train),
    second: fc.nat(30).map((tens) => 10 * tens),
    level: fc.constantFrom(0, 0, 2, 999),
  })
  const log = fc.array(sent, { minLength: 10, maxLength: 80, size: 'max' })
  const property = fc.asyncProperty(log, fc.integer({ min: 1, max: 9 }), async (own, pieceRecords) => {
    const [plain, regrouped] = [await partition(), await partition()]
    await plain.process(sliceOf(own))
    expect(await regrouped.processRegrouped(sliceOf(own), pieceRecords, async () => {})).toBe(true)
    const [expected, actual] = [committedBy(plain), committedBy(regrouped)]
    // Records under a wrong key name no train, and are in the order of that key.
    for (const { streams } of [expected, actual]) streams['null wrong-key']?.sort((a, b) => a.position - b.position)
    expect(actual).toEqual(expected)
  })
  await fc.assert(property, { seed: 1, numRuns: 40 })
})

const usual = ['A', 'B', 'A', 'B'].map((train, index) => ({ train, second: 10 * index }))
const flood = Array.from({ length: MAX_TRAINS_PER_TASK / 2 }, (_, index) => ({ train: `T${index}` }))
const selection = { prepare: async () => {}, select: (inputs: never) => inputs, save: () => Buffer.alloc(0) }

it.each([
  ['a round of housekeeping falls among them', [...usual, { train: 'A', receivedSecond: 4200 }], {}, 0],
  ['the registry might have to be asked', [...usual, { train: 'A', header: confluentHeader(7) }], {}, 0],
  ['a step might run out of keys', flood, {}, 0],
  ['keys need not be trains', usual, { partitionCount: 1 }, 0],
  ['a replay selects from them', usual, { openSelection: () => selection }, 0],
  ['some of their output has been published', usual, {}, 3],
])('leaves records untouched where %s', async (_, sent, route, publishedOffset) => {
  const owned = await partition(route, publishedOffset)
  expect(await owned.processRegrouped(sliceOf(sent), 2, async () => {})).toBe(false)
  expect(owned.inputOffset).toBe(1)
})

it('takes many records together only once it has found them quick', async () => {
  const owned = await partition()
  const many = Array.from({ length: 3000 }, (_, index) => ({ train: 'A', second: index }))
  expect(await owned.processRegrouped(sliceOf(many), 512, async () => {})).toBe(false)
  await owned.process(sliceOf(many.slice(0, 2000)))
  expect(await owned.processRegrouped({ ...sliceOf(many), inputOffset: 5001 }, 512, async () => {})).toBe(true)
})
