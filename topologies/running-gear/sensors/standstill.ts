// Sensor checks that need a physical reference, which a standstill gives: cold bearings agree, and nothing shakes.
import { fade, fadingGain } from '../../../algorithms/fading-mean.ts'
import { median } from '../../../algorithms/statistics.ts'
import { touches } from '../../../operators/item.ts'
import { alarmsSchema, renewAlarms, sensorAlarm } from '../../../operators/kit/sensor-alarm.ts'
import { type Context, keyedStep, type Step } from '../../../operators/step.ts'
import * as avro from '../../../schemas/avro.ts'
import { forget } from '../by-name.ts'
import { layoutOf } from '../channels.ts'
import { standstillFromV1 } from '../migration.ts'
import { shakingOf } from '../motion.ts'
import { SENSORS } from '../tuning.ts'
import type { Window } from '../windows.ts'
import { checkZeros, zeroSchema } from './zeros.ts'

const { cold } = SENSORS
const contradicted = sensorAlarm({ problem: 'contradicted', failAfter: { count: 6 }, recoverAfter: { count: 3 } })

const stateSchema = avro.record('Standstill', {
  zeros: avro.map('ChannelZero', zeroSchema),
  movedMicros: avro.double,
  /** The logarithm of the part's usual vibration while running. */
  shaking: avro.nullable(avro.double),
  alarms: alarmsSchema,
})
export type Standstill = avro.Infer<typeof stateSchema>

export function checkAtStandstill(): Step<Window, Window> {
  return keyedStep<Window, Window, Standstill>({
    name: 'standstill',
    scope: 'part',
    lanes: 'separate',
    state: {
      schema: stateSchema,
      version: 2,
      upgrades: { 1: standstillFromV1 },
      maxBytes: 256 * 1024,
      initial: () => ({ zeros: new Map(), movedMicros: 0, shaking: null, alarms: new Map() }),
    },
    onData(state, window, context) {
      const { speed, ambient, thermometers } = layoutOf(window.layout)
      if (!speed) return context.emit(window)
      const isShaking = checkSpeed(state, window, context)
      if (window.motion !== 'parked' || isShaking) state.movedMicros = window.timeMicros
      else if (Math.abs(window.timeMicros - state.movedMicros) >= cold.afterMicros)
        checkZeros(state.zeros, state.alarms, window, context)
      let { levels } = window
      for (const { name, index } of ambient ? [ambient, ...thermometers] : thermometers) {
        const driftKelvin = state.zeros.get(name)?.driftKelvin
        if (driftKelvin) levels = levels.with(index, levels[index] - driftKelvin)
      }
      context.emit(levels === window.levels ? window : { ...window, levels })
    },
    onRenewal({ zeros, alarms }, renewal) {
      forget(zeros, (name) => touches(renewal.component, name))
      renewAlarms(alarms, renewal)
    },
  })
}

/** Returns whether a part that is said to be parked shakes as it does at speed. */
function checkSpeed(state: Standstill, window: Window, context: Context<Window>): boolean {
  const { motion, timeMicros, coveredMicros } = window
  const levels = shakingOf(window, 'vibration')
  // One accelerometer against one speedometer is a tie.
  const level = levels.length < 2 ? undefined : Math.min(median(levels), levels.toSorted((a, b) => b - a)[1])
  if (motion === 'running' && level !== undefined)
    state.shaking = fade(state.shaking ?? level, level, fadingGain(coveredMicros, cold.afterMicros))
  const nearness =
    motion === 'parked' && level !== undefined && state.shaking !== null
      ? Math.exp(level - state.shaking) / SENSORS.runningVibrationShare
      : 0
  // The nights would clear a speed that is stuck at zero, so only running does.
  if (nearness > 1 || motion === 'running' || !state.alarms.get('speed')?.hasFailed) {
    const detail = 'reads zero while the bearings shake as they do at speed'
    contradicted.observe(state.alarms, { channel: 'speed', timeMicros, nearness, detail }, context)
  }
  return nearness > 1
}
