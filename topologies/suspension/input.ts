import type { InputSpec } from '../../operators/admission/input-spec.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import { LATERAL_RULES, SPEED_RULES, WHILE_RUNNING } from './sensors/rules.ts'
import { LATERAL_SENSOR } from './tuning.ts'

export function inputFrom(leastRateHz: number): InputSpec {
  return {
    channels: [
      { name: 'lateral', unit: 'm/s2', presence: 'required', leastRateHz, sensor: LATERAL_RULES },
      { name: 'speed', unit: 'km/h', presence: 'required', sensor: SPEED_RULES },
    ],
    // `hunting` stands for whatever was changed to cure it.
    components: ['lateral-damper', 'yaw-damper', 'hunting'],
    maxReorderMicros: 3 * SECOND_MICROS,
    silence: { afterMicros: LATERAL_SENSOR.silentAfterMicros, while: WHILE_RUNNING, channel: 'lateral' },
    reprofiling: 'renews',
  }
}
