// Demand, pilot and cylinder move together. One that stands still while the other two move is stuck, even if it has
// been so from the start, or is a demand, whose holding still is no fault in itself.
import { type AlarmRule, alarmsSchema, renewAlarms, sensorAlarm } from '../../../operators/kit/sensor-alarm.ts'
import { type Context, keyedStep, type Step } from '../../../operators/step.ts'
import * as avro from '../../../schemas/avro.ts'
import { codecOf } from '../../../schemas/codec.ts'
import { type Frame, samplesOf } from '../../../schemas/frame.ts'
import { SECOND_MICROS } from '../../../schemas/time.ts'
import { strikesSchemaV1, upgradeStrikes } from './strikes-v1.ts'
import { FOLLOWING_LOOKS, RANGE_KPA } from '../tuning.ts'

const CHANNELS = ['demand', 'cv1', 'bc'] as const
const LOOK_MICROS = SECOND_MICROS / 4
const RULE: AlarmRule = { problem: 'unresponsive', failAfter: { count: 4 }, recoverAfter: { count: 10 } }
const unresponsive = sensorAlarm(RULE)

const rangeFields = { lowKpa: avro.double, highKpa: avro.double }
const responsesSchema = avro.record('Responses', {
  looks: avro.int,
  channels: avro.array(avro.record('Response', rangeFields)),
  alarms: alarmsSchema,
})
type Responses = avro.Infer<typeof responsesSchema>

const responsesSchemaV1 = avro.record('Responses', {
  looks: avro.int,
  channels: avro.array(avro.record('Response', { ...rangeFields, strikes: strikesSchemaV1 })),
})

function upgradeV1(payload: Buffer): Responses {
  const { looks, channels } = codecOf(responsesSchemaV1).decode(payload)
  const alarms = new Map(channels.flatMap(({ strikes }, index) => upgradeStrikes(CHANNELS[index], strikes, RULE)))
  return { looks, channels: channels.map(({ lowKpa, highKpa }) => ({ lowKpa, highKpa })), alarms }
}

const UNSEEN = { lowKpa: Number.MAX_VALUE, highKpa: -Number.MAX_VALUE } as const

export const checkResponses: Step<Frame, Frame> = keyedStep<Frame, Frame, Responses>({
  name: 'responses',
  scope: 'part',
  lanes: 'separate',
  state: {
    schema: responsesSchema,
    version: 2,
    upgrades: { 1: upgradeV1 },
    initial: () => ({ looks: 0, channels: CHANNELS.map(() => ({ ...UNSEEN })), alarms: new Map() }),
  },
  onData(state, frame, context) {
    const { start, durationMicros } = frame
    const channels = CHANNELS.map((name) => samplesOf(frame, name)!)
    // Looks lie on a grid of event time, so they are the same however the frames were cut.
    for (let time = Math.ceil(start / LOOK_MICROS) * LOOK_MICROS; time < start + durationMicros; time += LOOK_MICROS) {
      const readingsKpa = channels.map(
        (samples) => samples[Math.floor(((time - start) * samples.length) / durationMicros)],
      )
      look(state, readingsKpa, time, context)
    }
    context.emit(frame)
  },
  onRenewal(state, renewal) {
    restart(state)
    renewAlarms(state.alarms, renewal)
  },
})

function look(state: Responses, readingsKpa: readonly number[], timeMicros: number, context: Context<Frame>): void {
  if (readingsKpa.some(Number.isNaN)) return restart(state)
  let moved = 0
  for (let index = 0; index < CHANNELS.length; index++) {
    const channel = state.channels[index]
    channel.lowKpa = Math.min(channel.lowKpa, readingsKpa[index])
    channel.highKpa = Math.max(channel.highKpa, readingsKpa[index])
    if (channel.highKpa - channel.lowKpa > RANGE_KPA.moved) moved++
  }
  if (moved < 2 || ++state.looks < FOLLOWING_LOOKS) return
  for (const [index, { lowKpa, highKpa }] of state.channels.entries()) {
    const detail = `stays at ${lowKpa.toFixed(0)} kPa while the brake is applied and released`
    const nearness = RANGE_KPA.still / (highKpa - lowKpa)
    unresponsive.observe(state.alarms, { channel: CHANNELS[index], timeMicros, nearness, detail }, context)
  }
  restart(state)
}

function restart(state: Responses): void {
  state.looks = 0
  for (const channel of state.channels) Object.assign(channel, UNSEEN)
}
