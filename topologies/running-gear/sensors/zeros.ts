// The thermometers of a cold, parked part agree, which shows how far each has drifted.
import { fade, fadingGain } from '../../../algorithms/fading-mean.ts'
import { median } from '../../../algorithms/statistics.ts'
import { type Alarms, sensorAlarm } from '../../../operators/kit/sensor-alarm.ts'
import type { Context } from '../../../operators/step.ts'
import * as avro from '../../../schemas/avro.ts'
import { entryOf } from '../by-name.ts'
import { layoutOf, MISSING } from '../channels.ts'
import { SENSORS } from '../tuning.ts'
import type { Window } from '../windows.ts'

const { cold, drift } = SENSORS
const drifting = sensorAlarm({
  problem: 'drifting',
  failAfter: { count: 1 },
  recoverAfter: { count: 3 },
  releaseAt: 0.5,
})

export const zeroSchema = avro.record('ThermometerZero', {
  /** What it read over the others on the first cold windows: the mean, the summed squares about it, and the count. */
  kelvin: avro.double,
  squares: avro.double,
  windows: avro.int,
  learnedMicros: avro.double,
  /** The fading mean of its error since, and when that was last added to. */
  errorKelvin: avro.double,
  seenMicros: avro.double,
  /** That error once it is beyond doubt. It is taken off the readings. */
  driftKelvin: avro.double,
  soundMicros: avro.double,
})
type Zero = avro.Infer<typeof zeroSchema>

export function newZero(timeMicros: number): Zero {
  const times = {
    learnedMicros: timeMicros + SENSORS.zero.learningMicros,
    seenMicros: timeMicros,
    soundMicros: timeMicros,
  }
  return { kelvin: 0, squares: 0, windows: 0, errorKelvin: 0, driftKelvin: 0, ...times }
}

/**
 * The part counts as cold only if all its thermometers but one agree, and the air with them. A bearing cools within hours,
 * so only an error that outlasts a day's running is a fault. The drift is taken off, so the point is still watched.
 */
export function checkZeros(zeros: Map<string, Zero>, alarms: Alarms, window: Window, context: Context<Window>): void {
  const { levels, timeMicros } = window
  const { ambient, thermometers } = layoutOf(window.layout)
  const channels = [...thermometers, ...(ambient ? [ambient] : [])].filter(({ index }) => levels[index] !== MISSING)
  const celsius = channels.map(({ name, index }) => levels[index] - (zeros.get(name)?.kelvin ?? 0))
  const middle = median(celsius)
  const odd = channels.filter(
    ({ name }, at) => Math.abs(celsius[at] - middle - (zeros.get(name)?.driftKelvin ?? 0)) > cold.agreeKelvin,
  )
  if (odd.length > 1 || channels.length < (ambient && !odd.includes(ambient) ? 3 : 4)) return
  for (const { name, index } of channels) {
    const zero = entryOf(zeros, name, () => newZero(timeMicros))
    const step = levels[index] - middle - zero.kelvin
    if ((timeMicros < zero.learnedMicros || zero.windows < SENSORS.zero.leastWindows) && !alarms.has(name)) {
      zero.kelvin += step / ++zero.windows
      zero.squares += step * step * (1 - 1 / zero.windows)
      zero.soundMicros = timeMicros
      continue
    }
    const errorKelvin = fade(
      zero.errorKelvin,
      step,
      fadingGain(Math.abs(timeMicros - zero.seenMicros), cold.memoryMicros),
    )
    const noiseKelvin = drift.correctedDeviations * Math.sqrt(zero.squares / Math.max(1, zero.windows))
    const driftKelvin = Math.abs(errorKelvin) >= Math.max(drift.correctedKelvin, noiseKelvin) ? errorKelvin : 0
    if (Math.abs(zero.errorKelvin) < drift.faultKelvin) zero.soundMicros = timeMicros
    Object.assign(zero, { errorKelvin, driftKelvin, seenMicros: timeMicros })
    const size = Math.min(Math.abs(errorKelvin), (drift.faultKelvin * Math.abs(errorKelvin)) / (noiseKelvin || 1))
    const lasted = Math.abs(timeMicros - zero.soundMicros) / drift.lastsMicros
    const nearness = alarms.has(name)
      ? size / drift.faultKelvin
      : Math.min(size / drift.faultKelvin, Math.max(lasted, 1))
    const detail = `has drifted: on the cold, parked bogie it reads ${Math.abs(errorKelvin).toFixed(0)} K too ${errorKelvin > 0 ? 'high' : 'low'}`
    drifting.observe(alarms, { channel: name, timeMicros, fromMicros: zero.soundMicros, nearness, detail }, context)
  }
}
