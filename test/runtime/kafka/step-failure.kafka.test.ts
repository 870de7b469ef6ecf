import { expect, it } from 'vitest'
import * as tapper from '../../../index.ts'
import { CHECKPOINT_KEY } from '../../../runtime/kafka/checkpoint.ts'
import { stateSchema } from '../../../schemas/state.ts'
import { decodeSingleObject, encodeMessage } from '../../../schemas/wire.ts'
import { around, frameAt, gaugeInput } from '../../support/gauge.ts'
import { fleetFrames, startRig } from '../../support/kafka-rig.ts'
import { describeWithKafka } from '../../support/kafka.ts'

const [THROWS, SPOILS_AND_THROWS] = [66, 77]

/** Counts frames. On two levels it throws, having emitted a result and, on one of them, spoilt its state. */
const count = tapper.keyedStep<tapper.Frame, tapper.Assessment, { frames: number }>({
  name: 'count',
  scope: 'part',
  lanes: 'separate',
  state: {
    schema: tapper.avro.record('Frames', { frames: tapper.avro.int }),
    version: 1,
    initial: () => ({ frames: 0 }),
  },
  onData(state, { start, durationMicros, channels }, context) {
    const level = Math.floor(channels[0].samples[0])
    const verdict = { timeMicros: start, coveredMicros: durationMicros, status: 'healthy', condition: null } as const
    context.emit({ ...verdict, indicators: { frames: state.frames + 1 }, findings: [] })
    if (level === SPOILS_AND_THROWS) state.frames = Number.NaN
    if (level >= THROWS) throw new Error('a bug')
    state.frames++
  },
})

const topology = tapper.defineTopology({
  name: 'gauge',
  input: gaugeInput,
  detect: (frames) => frames.pipe(count),
  faults: { clearAfterMicros: 1e7 },
  healthEveryMicros: 1,
})

describeWithKafka('a step that throws on one record', () => {
  it.each([
    ['keeps state that is sound', THROWS, 6],
    ['starts afresh on state that it spoilt', SPOILS_AND_THROWS, 1],
  ])('has it rejected once and %s, across restarts', async (_title, level, nextCount) => {
    const rig = await startRig({ partitionCount: 1 })
    const [before, after] = [fleetFrames(0, 5, 2), fleetFrames(6, 10, 2)]
    const poison = frameAt(150, around(level, 30), { train: 'T0' })
    const others = fleetFrames(5, 6, 2).slice(1)
    const recoveries: string[] = []
    const options = { topology, observer: { recovering: (name: string) => void recoveries.push(name) } }
    for (const frames of [before, [poison, ...others], [], after]) {
      await rig.publish(frames)
      await rig.runUntilIdle(options)
    }
    expect(recoveries).toEqual([])
    expect(await rig.read('rejected')).toMatchObject([
      { code: 'step-failed', position: before.length, reason: expect.stringMatching(/"count".*a bug/) },
    ])
    const { health } = await rig.expectSameAsEmbedded([...before, poison, ...others, ...after], topology)
    const countsOf = (part: string) =>
      health.flatMap((h) => (h.train === 'T0' && h.part === part ? (h.indicators.frames ?? h.status) : []))
    expect(countsOf('car1/bogie1')).toEqual([1, 2, 3, 4, 5, 'unknown', ...[0, 1, 2, 3].map((more) => nextCount + more)])
    expect(countsOf('car1/bogie2')).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9, 10])
  })
})

describeWithKafka('state from a newer release', () => {
  it.each([
    ['format', { formatVersion: 2 }],
    ['version of a step', { version: 1000 }],
    ['schema', undefined],
  ])('with another %s is refused, and nothing is written', async (_title, change) => {
    const rig = await startRig({ partitionCount: 1 })
    const topic = rig.names.state('gauge')
    await rig.publish(fleetFrames(0, 3, 1))
    await rig.runUntilIdle()
    const { key, bytes } = (await rig.rawRecords(topic)).findLast((record) => String(record.key) !== CHECKPOINT_KEY)!
    const newer = encodeMessage(stateSchema, { ...decodeSingleObject(stateSchema, bytes!), ...change })
    await rig.sendRaw(topic, [change ? newer : newer.fill(1, 2, 10)], String(key))
    await rig.publish(fleetFrames(3, 6, 1))
    const written = async () => [
      await rig.committedCount(),
      ...(await Promise.all([topic, rig.names.health].map(async (name) => (await rig.rawRecords(name)).length))),
    ]
    const before = await written()
    await expect(rig.runUntilIdle()).rejects.toMatchObject({
      code: 'incompatible-state',
      message: expect.stringContaining('newer'),
    })
    expect(await written()).toEqual(before)
  })
})
