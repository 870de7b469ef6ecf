import { afterEach, beforeEach, expect, it, vi } from 'vitest'
import { LogRecord } from '../../../kafka/log-record.ts'
import { OwnedPartition } from '../../../runtime/kafka/owned-partition.ts'
import type { Pipeline } from '../../../runtime/kafka/pipeline.ts'

beforeEach(() => void vi.useFakeTimers())
afterEach(() => void vi.useRealTimers())

/** The seconds at which checkpoints fall, with 10 kB of state and an interval of 10 s. */
async function checkpointSeconds(inputBytesPerSecond: number, urgentAt?: number, endOffset?: number) {
  const checkpoint = { inputOffset: 0, eventOffset: 0, inputTopicId: '', eventsTopicId: null, partitionCount: 1 }
  const owned = new OwnedPartition({ inputTopic: 'in', stateTopic: 'state' } as Pipeline, 0, {
    checkpoint,
    committed: undefined,
    logic: {
      async process([{ position }]) {
        if (endOffset) vi.advanceTimersByTime(100)
        return { outputs: [], checkpoint: position === urgentAt ? 'now' : 'later' }
      },
      checkpoint() {
        if (endOffset) vi.advanceTimersByTime(200)
        return [{ key: 'k', value: Buffer.alloc(9800) }]
      },
    },
  })
  owned.endOffset = endOffset
  const seconds = []
  for (let second = 0; second < 130; second++) {
    const record = LogRecord.of(
      { source: 'in/0', position: second, receivedMicros: 0 },
      Buffer.alloc(inputBytesPerSecond),
    )
    await owned.process({ records: [record], inputOffset: second + 1, eventOffset: 0 })
    const work = owned.takeWork('writer', 10_000)!
    owned.markCommitted(work)
    if (work.state.length > 0) seconds.push(second)
    vi.advanceTimersByTime(1000)
  }
  return seconds
}

it('checkpoints at its interval where the input outweighs the state', async () => {
  expect((await checkpointSeconds(100_000)).slice(0, 3)).toEqual([0, 11, 22])
})

it("waits for five times the state's size in input, but for two minutes at most", async () => {
  expect(await checkpointSeconds(1000)).toEqual([0, 50, 100])
  expect(await checkpointSeconds(1)).toEqual([0, 121])
})

it('waits for twenty times its own time in work, but only when it is far behind', async () => {
  expect(await checkpointSeconds(100_000, undefined, 1e6)).toEqual([0, 40, 80, 120])
  expect((await checkpointSeconds(100_000, undefined, 1000)).slice(0, 3)).toEqual([0, 11, 22])
})

it('does not wait with one that must go with its output', async () => {
  expect(await checkpointSeconds(1, 30)).toEqual([0, 30])
})

it.each([
  { cut: 3, published: 5, committed: 3 },
  { cut: 8, published: 5, committed: 5 },
])(
  'has published $committed frames after a cut at $cut, though more had been fetched',
  ({ cut, published, committed }) => {
    const checkpoint = { inputOffset: 2, eventOffset: 0, inputTopicId: '', eventsTopicId: null, partitionCount: 1 }
    const pipeline = { inputTopic: 'in', recordLoss: () => ({}) } as unknown as Pipeline
    const logic = { process: async () => ({ outputs: [], checkpoint: 'later' as const }), checkpoint: () => [] }
    const owned = new OwnedPartition(pipeline, 0, { checkpoint, committed: { offset: published, note: '' }, logic })
    owned.truncateInput(cut, 'lost')
    expect(owned.takeWork('writer', 0)).toMatchObject({ input: { offset: committed }, outputs: { length: 1 } })
  },
)
