// What admission checks on each channel, sample by sample.
import type { SensorRules } from '../../../operators/admission/input-spec.ts'
import { DAMPER_RATE_HZ } from '../spectra.ts'
import { LATERAL_SENSOR, MOVING_ABOVE_KMH, SPEED_SENSOR } from '../tuning.ts'

export const WHILE_RUNNING = { channel: 'speed', magnitudeAbove: MOVING_ABOVE_KMH }

const CLIPPED_BY_HUNTING = {
  fromMagnitude: LATERAL_SENSOR.huntingClipMagnitude,
  suspect: {
    condition: 'hunting',
    component: null,
    severity: 'urgent',
    summary:
      "The bogie's lateral vibration is beyond what its sensor can measure, which is strong enough to be hunting.",
    advice:
      'Tell operations now, so that they can decide on a speed limit. Then inspect the dampers, the wheel profiles and the sensor, and fit one with a wider range.',
  },
} as const

export const LATERAL_RULES: SensorRules = {
  possible: [-LATERAL_SENSOR.mostMagnitude, LATERAL_SENSOR.mostMagnitude],
  failAfterMicros: LATERAL_SENSOR.failAfterMicros,
  stuck: {
    afterMicros: LATERAL_SENSOR.stuckAfterMicros,
    leastSamples: DAMPER_RATE_HZ,
    while: WHILE_RUNNING,
    expectChange: 'always',
  },
  saturation: { ...LATERAL_SENSOR.saturation, danger: CLIPPED_BY_HUNTING },
}

/** A train may hold its speed exactly, so a stuck reading is left to the comparison with the sibling's. */
export const SPEED_RULES: SensorRules = {
  possible: [-SPEED_SENSOR.mostKmh, SPEED_SENSOR.mostKmh],
  failAfterMicros: SPEED_SENSOR.failAfterMicros,
}
