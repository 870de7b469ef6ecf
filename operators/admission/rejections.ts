// A part whose data is mostly rejected is judged on a remnant, or not at all. It is reported like a failed recorder, so
// that it is `unknown` and has one fault.
import * as avro from '../../schemas/avro.ts'
import { codecOf } from '../../schemas/codec.ts'
import type { Frame } from '../../schemas/frame.ts'
import type { RejectedRows } from '../../schemas/input.ts'
import { MINUTE_MICROS } from '../../schemas/time.ts'
import type { Rejection, SensorReport } from '../item.ts'
import { keyedStep, type Step } from '../step.ts'

/** The share fades over this many frames. It counts frames, since a rejected frame's times cannot be trusted. */
const MEMORY_FRAMES = 20
const FAIL_ABOVE_SHARE = 0.5
const RECOVER_BELOW_SHARE = 0.25
/** Less counts as none, so that the state comes to rest and need not be stored again. */
const LEAST_SHARE = 0.01
const MAX_REASON_LENGTH = 400
/** Frames with these codes may hold any time. */
const UNTIMED_CODES = ['bad-clock', 'bad-frame']

const REJECTED_ROWS = 'rejected-rows'

const firstFields = {
  share: avro.double,
  standing: avro.oneOf(['accepted', 'failed']),
  /** The end of the newest accepted frame. Whole minutes, so that it seldom changes. */
  acceptedMinute: avro.int,
  /** When the share last left zero. */
  sinceMicros: avro.long,
}
/** A table that lost many rows, or many cells of one channel, and the end of its newest frame. */
const lossSchema = avro.record('TableLoss', { channel: avro.nullable(avro.string), untilMicros: avro.long })
const stateSchema = avro.record('RejectedShare', { ...firstFields, losses: avro.array(lossSchema) })
const stateSchemaV1 = avro.record('RejectedShare', firstFields)

/** Follows the share of each known part's recent frames that the steps before it rejected. */
export function watchRejections(): Step<Frame, Frame> {
  return keyedStep<Frame, Frame, avro.Infer<typeof stateSchema>>({
    name: 'admission-rejected-share',
    scope: 'part',
    lanes: 'shared',
    state: {
      schema: stateSchema,
      version: 2,
      upgrades: { 1: (payload) => ({ ...codecOf(stateSchemaV1).decode(payload), losses: [] }) },
      initial: () => ({ share: 0, standing: 'accepted', acceptedMinute: 0, sinceMicros: 0, losses: [] }),
    },
    onData(state, frame, context) {
      const minute = Math.floor((frame.start + frame.durationMicros) / MINUTE_MICROS)
      if (minute > state.acceptedMinute) state.acceptedMinute = minute
      if (state.share > 0) state.share = state.share < LEAST_SHARE ? 0 : state.share * (1 - 1 / MEMORY_FRAMES)
      if (state.standing === 'failed' && state.share < RECOVER_BELOW_SHARE && context.lane === 'live') {
        state.standing = 'accepted'
        context.send('sensor', recoveryAt(frame, null, 'rejected-frames'))
      }
      if (state.losses.length > 0 && context.lane === 'live') {
        for (const { channel, untilMicros } of state.losses) {
          if (frame.start >= untilMicros) context.send('sensor', recoveryAt(frame, channel, REJECTED_ROWS))
        }
        state.losses = state.losses.filter(({ untilMicros }) => frame.start < untilMicros)
      }
      context.emit(frame)
    },
    onSensor(state, { problem, channel }, { input }) {
      if (problem !== REJECTED_ROWS || input.kind !== 'frame') return
      const untilMicros = input.frame.start + input.frame.durationMicros
      const known = state.losses.find((loss) => loss.channel === channel)
      if (known) known.untilMicros = Math.max(known.untilMicros, untilMicros)
      else state.losses.push({ channel, untilMicros })
    },
    onRejected(state, rejection, context) {
      const { input } = context
      // Old history says nothing of the recorder today. A part that sends nothing newer is silent, and is shown so.
      if (input.kind !== 'frame' || rejection.code === 'too-late') return
      const statedMicros = UNTIMED_CODES.includes(rejection.code) ? 0 : input.frame.start
      const timeMicros = Math.max(statedMicros, state.acceptedMinute * MINUTE_MICROS)
      if (state.share === 0) state.sinceMicros = timeMicros
      state.share += (1 - state.share) / MEMORY_FRAMES
      if (state.share > FAIL_ABOVE_SHARE) state.standing = 'failed'
      if (state.standing !== 'failed') return
      // Said each time, since a replacement makes the ledger forget it.
      const detail = `has most of its recent frames rejected ${describe(rejection)}`
      const times = { sinceMicros: state.sinceMicros, timeMicros }
      context.send('sensor', { change: 'failed', channel: null, problem: 'rejected-frames', detail, ...times })
      // Nothing else may come from the part to keep its health and its fault published.
      context.unknown(timeMicros, 'Its frames are rejected.')
    },
    // A new component does not mend the sender.
    onRenewal() {},
  })
}

/** The same for a table, whose reader has counted its rows. The part recovers with a frame from after that table. */
export function reportRejectedRows({ start, durationMicros }: Frame, rows: RejectedRows): SensorReport {
  const isAfter = rows.place === 'after'
  const which = isAfter ? `its last ${rows.count}` : `${rows.count} of its ${rows.total}`
  const timeMicros = isAfter ? start + durationMicros : start
  const detail = `has ${which} ${rows.cells ? 'readings' : 'rows'} rejected ${describe(rows)}`
  return {
    change: 'failed',
    channel: rows.cells?.channel ?? null,
    problem: REJECTED_ROWS,
    detail,
    sinceMicros: timeMicros,
    timeMicros,
  }
}

function recoveryAt({ start }: Frame, channel: string | null, problem: string): SensorReport {
  return { change: 'recovered', channel, problem, detail: '', sinceMicros: start, timeMicros: start }
}

function describe({ code, reason }: Rejection): string {
  return `(${code}: ${reason.slice(0, MAX_REASON_LENGTH).replace(/\.$/, '')})`
}
