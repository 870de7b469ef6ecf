import { pino } from 'pino'
import { expect, it, onTestFinished } from 'vitest'
import { partitionCountOf } from '../../../kafka/admin.ts'
import { committedOffsets, listTopicOffsets } from '../../../kafka/offsets.ts'
import { runEmbedded } from '../../../runtime/embedded.ts'
import { DEFAULT_TIMING } from '../../../runtime/kafka/pipeline.ts'
import { Throttle } from '../../../runtime/kafka/throttle.ts'
import type { MaintenanceEvent } from '../../../schemas/event.ts'
import { type Frame, frameSchema, sliceFrame } from '../../../schemas/frame.ts'
import { noProgress } from '../../../schemas/progress.ts'
import { formatInstant } from '../../../schemas/time.ts'
import { encodeMessage } from '../../../schemas/wire.ts'
import { changesOnTopics, exportHistory } from '../../../workflows/export/index.ts'
import { scheduleOf } from '../../../workflows/history.ts'
import { type KafkaSettings, type WorkerOptions, writeEvent } from '../../../workflows/kafka/index.ts'
import { deleteReplay, Replay, type ReplayRequest } from '../../../workflows/replay/index.ts'
import { serve } from '../../../workflows/serve.ts'
import { workspace } from '../../support/cli.ts'
import { around, at, brief, eventAt, frameAt, gauge, secondsOf } from '../../support/gauge.ts'
import { describeWithKafka, eventually, registryUrl } from '../../support/kafka.ts'
import { byTrain, fleetFrames, recordsOn, type Rig, startRig } from '../../support/kafka-rig.ts'
import { kafkajsAdmin, kafkajsProducer } from '../../support/other-clients.ts'
import { hasPrometheus, prometheusWith } from '../export/prometheus.ts'

const log = pino({ level: 'silent' })
const DAY = 86_400

async function open(rig: Rig, choices: ReplayRequest['choices'] = {}, request: Partial<ReplayRequest> = {}) {
  const topologies = [{ topology: gauge(), settings: '' }]
  const replay = await Replay.open(rig.settings, { name: 'again', choices, topologies, mode: 'real', ...request })
  onTestFinished(async () => await replay[Symbol.asyncDispose]())
  return replay
}

function start(replay: Replay, options: Partial<WorkerOptions> = {}) {
  const stopping = new AbortController()
  const supervisor = replay.supervisor({ ...DEFAULT_TIMING, acceptedLosses: [], log, ...options })
  const done = supervisor.run(stopping.signal)
  const stop = () => (stopping.abort(), done)
  onTestFinished(() => stop().catch(() => {}))
  return { supervisor, done, stop }
}

const outputsOf = async (settings: KafkaSettings) => ({
  health: byTrain(await recordsOn(settings, 'health')),
  faults: byTrain(await recordsOn(settings, 'faults')),
})

/** What `analyze` gives. */
async function analysed(frames: Frame[], events: MaintenanceEvent[] = []) {
  const schedule = scheduleOf(events, 'events')
  const origin = { source: 'test', position: 0, receivedMicros: Date.now() * 1000 }
  const merged = schedule.merge(frames.map((frame) => ({ kind: 'frame', frame, origin })))
  const { health, faults } = await runEmbedded(gauge(), [...merged, ...schedule.takeRest()])
  return { health: byTrain(health), faults: byTrain(faults) }
}

async function liveOffsets({ cluster, names }: Rig) {
  const topics = [names.frames('gauge'), names.state('gauge'), names.events, names.health, names.faults, names.rejected]
  const ends = await Promise.all(topics.map((topic) => listTopicOffsets(cluster, topic, 'end')))
  return [ends, await committedOffsets(cluster, names.group('gauge'), topics[0], [0, 1, 2, 3], 'latest')]
}

describeWithKafka('replay', () => {
  it('of everything equals the live run record for record, and leaves live topics and offsets alone', async () => {
    const rig = await startRig({ registry: registryUrl })
    await rig.publish([...fleetFrames(0, 30), ...fleetFrames(40, 60), ...fleetFrames(25, 40)])
    await rig.sendRaw(rig.names.frames('gauge'), [Buffer.from('not a frame')], 'T1')
    await rig.runUntilIdle()
    const before = await liveOffsets(rig)
    const replay = await open(rig)
    expect(await replay.survey()).toMatchObject([{ records: 1041, remainingRecords: 1041, truncatedPartitions: 0 }])
    await start(replay).done
    const live = await outputsOf(rig.settings)
    expect([live.faults.length > 0, live.health.some(({ late }) => late)]).toEqual([true, true])
    expect(await outputsOf(replay.settings)).toEqual(live)
    expect(await recordsOn(replay.settings, 'rejected')).toEqual(await rig.read('rejected'))
    expect(await liveOffsets(rig)).toEqual(before)
    expect(await replay.survey()).toMatchObject([{ remainingRecords: 0, seconds: 0 }])
  })

  it('takes a range of chosen trains with events at their effective times, over failures and processes', async () => {
    const rig = await startRig()
    const trains = ['T0', 'T1', 'T2', 'T3', 'T4']
    // The range's ends fall inside frames 2 and 99.
    const inRange = fleetFrames(2, 100, 5).map((frame) => {
      const seconds = secondsOf(frame.start)
      return sliceFrame(frame, Math.max(0, 70 - seconds), Math.min(30, 2990 - seconds))
    })
    const first = (await analysed(inRange)).faults.find(({ train }) => train === 'T4')!
    const events = [
      eventAt(2985, { kind: 'part-replaced', train: 'T0', component: 'A1' }),
      eventAt(1230, { kind: 'part-replaced', train: 'T1', component: 'A1' }),
      // Applied a second time after a restore, these two would each change the fault again.
      eventAt(571, { kind: 'fault-acknowledged', train: 'T4', fault: first.id }),
      eventAt(572, { kind: 'fault-shelved', train: 'T4', fault: first.id, until: at(9000), note: 'On order.' }),
    ]
    await rig.publish(fleetFrames(0, 110))
    for (const event of [...events, eventAt(2990, { kind: 'part-replaced', train: 'T2' })])
      await writeEvent(rig.settings, event)

    const choices = { fromMicros: at(70), toMicros: at(2990), trains }
    const [replay] = await Promise.all([open(rig, choices), open(rig, choices)])
    // Neither is part of the plan.
    await rig.publish([frameAt(100, around(2, 5), { part: 'car2/bogie1' })])
    await writeEvent(rig.settings, eventAt(300, { kind: 'part-replaced', train: 'T3' }))
    const failing = {
      afterCommitStep: (_: string, step: string) =>
        step === 'committed' && ++commits % 6 === 0 ? Promise.reject(new Error('Struck.')) : undefined,
    }
    let commits = 0
    for (let life = 0; life < 3; life++) {
      const options = { observer: failing, throttle: new Throttle(200), commitIntervalMs: 0 }
      await expect(start(await open(rig), options).done).rejects.toThrow('Struck.')
    }
    const runs = [
      start(replay, { throttle: new Throttle(400) }),
      start(await open(rig), { throttle: new Throttle(400) }),
    ]
    await Promise.all(runs.map(({ done }) => done))
    for (const { supervisor } of runs) expect((await supervisor.metrics.frameCounts()).processed).toBeGreaterThan(0)
    const expected = await analysed(inRange, events)
    expect(brief(expected.faults.filter(({ by }) => by))).toEqual([
      '2985 closed wear A1',
      '1230 closed wear A1',
      '571 acknowledged wear A1',
      '572 shelved wear A1',
    ])
    expect(await outputsOf(replay.settings)).toEqual(expected)
  })

  it('ends, and applies the last events, though whole fetches hold only aborted data', async () => {
    const rig = await startRig({ partitionCount: 1 })
    const producer = await kafkajsProducer('transactional')
    const abortMegabytes = async () => {
      const transaction = await producer.transaction()
      const value = encodeMessage(frameSchema, frameAt(0, around(3, 200_000), { train: 'aborted' }))
      for (let sent = 0; sent < 4; sent++)
        await transaction.send({ topic: rig.names.frames('gauge'), messages: [{ value }] })
      await transaction.abort()
    }
    const frames = [frameAt(0, around(0, 30)), frameAt(30, around(2, 30))]
    for (const frame of frames) await abortMegabytes().then(() => rig.publish([frame]))
    await abortMegabytes()
    const replaced = eventAt(500, { kind: 'part-replaced', component: 'A1' })
    await writeEvent(rig.settings, replaced)
    const replay = await open(rig)
    await start(replay).done
    const outputs = await outputsOf(replay.settings)
    expect(brief(outputs.faults)).toEqual(['30 open wear A1', '500 closed wear A1'])
    expect(outputs).toEqual(await analysed(frames, [replaced]))
  })

  it('follows as a shadow: past events at their effective times, and new frames and events as they come', async () => {
    const rig = await startRig({ partitionCount: 2 })
    await rig.publish([frameAt(0, around(2, 30)), frameAt(30, around(2, 30))])
    await writeEvent(rig.settings, eventAt(30, { kind: 'part-replaced', component: 'A1' }))
    const replay = await open(rig, { ending: 'follow' })
    const faults = async (count: number) => {
      await eventually(async () => (await recordsOn(replay.settings, 'faults')).length >= count)
      return brief(await recordsOn(replay.settings, 'faults'))
    }
    const first = start(replay)
    expect(await faults(3)).toEqual(['0 open wear A1', '30 closed wear A1', '31 open wear A1'])
    await expect(deleteReplay(rig.settings, 'again')).rejects.toThrow('is running')
    await first.stop()
    start(await open(rig))
    await writeEvent(rig.settings, eventAt(60, { kind: 'part-replaced', component: 'A1' }))
    await faults(4)
    await rig.publish([frameAt(70, around(2, 30))])
    expect((await faults(5)).slice(3)).toEqual(['60 closed wear A1', '70 open wear A1'])
    expect(await rig.read('faults')).toEqual([])
  })

  it('says when retention has deleted part of the range, and stops if it deletes more', async () => {
    const rig = await startRig({ partitionCount: 1 })
    const [topic, admin] = [rig.names.frames('gauge'), await kafkajsAdmin()]
    const deleteBefore = (offset: number) =>
      admin.deleteTopicRecords({ topic, partitions: [{ partition: 0, offset: String(offset) }] })
    await rig.publish(fleetFrames(0, 10, 1))
    await admin.fetchTopicOffsets(topic)
    await deleteBefore(4)
    const [oldest] = await rig.rawRecords(topic)
    const dry = await open(rig, { fromMicros: at(0) }, { mode: 'dry' })
    expect(await dry.survey()).toMatchObject([
      { records: 16, truncatedPartitions: 1, wholeSinceMicros: oldest.receivedMicros },
    ])
    expect(await partitionCountOf(rig.cluster, `${dry.settings.prefix}.plan`)).toBeUndefined()
    // Nothing that has arrived so far can belong to a range that begins tomorrow.
    const later = await open(rig, { fromMicros: (Date.now() + DAY * 1000) * 1000 }, { mode: 'dry' })
    expect(await later.survey()).toMatchObject([{ records: 0, truncatedPartitions: 0 }])

    const replay = await open(rig)
    await deleteBefore(8)
    await expect(start(replay).done).rejects.toThrow(/Offsets 4 to 7 .* were deleted/)
    await start(replay, { acceptedLosses: ['input'] }).done
    expect(await outputsOf(replay.settings)).toEqual(await analysed(fleetFrames(4, 10, 1)))
    expect(await recordsOn(replay.settings, 'rejected')).toMatchObject([{ code: 'data-lost' }])
  })

  it('refuses to go on with other choices, and can be deleted and begun anew', async () => {
    const rig = await startRig({ partitionCount: 1, registry: registryUrl })
    await rig.publish(fleetFrames(0, 4, 1))
    await start(await open(rig, { toMicros: at(60) })).done
    await expect(open(rig, { toMicros: at(90) })).rejects.toThrow('begun with --to 2026-01-01T00:01:00.000Z')
    await expect(open(rig, { trains: ['T0'] })).rejects.toThrow('begun without --train')
    const topologies = [{ topology: { ...gauge(), model: 'other' }, settings: '' }]
    await expect(open(rig, {}, { topologies })).rejects.toThrow('(bundle none), not gauge (bundle other)')
    await expect(open(rig, {}, { name: 'again.state' })).rejects.toThrow('cannot name a replay')

    const before = await liveOffsets(rig)
    const subjects = async () =>
      ((await (await fetch(`${registryUrl}/subjects`)).json()) as string[])
        .filter((subject) => subject.startsWith(rig.settings.prefix))
        .sort()
    const live = (await subjects()).filter((subject) => !subject.includes('.replay.'))
    expect(await subjects()).toHaveLength(live.length + 3)
    await deleteReplay(rig.settings, 'again')
    expect(await subjects()).toEqual(live)
    const admin = await kafkajsAdmin()
    const names = async () => [
      ...(await admin.listTopics()),
      ...(await admin.listGroups()).groups.map(({ groupId }) => groupId),
    ]
    await eventually(async () => !(await names()).some((name) => name.startsWith(`${rig.settings.prefix}.replay`)))
    await expect(deleteReplay(rig.settings, 'again')).rejects.toThrow('no replay named again')
    expect(await liveOffsets(rig)).toEqual(before)
    const replay = await open(rig)
    await start(replay).done
    expect(await outputsOf(replay.settings)).toEqual(await analysed(fleetFrames(0, 4, 1)))
  })

  it.skipIf(!hasPrometheus)(
    'backfills a year that can be viewed at event time, with live gauges untouched',
    async () => {
      using here = workspace()
      const rig = await startRig({ partitionCount: 1 })
      const view = async (kafka: KafkaSettings) => {
        const running = await serve({ kafka, port: 0, database: here.pathOf(kafka.prefix), log })
        onTestFinished(() => running.close())
        return async (path: string) => (await fetch(running.url + path)).text()
      }
      const year = Array.from({ length: 365 }, (_, day) => frameAt((day - 375) * DAY, around(day < 200 ? 0 : 2, 5)))
      await rig.publish([frameAt(0, around(0, 5)), ...year])
      const { worker } = rig.startWorker()
      await rig.committed(366)
      const live = await view(rig.settings)
      await eventually(async () => (await live('metrics')).includes('wheeltapper_train_parts{'))
      const gauges = async () => {
        const lines = ((await live('metrics')) + (await worker.metrics.registry.metrics())).split('\n')
        return lines.filter((line) => line.startsWith('wheeltapper_') && !/_seconds|state_written/.test(line))
      }
      const before = await gauges()

      const replay = await open(rig, { toMicros: at(0) })
      await start(replay).done
      const openedMicros = at(-175 * DAY)
      const past = await view(replay.settings)
      await eventually(async () => (await past('metrics')).includes('wheeltapper_fault_open{'))
      expect(JSON.parse(await past('api/v1/faults')).items).toMatchObject([{ since: formatInstant(openedMicros) }])
      const range = { fromMicros: at(-177 * DAY), toMicros: at(-173 * DAY), stepMicros: 300e6 }
      const [out, changes] = [here.pathOf('year.om'), changesOnTopics(replay.settings)]
      await exportHistory({ ...range, changes, out, fleet: 'year', progress: noProgress, note() {} })
      await using prometheus = await prometheusWith(out)
      expect(await prometheus.range('sum(wheeltapper_faults)', range.fromMicros, range.toMicros, '1d')).toEqual([
        { metric: {}, values: { 0: 0, [DAY]: 0, [2 * DAY]: 1, [3 * DAY]: 1, [4 * DAY]: 1 } },
      ])
      expect(await gauges()).toEqual(before)
      expect(await rig.read('faults')).toEqual([])
    },
  )
})
