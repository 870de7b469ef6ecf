import { expect, it } from 'vitest'
import { serveProbes } from '../../../runtime/metrics/probe-server.ts'
import type { Frame } from '../../../schemas/frame.ts'
import { MINUTE_MICROS } from '../../../schemas/time.ts'
import { simulateTrain } from '../../../simulator/fleet.ts'
import { ensureTopics, publishFrames } from '../../../workflows/kafka/index.ts'
import { chaosTopology } from '../../support/chaos/topologies.ts'
import { START } from '../../support/gauge.ts'
import { fleetFrames, startRig } from '../../support/kafka-rig.ts'
import { describeWithKafka } from '../../support/kafka.ts'

describeWithKafka('bursts from many trains', () => {
  // Whether a burst is regrouped depends on the machine's speed, so regroup.test.ts checks the order.
  it('give the same records, also across a kill', async () => {
    const rig = await startRig({ partitionCount: 2 })
    const bursts = [0, 1, 2, 3].map((index) => fleetFrames(150 * index, 150 * (index + 1)))
    let sent = 0
    const send = async (frames: Frame[]) => (await rig.publish(frames), rig.committed((sent += frames.length)))
    const { child, exited } = rig.spawnWorker({ name: 'only' })
    for (const frames of bursts.slice(0, 3)) await send(frames)
    child.kill('SIGKILL')
    await exited
    rig.startWorker({ name: 'only' })
    await send(bursts[3])
    await rig.expectSameAsEmbedded(bursts.flat())
  })
})

describeWithKafka('hours of backlog', () => {
  it('go through the CNN while the worker stays in its group and answers for its metrics', async () => {
    const rig = await startRig({ partitionCount: 1 })
    await ensureTopics(rig.settings, { topologies: ['suspension'], partitionCount: 1 })
    const { plant, topology } = await chaosTopology('suspension')
    const run = { cars: 2, startMicros: START, durationMicros: 3 * MINUTE_MICROS, seed: 1, faults: [] }
    const stretch = [...simulateTrain(plant, run, 1).frames]
    const frames = Array.from({ length: 60 }, (_, lap) =>
      stretch.map((frame) => ({ ...frame, start: frame.start + lap * run.durationMicros })),
    ).flat()
    await publishFrames(rig.settings, 'suspension', frames)

    const history: string[] = []
    const observer = {
      restored: (pipeline: string) => void history.push(`${pipeline} joined`),
      recovering: (pipeline: string) => void history.push(`${pipeline} recovering`),
    }
    const { worker, done } = rig.startWorker({ topology, until: 'idle', observer })
    await using server = await serveProbes({ metrics: worker.metrics.registry, problems: () => [] }, '127.0.0.1', 0)
    const processedNow = async () => {
      const text = await (await fetch(`${server.url}/metrics`)).text()
      return Number(/frames_total\{topology="suspension",outcome="processed"\} (\d+)/.exec(text)?.[1] ?? 0)
    }
    let isOver = false
    const finished = done.finally(() => (isOver = true))
    const seen = new Set<number>()
    while (!isOver) seen.add(await processedNow())
    await finished

    expect(await processedNow()).toBe(frames.length)
    expect([...seen].filter((count) => count > 0 && count < frames.length).length).toBeGreaterThanOrEqual(5)
    expect(history.filter((line) => line.startsWith('suspension'))).toEqual(['suspension joined'])
    expect((await rig.read('health')).some(({ status }) => status === 'healthy')).toBe(true)
  })
})
