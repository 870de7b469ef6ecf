import type { ChannelSpec, InputSpec } from '../../operators/admission/input-spec.ts'
import { MINUTE_MICROS, SECOND_MICROS } from '../../schemas/time.ts'

/** A demand above this applies the brake. */
export const APPLIED_KPA = 20

const whileApplied = { channel: 'demand', magnitudeAbove: APPLIED_KPA }

function pressure(name: string, presence: ChannelSpec['presence'], stuckAfterMicros?: number): ChannelSpec {
  const stuck = { leastSamples: 20, while: whileApplied, expectChange: 'if-it-was-noisy' } as const
  return {
    name,
    unit: 'kPa',
    presence,
    sensor: {
      possible: [-50, 1500],
      failAfterMicros: 10 * SECOND_MICROS,
      // Some thirty applications, so that a sensor which clips only in hard braking does not come and go.
      recoverAfterMicros: 10 * MINUTE_MICROS,
      stuck: stuckAfterMicros === undefined ? undefined : { ...stuck, afterMicros: stuckAfterMicros },
    },
  }
}

/** Shorter than any hold that is judged, so that a frozen or clipped hold is never taken for a leak. */
const HOLD_STUCK_MICROS = 2.5 * SECOND_MICROS

export const input: InputSpec = {
  channels: [
    { ...pressure('demand', 'required'), leastRateHz: 10 },
    { ...pressure('cv1', 'required', HOLD_STUCK_MICROS), leastRateHz: 50 },
    { ...pressure('bc', 'required', HOLD_STUCK_MICROS), leastRateHz: 50 },
    pressure('cv2', 'optional', 2 * MINUTE_MICROS),
    pressure('reservoir', 'optional', 2 * MINUTE_MICROS),
  ],
  components: [],
  // A dozen applications or so. Cars blend in their friction brakes at different times, so a few prove nothing.
  silence: { afterMicros: 4 * MINUTE_MICROS, while: whileApplied, channel: 'bc' },
}
