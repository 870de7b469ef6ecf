// The operating context of each window: speed, ambient and effort, as they are now and through thermal lags.
import { fade, fadingGain } from '../../algorithms/fading-mean.ts'
import { median } from '../../algorithms/statistics.ts'
import { keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { DAY_MICROS } from '../../schemas/time.ts'
import { layoutOf, MISSING } from './channels.ts'
import { DUTY, SENSORS } from './tuning.ts'
import { type Window, windowFields } from './windows.ts'

/**
 * Places in `Reading.duty`, to which stored normals refer. Each of the first three is followed by its lags. `COLD` is what
 * the part read at its last long standstill, `COLD_DAYS` ago.
 */
export const [HEAT, AMBIENT, EFFORT, LOG_SPEED, AIR, COLD, COLD_DAYS] = [0, 4, 8, 12, 13, 14, 15]
const DRIVES = [HEAT, AMBIENT, EFFORT]
/** What a temperature or an unknown channel may depend on, and what vibration and impact may. */
export const SLOW_INPUTS = Array.from({ length: LOG_SPEED + 1 }, (_, place) => place)
export const QUICK_INPUTS = [EFFORT, LOG_SPEED]
/** A range of the logarithm of speed that holds every train's. */
export const ANY_SPEED = { slowest: 0, fastest: Math.log(1000) }

export const readingSchema = avro.record('Reading', { ...windowFields, duty: avro.float32Array })
export type Reading = Readonly<avro.Infer<typeof readingSchema>>

const stateSchema = avro.record('Duty', {
  /** As in a reading, but with the lags at the end of the window. */
  duty: avro.float32Array,
  /** When each drive was last read. */
  readMicros: avro.float64Array,
  timeMicros: avro.double,
  movedMicros: avro.double,
  coldMicros: avro.double,
})
type State = avro.Infer<typeof stateSchema>

export function describeDuty(): Step<Window, Reading> {
  const blank = (): Float32Array => new Float32Array(COLD_DAYS + 1).fill(MISSING)
  return keyedStep<Window, Reading, State>({
    name: 'duty',
    scope: 'part',
    lanes: 'separate',
    state: {
      schema: stateSchema,
      version: 1,
      initial: () => ({
        duty: blank(),
        readMicros: new Float64Array(DRIVES.length),
        timeMicros: 0,
        movedMicros: Number.MAX_SAFE_INTEGER,
        coldMicros: 0,
      }),
    },
    onData(state, window, context) {
      const { speed, ambient, effort, thermometers } = layoutOf(window.layout)
      const { levels, timeMicros, lengthMicros, coveredMicros, motion } = window
      // A gap counts as time under the present duty. If the part stood instead, it reads cool, which blames nothing.
      const stepMicros = Math.max(lengthMicros, Math.abs(timeMicros - state.timeMicros))
      const share = motion === 'running' ? Math.min(1, coveredMicros / lengthMicros) : 1
      const duty = blank()
      if (speed) duty[LOG_SPEED] = levels[speed.index]
      const drives = [
        share * Math.exp(DUTY.heatExponent * duty[LOG_SPEED]),
        ambient ? levels[ambient.index] : MISSING,
        effort ? share * levels[effort.index] : MISSING,
      ]
      DRIVES.forEach((place, drive) => {
        if (Number.isFinite(drives[drive])) [state.duty[place], state.readMicros[drive]] = [drives[drive], timeMicros]
        if (Math.abs(timeMicros - state.readMicros[drive]) > DUTY.standsMicros) return
        const now = (duty[place] = state.duty[place])
        DUTY.lagsMicros.forEach((lagMicros, lag) => {
          const at = place + 1 + lag
          const before = state.duty[at] === MISSING ? now : state.duty[at]
          state.duty[at] = fade(before, now, fadingGain(stepMicros, lagMicros))
          duty[at] = (before + state.duty[at]) / 2
        })
      })
      if (duty[AMBIENT] === MISSING) {
        const celsius = median(thermometers.map(({ index }) => levels[index]).filter(Number.isFinite))
        const warmed = state.duty[AIR] + DUTY.warmingKelvinPerMicro * stepMicros
        state.duty[AIR] = celsius < warmed ? celsius : warmed
        if (motion !== 'parked' || state.movedMicros > timeMicros) state.movedMicros = timeMicros
        if (timeMicros - state.movedMicros >= SENSORS.cold.afterMicros && Number.isFinite(celsius))
          [state.duty[COLD], state.coldMicros] = [celsius, timeMicros]
        duty[COLD] = state.duty[COLD]
        duty[COLD_DAYS] = Math.abs(timeMicros - state.coldMicros) / DAY_MICROS
      } else state.duty[AIR] = duty[AMBIENT]
      duty[AIR] = state.duty[AIR]
      state.timeMicros = timeMicros
      const { layout, endMicros, pastLimit } = window
      context.emit({ layout, lengthMicros, endMicros, timeMicros, coveredMicros, motion, levels, pastLimit, duty })
    },
    onRenewal() {},
  })
}
