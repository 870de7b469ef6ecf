import { offsetCommitV8 } from '@platformatic/kafka'
import { pino } from 'pino'
import { expect, it } from 'vitest'
import { MergedInput } from '../../../runtime/kafka/merged-input.ts'
import type { MergingPipeline } from '../../../runtime/kafka/merging-session.ts'
import { MergingWorker } from '../../../runtime/kafka/merging-worker.ts'
import { DEFAULT_TIMING, type Loss } from '../../../runtime/kafka/pipeline.ts'
import type { Fetched } from '../../../kafka/reader.ts'
import { startRig } from '../../support/kafka-rig.ts'
import { describeWithKafka } from '../../support/kafka.ts'

it('commits the epoch of the last record that was sent, also while it reads the earlier ones again', () => {
  const input = new MergedInput<object>([{ offset: 2, epoch: 7, note: 'v1 done=3+2' }], 1000)
  const epochs = [
    { epoch: 6, endOffset: 3 },
    { epoch: 7, endOffset: 4 },
  ]
  input.take({ partition: 0, records: [], nextOffset: 2, endOffset: 9, epochs } as unknown as Fetched, [])
  expect(input.release(() => new Set())).toEqual([{ offset: 2, epoch: 7, note: 'v1 done=3+2' }])
})

describeWithKafka('a log that was cut among the records which were sent ahead of a held one', () => {
  it('stops the worker, and the records that take their offsets are not passed over', async () => {
    const rig = await startRig({ partitionCount: 1 })
    const [topic, group, output] = [rig.names.frames('gauge'), rig.names.group('bridge'), rig.names.health]
    const send = (values: string) =>
      rig.sendRaw(
        topic,
        values.split('').map((value) => Buffer.from(value)),
      )
    // Offset 2 was held, and 3 to 6 were sent. The log now ends at 5.
    await send('abcde')
    const sent = { partitionIndex: 0, committedOffset: 2n, committedLeaderEpoch: 0, committedMetadata: 'v1 done=1+4' }
    await rig.cluster.atCoordinator({ kind: 'group', id: group }, 'commit', (to) =>
      offsetCommitV8.api.async(to, group, -1, '', null, [{ name: topic, partitions: [sent] }]),
    )
    const recordOf = (value: Buffer) => ({ topic: output, partition: 0, key: null, value })
    const pipeline: MergingPipeline<Buffer> = {
      name: 'copy',
      group,
      inputTopic: topic,
      start: 'start',
      waitMs: 0,
      recordLoss: () => recordOf(Buffer.from('!')),
      read: async (records) => records.map(({ bytes }) => Buffer.from(bytes!)),
      release: (due) => ({ outputs: due.map(recordOf), taken: new Set() }),
    }
    const run = (...acceptedLosses: Loss[]) => {
      const settings = {
        ...DEFAULT_TIMING,
        cluster: rig.settings.cluster,
        log: pino({ enabled: false }),
        observers: [],
      }
      return new MergingWorker(pipeline, { ...settings, until: 'idle', acceptedLosses }).run(
        new AbortController().signal,
      )
    }
    await expect(run()).rejects.toThrow(/lost offsets 5 to 6 .* --accept-loss input/)
    await run('input')
    await send('xyz')
    await run()
    expect((await rig.rawRecords(output)).map(({ bytes }) => String(bytes)).join('')).toBe('!cxyz')
  })
})
