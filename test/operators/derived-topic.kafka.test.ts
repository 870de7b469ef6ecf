import { spawn } from 'node:child_process'
import { once } from 'node:events'
import avsc from 'avsc'
import { pino } from 'pino'
import { expect, it, onTestFinished } from 'vitest'
import * as tapper from '../../index.ts'
import { KafkaError } from '../../kafka/errors.ts'
import { codecOf } from '../../schemas/codec.ts'
import { frameSchema } from '../../schemas/frame.ts'
import { confluentHeader, encodeMessage } from '../../schemas/wire.ts'
import { brokers, describeWithKafka, eventually } from '../support/kafka.ts'
import { byTrain, fleetFrames, startRig } from '../support/kafka-rig.ts'

const { avro } = tapper
const schema = avro.record('Total', { train: avro.string, part: avro.string, samples: avro.int })
const log = pino({ level: 'silent' })

const total = tapper.keyedStep<tapper.Frame, tapper.avro.Infer<typeof schema>, { samples: number }>({
  name: 'total',
  scope: 'part',
  lanes: 'separate',
  state: { schema: avro.record('Count', { samples: avro.int }), version: 1, initial: () => ({ samples: 0 }) },
  onData(state, { train, part, channels }, context) {
    context.emit({ train, part, samples: (state.samples += channels[0].samples.length) })
  },
})

describeWithKafka('a derived topic', () => {
  it("is written once from another topology's frames, also when input is processed again after a failure", async () => {
    const rig = await startRig()
    const to = `${rig.settings.prefix}.totals`
    const from = rig.names.frames('gauge')
    const derive = (frames: tapper.Chain<tapper.Frame>) => frames.pipe(total)
    const topology = tapper.defineDerivedTopic({ name: 'totals', from, to, schema, input: 'unchecked', derive })
    const topics = await tapper.ensureTopics(rig.settings, { topologies: [topology, 'gauge'] })
    expect(topics.filter(({ outcome }) => outcome === 'created')).toMatchObject([
      { name: rig.names.state('totals'), partitionCount: 4 },
      { name: to },
    ])

    // A commit fails in the last third, so the first two lie between the checkpoint and the offset.
    let isFailureDue = false
    const afterCommitStep = (_pipeline: string, step: string) => {
      if (step !== 'records-sent' || !isFailureDue) return
      isFailureDue = false
      throw new KafkaError('commit', new Error('The connection dropped.'))
    }
    const worker = rig.startWorker({ topology, log, observer: { afterCommitStep } })
    const frames = fleetFrames(0, 9)
    for (const third of [1, 2, 3]) {
      isFailureDue = third === 3
      await rig.publish(fleetFrames(3 * third - 3, 3 * third))
      await eventually(async () => (await rig.rawRecords(to)).length >= (third * frames.length) / 3)
    }
    await worker.stop()

    const records = await rig.rawRecords(to)
    const written = records.map(({ bytes }) => codecOf(schema).decode(bytes!.subarray(10)))
    const { results } = await tapper.runEmbedded(topology, frames)
    expect(isFailureDue).toBe(false)
    expect(byTrain(written)).toEqual(byTrain(results.map(({ value }) => value as { train: string })))
    expect(records.map(({ key }) => String(key))).toEqual(written.map(({ train }) => train))
  })

  it("gives the peers' verdicts in bench/peer-worker.ts", async () => {
    const rig = await startRig({ partitionCount: 1 })
    const [input, output] = [rig.names.frames('gauge'), `${rig.settings.prefix}-verdicts`]
    // A repeat, and a gap that empties the second window.
    const messages = [0, 1, 2, 2, 3, 4, 5, 7, 8, 9, 10, 11].map((second) => {
      const channels = [{ name: 'lateral', unit: 'm/s2', samples: new Float32Array(250).fill(second < 7 ? -2 : 0.25) }]
      const frame = { train: 'T', part: 'p', start: second * 1e6, durationMicros: 1e6, channels }
      return encodeMessage(frameSchema, frame, confluentHeader(1))
    })
    await rig.sendRaw(input, messages, 'T')
    const env = { PEERS_BROKERS: brokers, PEERS_INPUT: input, PEERS_OUTPUT: output, PEERS_APP_ID: `${output}-app` }
    const child = spawn(process.execPath, ['bench/peer-worker.ts'], { env, stdio: 'ignore' })
    onTestFinished(() => void child.kill('SIGKILL'))
    await eventually(async () => (await rig.rawRecords(output).catch(() => [])).length === 2)
    child.kill('SIGTERM')
    expect(await once(child, 'exit')).toEqual([0, null])

    const types = { train: 'string', part: 'string', end: 'long', score: 'double', evidence: 'double' }
    const fields = Object.entries(types).map(([name, type]) => ({ name, type }))
    const verdict = avsc.Type.forSchema({ type: 'record', name: 'Verdict', fields })
    const values = (await rig.rawRecords(output)).map(({ bytes }) => bytes!)
    expect(values.map((value) => value.toString('hex', 0, 5))).toEqual(['0000000002', '0000000002'])
    expect(values.map((value) => verdict.fromBuffer(value.subarray(5)))).toEqual([
      { train: 'T', part: 'p', end: 5e6, score: 2, evidence: 1.5 },
      { train: 'T', part: 'p', end: 12e6, score: 0.25, evidence: 1.25 },
    ])
  })
})
