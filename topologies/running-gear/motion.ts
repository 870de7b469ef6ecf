// Without a speed channel, a part's own vibration says when it runs.
import { median } from '../../algorithms/statistics.ts'
import { keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { kindOf, layoutOf, LOG_PER_DECIBEL, MISSING } from './channels.ts'
import type { BaselineOf } from './learning.ts'
import { FULL_WEAR, SENSORS } from './tuning.ts'
import type { Window } from './windows.ts'

const SHAKING = ['vibration', 'impact'] as const
const LOG_PER_WEAR_UNIT = { vibration: FULL_WEAR.vibration, impact: FULL_WEAR.impact * LOG_PER_DECIBEL }
const DROP = Math.log(SENSORS.standstillDrop)
const STILL = Math.log(SENSORS.stillVibration)

const stateSchema = avro.record('RunningLevel', {
  /** The quantity that is watched. Null before the first window. */
  quantity: avro.nullable(avro.oneOf(SHAKING)),
  /** The mean logarithm of its amplitude while running. */
  level: avro.double,
  /** Infinite once the level is frozen. */
  windows: avro.double,
  startMicros: avro.double,
  ranMicros: avro.double,
})
type State = avro.Infer<typeof stateSchema>

/** One quantity on each of a part's points, as the logarithm of an amplitude. */
export function shakingOf({ layout, levels }: Window, wanted: (typeof SHAKING)[number]): number[] {
  return layoutOf(layout)
    .pointChannels.filter(({ quantity, index }) => quantity === wanted && levels[index] !== MISSING)
    .map(({ index, fullWear }) => (LOG_PER_WEAR_UNIT[wanted] * levels[index]) / fullWear)
}

export function inferMotion(baselineOf: BaselineOf): Step<Window, Window> {
  const initial = (): State => ({ quantity: null, level: 0, windows: 0, startMicros: 0, ranMicros: 0 })
  return keyedStep<Window, Window, State>({
    name: 'running-level',
    scope: 'part',
    lanes: 'shared',
    state: { schema: stateSchema, version: 1, role: 'baseline', initial },
    onData(state, window, context) {
      if (window.motion !== 'unmeasured') return context.emit(window)
      const quantity = state.quantity ?? SHAKING.find((each) => shakingOf(window, each).length > 0)
      const level = quantity ? median(shakingOf(window, quantity)) : Number.NaN
      // A part with nothing to tell by must be taken to run.
      if (Number.isNaN(level)) return context.emit({ ...window, motion: 'running' })
      // A small machine may run so quietly, but points that are named as a bogie's do not.
      if (quantity === 'vibration' && level < STILL && layoutOf(window.layout).points.some(({ name }) => kindOf(name)))
        return context.emit({ ...window, motion: 'slow' })

      const { timeMicros } = window
      const baselineMicros = baselineOf(context.part)
      const isLearning = state.windows !== Infinity
      const wasStandstill = isLearning && level > state.level + Math.log(SENSORS.startRise)
      const wasGlitch = isLearning && timeMicros - state.ranMicros > baselineMicros / 2
      if (context.lane === 'live' && (state.windows === 0 || wasStandstill || wasGlitch)) {
        // What has been learned so far was not running, so the baselines further on must start again.
        if (state.windows > 0) context.send('renewal', { timeMicros, cause: 'part-replaced', component: null })
        Object.assign(state, { quantity, level, windows: 0, startMicros: timeMicros })
      }
      const isRunning = level > state.level - DROP
      if (context.lane === 'live' && state.windows !== Infinity && isRunning) {
        state.level += (level - state.level) / ++state.windows
        state.ranMicros = timeMicros
        if (timeMicros - state.startMicros >= baselineMicros) state.windows = Infinity
      }
      context.emit({ ...window, motion: isRunning ? 'running' : 'slow' })
    },
    onRenewal(state, { component }) {
      if (component === null) Object.assign(state, initial())
    },
  })
}
