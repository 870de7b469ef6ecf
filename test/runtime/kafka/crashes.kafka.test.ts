import { setTimeout as sleep } from 'node:timers/promises'
import { expect, it } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import { COMMIT_STEPS } from '../../../runtime/kafka/commit.ts'
import { writeEvent } from '../../../workflows/kafka/index.ts'
import { eventAt } from '../../support/gauge.ts'
import { fleetFrames, type Rig, startRig } from '../../support/kafka-rig.ts'
import { describeWithKafka, eventually } from '../../support/kafka.ts'

/** Frames arrive a few at a time, so that most commits carry no fault, and so no checkpoint. */
function trickle(rig: Rig) {
  let sent = 0
  const send = (count: number) => rig.publish(fleetFrames(sent, (sent += count)))
  return {
    send,
    async during(work: Promise<unknown>) {
      let isOver = false
      const watched = work.finally(() => (isOver = true))
      while (!(await sleep(120, isOver))) await send(1)
      await watched
    },
    allCommitted: () => rig.committed(16 * sent),
    frames: () => fleetFrames(0, sent),
  }
}

describeWithKafka('a crash', () => {
  it('changes no record when kill -9 follows each step of the commit', async () => {
    const rig = await startRig()
    const feed = trickle(rig)
    await feed.send(40)
    for (const step of COMMIT_STEPS) {
      // The session outlasts the test, so each successor can only have got the partitions through its name.
      const { exited } = rig.spawnWorker({
        name: 'one',
        sessionTimeoutMs: 600_000,
        strike: { step, commit: 5, signal: 'SIGKILL' },
      })
      await feed.during(exited)
      expect(await exited).toEqual([null, 'SIGKILL'])
    }
    await rig.runUntilIdle({ name: 'one' })
    await rig.expectSameAsEmbedded(feed.frames())
  })

  it('changes no record when kill -9 and SIGTERM come at arbitrary times', async () => {
    const rig = await startRig()
    const feed = trickle(rig)
    const random = new Random(7)
    await feed.send(200)
    for (const signal of ['SIGKILL', 'SIGTERM', 'SIGKILL', 'SIGKILL', 'SIGTERM'] as const) {
      const { child, said, exited } = rig.spawnWorker({ name: 'one', checkpointIntervalMs: 300 })
      await feed.during(said('gauge restored').then(() => sleep(600 * random.next())))
      child.kill(signal)
      expect(await exited).toEqual(signal === 'SIGTERM' ? [0, null] : [null, signal])
    }
    await rig.runUntilIdle({ name: 'one' })
    await rig.expectSameAsEmbedded(feed.frames())
  })

  it('changes no record when a frozen worker wakes inside a commit after another has taken over', async () => {
    const scenes = (['begun', 'records-sent', 'offsets-sent'] as const).map(async (step) => {
      const rig = await startRig()
      const feed = trickle(rig)
      await feed.send(45)
      const zombie = rig.spawnWorker({ sessionTimeoutMs: 3000, strike: { step, commit: 4, signal: 'SIGSTOP' } })
      await feed.during(zombie.said('struck'))
      const successor = rig.startWorker()
      const phase = () => successor.worker.statuses().find(({ pipeline }) => pipeline === 'gauge')?.phase.kind
      // With its offsets sent, the zombie can still commit, and the successor must be waiting to see whether it does.
      await eventually(() => phase() === 'restoring' || phase() === 'running')
      await sleep(500)
      zombie.child.kill('SIGCONT')
      await feed.during(eventually(() => successor.partitions().length === 2))
      await feed.send(10)
      await feed.allCommitted()
      await rig.expectSameAsEmbedded(feed.frames())
    })
    await Promise.all(scenes)
  })

  it('does not send again a rejection or the effect of an event that came after the last timed checkpoint', async () => {
    const rig = await startRig({ partitionCount: 1 })
    const victim = rig.spawnWorker({ name: 'one', checkpointIntervalMs: 600_000 })
    await rig.publish(fleetFrames(0, 48, 1))
    await rig.committed(96)
    const [{ id }] = await rig.read('faults')
    const seen = eventAt(1440, { kind: 'fault-acknowledged', train: 'T0', fault: id })
    await writeEvent(rig.settings, seen)
    await eventually(async () => (await rig.read('faults')).length === 2)
    // This one changes state and publishes nothing.
    const replaced = eventAt(1440, { kind: 'part-replaced', train: 'T0', part: 'car1/bogie2' })
    await writeEvent(rig.settings, replaced)
    await rig.publish(fleetFrames(48, 49, 1))
    await rig.sendRaw(rig.names.frames('gauge'), [Buffer.from('not Avro')])
    await rig.committed(99)
    victim.child.kill('SIGKILL')
    await victim.exited

    await rig.publish(fleetFrames(49, 60, 1))
    await rig.runUntilIdle({ name: 'one' })
    await rig.expectSameAsEmbedded([...fleetFrames(0, 48, 1), seen, replaced, ...fleetFrames(48, 60, 1)])
    expect((await rig.read('rejected')).map(({ position }) => position)).toEqual([98])
  })
})
