// Without a speed channel, a part's own vibration says when it runs.
import { median } from '../../algorithms/statistics.ts'
import { keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { DAY_MICROS } from '../../schemas/time.ts'
import { FULL_WEAR, layoutOf, LOG_PER_DECIBEL, type Quantity } from './channels.ts'
import { paceOf } from './pace.ts'
import type { Reading } from './signals.ts'

const stateSchema = avro.record('RunningLevel', {
  /** The quantity that is watched. Null before the first window. */
  quantity: avro.nullable(avro.oneOf(['vibration', 'impact'])),
  /** The mean logarithm of its amplitude while running. */
  level: avro.double,
  windows: avro.double,
  startMicros: avro.double,
  ranMicros: avro.double,
})
type State = avro.Infer<typeof stateSchema>

/** Track and speed move the amplitude by less than this factor of four, and a standstill by far more. */
const STANDSTILL_DROP = Math.log(4)
const LOG_PER_WEAR_UNIT = { vibration: FULL_WEAR.vibration, impact: FULL_WEAR.impact * LOG_PER_DECIBEL }
/** In m/s². No bogie runs so quietly. A small machine may, so the level must also leap before it is distrusted. */
const STILL_LEVEL = Math.log(0.02 * 9.80665)
/** A level that is not seen again for this long, while learning, was a glitch. */
const GLITCH_MICROS = 4 * DAY_MICROS

/** The median of one quantity over a part's points, as the logarithm of an amplitude. NaN if none has it. */
export function shakingOf({ layout, signals }: Reading, wanted: Exclude<Quantity, 'temperature'>): number {
  const channels = layoutOf(layout).pointChannels.filter(({ quantity }) => quantity === wanted)
  return LOG_PER_WEAR_UNIT[wanted] * median(channels.map(({ index }) => signals[index]).filter(Number.isFinite))
}

export function inferMotion(baselineMicros: number): Step<Reading, Reading> {
  const initial = (): State => ({ quantity: null, level: 0, windows: 0, startMicros: 0, ranMicros: 0 })
  return keyedStep<Reading, Reading, State>({
    name: 'running-level',
    scope: 'part',
    lanes: 'shared',
    state: { schema: stateSchema, version: 1, role: 'baseline', initial },
    onData(state, reading, context) {
      if (reading.motion !== 'unmeasured') return context.emit(reading)
      const quantity =
        state.quantity ?? (['vibration', 'impact'] as const).find((each) => !Number.isNaN(shakingOf(reading, each)))
      // A part with nothing to tell by must be taken to run, and a rig that stops is news.
      const isRig = paceOf(reading.lengthMicros) === 'rig'
      const level = quantity ? shakingOf(reading, quantity) : Number.NaN
      if (Number.isNaN(level)) return context.emit(!quantity || isRig ? { ...reading, motion: 'running' } : reading)

      const { timeMicros } = reading
      const hasLeapt = level > state.level + 1.5 * STANDSTILL_DROP
      const wasStill = quantity === 'vibration' && state.level < STILL_LEVEL
      const isOpen = !isRig && state.windows !== Infinity
      const isMistaken = (hasLeapt && (wasStill || isOpen)) || (isOpen && timeMicros - state.ranMicros > GLITCH_MICROS)
      if (context.lane === 'live' && (state.windows === 0 || isMistaken)) {
        // What has been learned so far was a standstill, so the baselines further on must start again.
        if (state.windows > 0) context.send('renewal', { timeMicros, cause: 'part-replaced', component: null })
        Object.assign(state, { quantity, level, windows: 0, startMicros: timeMicros })
      }
      const isRunning = isRig || level > state.level - STANDSTILL_DROP
      if (context.lane === 'live' && state.windows !== Infinity && isRunning) {
        state.level += (level - state.level) / ++state.windows
        state.ranMicros = timeMicros
        // A mean over infinitely many windows is frozen.
        if (timeMicros - state.startMicros >= baselineMicros) state.windows = Infinity
      }
      context.emit({ ...reading, motion: isRunning ? 'running' : 'slow' })
    },
    onRenewal(state, { component }) {
      if (component === null) Object.assign(state, initial())
    },
  })
}
