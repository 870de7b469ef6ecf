import { setTimeout as sleep } from 'node:timers/promises'
import { pino } from 'pino'
import { expect, it, onTestFinished } from 'vitest'
import { deleteGroup } from '../../../kafka/admin.ts'
import { committedOffsets } from '../../../kafka/offsets.ts'
import { runEmbedded } from '../../../runtime/embedded.ts'
import { CHECKPOINT_KEY, eventOffsetIn } from '../../../runtime/kafka/checkpoint.ts'
import { COMMIT_STEPS } from '../../../runtime/kafka/commit.ts'
import { DEFAULT_TIMING } from '../../../runtime/kafka/pipeline.ts'
import { type Frame, frameSchema } from '../../../schemas/frame.ts'
import { encodeMessage } from '../../../schemas/wire.ts'
import { openFrames, writeEvent } from '../../../workflows/kafka/index.ts'
import { findOrphans } from '../../../workflows/kafka/orphans.ts'
import { Replay } from '../../../workflows/replay/index.ts'
import { eventAt, gauge } from '../../support/gauge.ts'
import { byTrain, fleetFrames, recordsOn, type Rig, startRig } from '../../support/kafka-rig.ts'
import { describeWithKafka, eventually } from '../../support/kafka.ts'
import { addPartitions } from '../../support/operator.ts'
import { kafkajsProducer } from '../../support/other-clients.ts'

/** Train T0 has a fault from its frame 47 to its frame 49. */
const [BEFORE, AFTER] = [fleetFrames(0, 48, 4), fleetFrames(48, 60, 4)]
const placed = (shift: number, count: number) => (frame: Frame) => (Number(frame.train.slice(1)) + shift) % count

async function acknowledgement(frames: Frame[], seconds: number) {
  const { id, train, part } = (await runEmbedded(gauge(), frames)).faults.findLast(
    (f) => f.train === 'T0' && f.state === 'open',
  )!
  return eventAt(seconds, { kind: 'fault-acknowledged', fault: id, train, part })
}

async function send(rig: Rig, event: ReturnType<typeof eventAt>) {
  await writeEvent(rig.settings, event)
  await sleep(2)
}

/** Starts two workers with a partition each. One takes these frames, and stalls as it begins to commit them. */
async function stallHolderOf(rig: Rig, frames: Frame[]) {
  const [stalled, released] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()]
  let isArmed = false
  const afterCommitStep = async (pipeline: string) => {
    if (!isArmed || pipeline !== 'gauge') return
    stalled.resolve()
    await released.promise
  }
  const holder = rig.startWorker({ observer: { afterCommitStep } })
  const waiter = rig.startWorker({ sessionTimeoutMs: 2000 })
  onTestFinished(() => released.resolve())
  await eventually(() => holder.partitions().length === 1 && waiter.partitions().length === 1)
  await rig.allCommitted()
  const [[from], [to]] = [holder.partitions(), waiter.partitions()]
  isArmed = true
  await rig.publishTo(() => from, frames)
  await stalled.promise
  return { waiter, to, release: released.resolve }
}

describeWithKafka("a train's state", () => {
  it('follows it to the partition of a new gateway, even where all of that waits in a backlog', async () => {
    const rig = await startRig({ partitionCount: 3 })
    const middle = fleetFrames(48, 49, 4)
    const event = await acknowledgement(BEFORE, 49 * 30)
    await rig.publishTo(placed(0, 3), BEFORE)
    await rig.publishTo(placed(1, 3), middle)
    await send(rig, event)
    await rig.publishTo(placed(2, 3), fleetFrames(49, 60, 4))
    await Promise.all([rig.runUntilIdle(), rig.runUntilIdle()])
    const { faults } = await rig.expectSameAsEmbedded([...BEFORE, ...middle, event, ...fleetFrames(49, 60, 4)])
    expect(faults.filter(({ id }) => id === event.fault).map(({ state }) => state)).toEqual([
      'open',
      'acknowledged',
      'closed',
    ])
    expect(await rig.read('rejected')).toEqual([])

    const read = (await Array.fromAsync(await openFrames(rig.settings, 'gauge'))).flat()
    const frames = read.flatMap((input) => (input.kind === 'frame' ? input.frame : []))
    expect(byTrain(frames).map(({ start }) => start)).toEqual(byTrain([...BEFORE, ...AFTER]).map(({ start }) => start))
  })

  it('follows it into partitions that are added while workers run, and a replay gives the same', async () => {
    const rig = await startRig({ partitionCount: 2 })
    const workers = [rig.startWorker(), rig.startWorker()]
    await rig.publishTo(placed(0, 2), BEFORE)
    await rig.allCommitted()
    await addPartitions(rig.cluster, rig.names.frames('gauge'), 5)
    const middle = fleetFrames(48, 49, 4)
    const event = await acknowledgement(BEFORE, 49 * 30)
    await rig.publishTo(placed(2, 5), middle)
    await send(rig, event)
    await rig.allCommitted()
    await Promise.all(workers.map(({ stop }) => stop()))
    expect(await findOrphans(rig.settings)).toEqual([])
    expect(workers.flatMap(({ logs }) => logs).filter(({ msg }) => /has followed/.test(msg))).toHaveLength(4)

    // Its owners may well give the state topic as many.
    await addPartitions(rig.cluster, rig.names.state('gauge'), 5)
    await rig.publishTo(placed(2, 5), fleetFrames(49, 60, 4))
    await rig.runUntilIdle()
    const expected = await rig.expectSameAsEmbedded([...BEFORE, ...middle, event, ...fleetFrames(49, 60, 4)])

    const request = {
      name: 'again',
      choices: {},
      topologies: [{ topology: gauge(), settings: '' }],
      mode: 'real',
    } as const
    await using replay = await Replay.open(rig.settings, request)
    await replay
      .supervisor({ ...DEFAULT_TIMING, acceptedLosses: [], log: pino({ enabled: false }) })
      .run(new AbortController().signal)
    const brief = (faults: typeof expected.faults) => byTrain(faults).map(({ id, state, time }) => [id, state, time])
    expect(brief(await recordsOn(replay.settings, 'faults'))).toEqual(brief(expected.faults))
  })

  it('is in exactly one place, whichever step of a move its worker fails at', async () => {
    const rig = await startRig({ partitionCount: 2 })
    await rig.publishTo(placed(0, 2), BEFORE)
    await rig.runUntilIdle()
    await rig.publishTo(placed(1, 2), AFTER)
    // Each worker completes one commit and fails in the next, so that every commit of the moves is cut short once.
    let failures = 0
    for (let isDone = false; !isDone;) {
      let commits = 0
      const afterCommitStep = (pipeline: string, step: string) => {
        if (pipeline !== 'gauge') return
        if (commits > 0 && step === COMMIT_STEPS[failures % COMMIT_STEPS.length])
          throw new Error(`Failure ${++failures}`)
        if (step === 'committed') commits++
      }
      isDone = await rig.runUntilIdle({ name: 'one', observer: { afterCommitStep } }).then(
        () => true,
        (error: Error) => (expect(error.message).toMatch(/^Failure/), false),
      )
    }
    expect(failures).toBeGreaterThanOrEqual(COMMIT_STEPS.length)
    await rig.expectSameAsEmbedded([...BEFORE, ...AFTER])
  })

  it('follows it to a partition that applied an event while its first frame there was uncommitted', async () => {
    const rig = await startRig({ partitionCount: 2 })
    const [before, after] = [fleetFrames(0, 48, 1), fleetFrames(48, 60, 1)]
    const { to, release } = await stallHolderOf(rig, before)
    // As a bridge writes them.
    const transaction = await (await kafkajsProducer('transactional')).transaction()
    const messages = after.map((frame) => ({ partition: to, key: 'T0', value: encodeMessage(frameSchema, frame) }))
    await transaction.send({ topic: rig.names.frames('gauge'), messages })
    const event = await acknowledgement(before, 48 * 30)
    await send(rig, event)
    await eventually(async () => {
      const [group, topic] = [rig.names.group('gauge'), rig.names.frames('gauge')]
      return eventOffsetIn((await committedOffsets(rig.cluster, group, topic, [to], 'latest')).get(to)!.note) === 1
    })
    await transaction.commit()
    release()
    await rig.allCommitted()
    await rig.expectSameAsEmbedded([...before, event, ...after])
  })

  it('is awaited with a warning and a growing lag while its holder makes no progress', async () => {
    const rig = await startRig({ partitionCount: 2 })
    const { waiter, to, release } = await stallHolderOf(rig, fleetFrames(0, 1, 1))
    for (let index = 1; index < 6; index++) await rig.publishTo(() => to, fleetFrames(index, index + 1, 1))
    const isWarning = ({ msg, partition }: Record<string, any>) => /waiting for another/.test(msg) && partition === to
    const status = () => waiter.worker.statuses().find(({ pipeline }) => pipeline === 'gauge')!
    await eventually(() => waiter.logs.some(isWarning) && status().partitions[0]?.lagRecords === 10)
    release()
    await rig.allCommitted()
    await rig.expectSameAsEmbedded(fleetFrames(0, 6, 1))
  })

  it('is found in a checkpoint of release 0.1.0, which lists no trains', async () => {
    const rig = await startRig({ partitionCount: 2 })
    await rig.publishTo(placed(0, 2), BEFORE)
    await rig.runUntilIdle()
    const topic = rig.names.state('gauge')
    for (const partition of [0, 1]) {
      const last = (await rig.rawRecords(topic)).findLast(
        ({ key, source }) => String(key) === CHECKPOINT_KEY && source.endsWith(`/${partition}`),
      )!
      const fields = 'formatVersion inputOffset eventOffset inputTopicId eventsTopicId partitionCount keyCount'.split(
        ' ',
      )
      await rig.sendRaw(
        topic,
        [Buffer.from(JSON.stringify(JSON.parse(String(last.bytes)), fields))],
        CHECKPOINT_KEY,
        partition,
      )
    }
    await eventually(async () => (await deleteGroup(rig.cluster, rig.names.group('gauge'))) === 'gone')
    await rig.publishTo(placed(1, 2), AFTER)
    await Promise.all([rig.runUntilIdle(), rig.runUntilIdle()])
    await rig.expectSameAsEmbedded([...BEFORE, ...AFTER])
  })
})
