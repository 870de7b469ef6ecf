import type { ChannelSpec, InputSpec } from '../../operators/admission/input-spec.ts'
import { MINUTE_MICROS, SECOND_MICROS } from '../../schemas/time.ts'
import { APPLIED_KPA } from './tuning.ts'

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

const FULL_SERVICE_KPA = 400
const NOTCH_KPA = 50
const demand = pressure('demand', 'required')

export const input: InputSpec = {
  channels: [
    {
      ...demand,
      leastRateHz: 1,
      // Only what counts as released depends on these, since each valve learns its own gain. A plain number may be a
      // share of full service or a notch, so the possible range leaves room for 16 of it.
      nominalScales: { '1': FULL_SERVICE_KPA, notch: NOTCH_KPA, notches: NOTCH_KPA, step: NOTCH_KPA },
      sensor: { ...demand.sensor!, possible: [-50, 16 * FULL_SERVICE_KPA] },
    },
    { ...pressure('bc', 'required', HOLD_STUCK_MICROS), leastRateHz: 1 },
    { ...pressure('cv1', 'optional', HOLD_STUCK_MICROS), leastRateHz: 1 },
    pressure('cv2', 'optional', 2 * MINUTE_MICROS),
    pressure('reservoir', 'optional', 2 * MINUTE_MICROS),
    // Any measure of the car's load will do, since the baseline learns what it does to the pressure.
    { name: 'load', unit: 'kPa', nominalScales: { '1': 1, t: 1, kg: 1 }, presence: 'optional' },
  ],
  components: [],
  // A dozen applications or so. Cars blend in their friction brakes at different times, so a few prove nothing.
  silence: { afterMicros: 4 * MINUTE_MICROS, while: whileApplied, channel: 'bc' },
}
