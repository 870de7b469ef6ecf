import type { InputSpec, SensorRules } from '../../operators/admission/input-spec.ts'
import { HOUR_MICROS, MINUTE_MICROS } from '../../schemas/time.ts'
import type { Pace } from './pace.ts'

export function inputFor(pace: Pace, gateKmh: number): InputSpec {
  const failAfterMicros = (pace === 'fleet' ? 30 : 3) * MINUTE_MICROS
  const running = { channel: 'speed', magnitudeAbove: gateKmh }
  const rules = (possible?: [number, number], stuckAfterMicros = failAfterMicros): SensorRules => ({
    possible,
    failAfterMicros,
    // A loose probe reads plausibly between its fits.
    recoverAfterMicros: 12 * failAfterMicros,
    stuck: { afterMicros: stuckAfterMicros, leastSamples: 12, while: running, expectChange: 'if-it-varied' },
  })
  return {
    channels: [
      { name: 'speed', unit: 'km/h', presence: 'optional', sensor: rules([-650, 650], 6 * HOUR_MICROS) },
      { name: 'ambient', unit: 'Cel', presence: 'optional', sensor: rules([-70, 80], HOUR_MICROS) },
      // Grease and probes have failed well below 250 °C, and a bearing on its way there has long been reported.
      { name: /.\.temperature$/, unit: 'Cel', presence: 'optional', sensor: rules([-70, 250]) },
      { name: /.\.vibration$/, unit: 'm/s2', presence: 'optional', sensor: rules([-5000, 5000]) },
      { name: /.\.impact$/, unit: 'dB', presence: 'optional', sensor: rules([-150, 200]) },
    ],
    otherChannels: rules(),
    components: [],
    // Rigs that share a train name start and stop as they please.
    silence: pace === 'fleet' ? { afterMicros: 2 * HOUR_MICROS, while: running, channel: null } : undefined,
  }
}
