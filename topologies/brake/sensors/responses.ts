// Demand, pilot and cylinder move together. One that stands still while the other two move is stuck, even if it has
// been so from the start, or is a demand, whose holding still is no fault in itself. With no pilot, only the cylinder is
// judged, since wheel slide also moves it under a steady demand.
import type { Suspect } from '../../../operators/item.ts'
import { type AlarmRule, alarmsSchema, renewAlarms, sensorAlarm } from '../../../operators/kit/sensor-alarm.ts'
import { type Context, keyedStep, type Step } from '../../../operators/step.ts'
import * as avro from '../../../schemas/avro.ts'
import { codecOf } from '../../../schemas/codec.ts'
import { type Frame, samplesOf } from '../../../schemas/frame.ts'
import { SECOND_MICROS } from '../../../schemas/time.ts'
import { strikesSchemaV1, upgradeStrikes } from './strikes-v1.ts'
import { sampleAt } from '../cut-cycles.ts'
import { ADVICE } from '../explain.ts'
import { APPLIED_KPA, MOTION } from '../tuning.ts'

const CHANNELS = ['demand', 'cv1', 'bc'] as const
const [DEMAND, PILOT, BC] = CHANNELS.keys()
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
    const [demand, pilot, bc] = [samplesOf(frame, 'demand'), samplesOf(frame, 'cv1'), samplesOf(frame, 'bc')]
    // Looks lie on a grid of event time, so they are the same however the frames were cut.
    for (let time = Math.ceil(start / LOOK_MICROS) * LOOK_MICROS; time < start + durationMicros; time += LOOK_MICROS) {
      const demandKpa = sampleAt(demand, time - start, durationMicros)
      const pilotKpa = sampleAt(pilot, time - start, durationMicros)
      look(state, demandKpa, pilotKpa, sampleAt(bc, time - start, durationMicros), time, context)
    }
    context.emit(frame)
  },
  onRenewal(state, renewal) {
    restart(state)
    renewAlarms(state.alarms, renewal)
  },
})

/** A brake that does not apply reads the same as a dead sensor. */
const NOT_APPLYING: Suspect = {
  condition: 'low-pressure',
  component: null,
  severity: 'urgent',
  summary: 'The brake cylinder stays empty when the brake is demanded.',
  advice: `Tell operations today, unless this brake is known to be isolated. ${ADVICE['low-pressure']}`,
}

/** Adds a reading to a channel's range, and returns whether the channel has moved. */
function extend(range: Responses['channels'][number], kpa: number): boolean {
  if (kpa < range.lowKpa) range.lowKpa = kpa
  if (kpa > range.highKpa) range.highKpa = kpa
  return range.highKpa - range.lowKpa > MOTION.movedKpa
}

function look(
  state: Responses,
  demandKpa: number,
  pilotKpa: number,
  bcKpa: number,
  timeMicros: number,
  context: Context<Frame>,
): void {
  if (Number.isNaN(demandKpa + bcKpa)) return restart(state)
  const { channels } = state
  const hasDemandMoved = extend(channels[DEMAND], demandKpa)
  const moved = Number(hasDemandMoved) + Number(extend(channels[PILOT], pilotKpa)) + Number(extend(channels[BC], bcKpa))
  const hasPilot = !Number.isNaN(pilotKpa)
  const isUnderWay = hasPilot ? moved >= 2 : hasDemandMoved
  if (!isUnderWay || ++state.looks < MOTION.looks) return
  for (const [index, { lowKpa, highKpa }] of channels.entries()) {
    if (!hasPilot && index !== BC) continue
    const detail = `stays at ${lowKpa.toFixed(0)} kPa while the brake is applied and released`
    const nearness = MOTION.stillKpa / (highKpa - lowKpa)
    const suspect = index === BC && highKpa < APPLIED_KPA ? NOT_APPLYING : undefined
    unresponsive.observe(state.alarms, { channel: CHANNELS[index], timeMicros, nearness, detail, suspect }, context)
  }
  restart(state)
}

function restart(state: Responses): void {
  state.looks = 0
  for (const channel of state.channels) Object.assign(channel, UNSEEN)
}
