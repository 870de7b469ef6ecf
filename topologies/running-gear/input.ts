import type { InputSpec, SensorRules } from '../../operators/admission/input-spec.ts'
import { HOUR_MICROS, MINUTE_MICROS } from '../../schemas/time.ts'
import { isShort, windowMicrosFor } from './pace.ts'
import { SENSORS } from './tuning.ts'

const RAW_WAVEFORM = {
  aboveHz: 50,
  remedy:
    'That is a raw waveform. Send its RMS over each second or longer, with the mean taken off, or send it as P.acceleration to the vibration topology.',
}

export function inputFor(baselineMicros: number, gateKmh: number): InputSpec {
  const isBrief = isShort(windowMicrosFor(baselineMicros))
  const failAfterMicros = (isBrief ? 3 : 30) * MINUTE_MICROS
  const running = { channel: 'speed', magnitudeAbove: gateKmh }
  const rules = (possible?: [number, number], stuckAfterMicros = failAfterMicros): SensorRules => ({
    possible,
    failAfterMicros,
    slowLog: SENSORS.slowLog,
    // A loose probe reads plausibly between its fits.
    recoverAfterMicros: 12 * failAfterMicros,
    stuck: { afterMicros: stuckAfterMicros, leastSamples: 12, while: running, expectChange: 'if-it-varied' },
  })
  return {
    channels: [
      { name: 'speed', unit: 'km/h', presence: 'optional', sensor: rules([-650, 650], 6 * HOUR_MICROS) },
      // Overcast weather stays within one whole degree for hours.
      { name: 'ambient', unit: 'Cel', presence: 'optional', sensor: rules([-70, 80], 12 * HOUR_MICROS) },
      // In any unit. It rests at zero or at its limit for hours, and is never itself a fault.
      { name: 'effort', presence: 'optional' },
      // Grease and probes have failed well below 250 °C, and a bearing on its way there has long been reported.
      { name: /.\.temperature$/, unit: 'Cel', presence: 'optional', sensor: rules([-70, 250]) },
      { name: /.\.vibration$/, unit: 'm/s2', presence: 'optional', tooFast: RAW_WAVEFORM, sensor: rules([-1, 5000]) },
      { name: /.\.impact$/, unit: 'dB', presence: 'optional', sensor: rules([-150, 200]) },
    ],
    otherChannels: rules(),
    components: [],
    // Rigs that share a train name start and stop as they please.
    silence: isBrief ? undefined : { afterMicros: 2 * HOUR_MICROS, while: running, channel: null },
  }
}
