import type { InputSpec } from '../../operators/admission/input-spec.ts'
import { MINUTE_MICROS, SECOND_MICROS } from '../../schemas/time.ts'
import { RATE_HZ } from './features.ts'

const running = { channel: 'speed', magnitudeAbove: 20 }

/** From the default hunting limit, which is under the rail of a 0.5 g sensor. Sound running seldom peaks so high. */
const CLIPPED_BY_HUNTING = {
  fromMagnitude: 4,
  suspect: {
    condition: 'hunting',
    component: null,
    severity: 'urgent',
    summary:
      "The bogie's lateral vibration is beyond what its sensor can measure, which is strong enough to be hunting.",
    advice:
      'Tell operations now, so that they can decide on a speed limit. Then inspect the yaw dampers, the wheel profiles and the sensor, and fit one with a wider range.',
  },
} as const

export const input: InputSpec = {
  channels: [
    {
      name: 'lateral',
      unit: 'm/s2',
      presence: 'required',
      leastRateHz: RATE_HZ,
      sensor: {
        // Wide, because violent hunting must not be taken for a broken sensor.
        possible: [-500, 500],
        failAfterMicros: 10 * SECOND_MICROS,
        stuck: { afterMicros: 3 * SECOND_MICROS, leastSamples: RATE_HZ, while: running, expectChange: 'always' },
        saturation: { leastMagnitude: 0.2, blockSamples: 2000, danger: CLIPPED_BY_HUNTING },
      },
    },
    // A train may hold its speed exactly, so only the sibling can show that this one is stuck.
    {
      name: 'speed',
      unit: 'km/h',
      presence: 'required',
      sensor: { possible: [-600, 600], failAfterMicros: 30 * SECOND_MICROS },
    },
  ],
  // `hunting` stands for whatever was changed to cure it.
  components: ['lateral-damper', 'yaw-damper', 'hunting'],
  maxReorderMicros: 3 * SECOND_MICROS,
  silence: { afterMicros: 5 * MINUTE_MICROS, while: running, channel: 'lateral' },
  reprofiling: 'renews',
}
