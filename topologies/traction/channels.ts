import type { InputSpec } from '../../operators/admission/input-spec.ts'
import { MINUTE_MICROS, SECOND_MICROS } from '../../schemas/time.ts'

export const LEGS = ['a', 'b', 'c'] as const
/** Switch k belongs to leg k % 3, and its partner is switch (k + 3) % 6. */
export const SWITCHES = ['upper', 'lower'].flatMap((side) => LEGS.map((leg) => `${leg}.${side}`))

export const CURRENTS = LEGS.map((leg) => `i${leg}`)
export const VCES = SWITCHES.map((name) => `${name}.vce`)
export const GATES = SWITCHES.map((name) => `${name}.gate`)
export const FLAGS = SWITCHES.map((name) => `${name}.desaturation`)
export const LINK = 'udc'
export const TEMPERATURE = 'stator.temperature'

/** Gates and flags are on above this. */
export const LOGIC_THRESHOLD = 0.5

export function partnerOf(switchIndex: number): number {
  return (switchIndex + 3) % 6
}

/** The two switches of the other legs, on the other rail, through which this switch's current comes back. */
export function returnPathsOf(switchIndex: number): [number, number] {
  const otherRail = switchIndex < 3 ? 3 : 0
  return [otherRail + ((switchIndex + 1) % 3), otherRail + ((switchIndex + 2) % 3)]
}

/** The sign of the phase current that the switch's IGBT carries. */
export function forwardSignOf(switchIndex: number): number {
  return switchIndex < 3 ? 1 : -1
}

// These times are of recorded samples: 0.2 s is one capture. Sensors that stick, clip or drift are found by Kirchhoff's
// laws in a later step, because a constant current or gate is normal in a coasting drive.
const failAfterMicros = 0.3 * SECOND_MICROS
const optional = (name: string, unit: string, possible: [number, number]): InputSpec['channels'][number] => ({
  name,
  unit,
  presence: 'optional',
  sensor: { possible, failAfterMicros },
})

export const input: InputSpec = {
  channels: [
    ...CURRENTS.map((name) => ({
      ...optional(name, 'A', [-20_000, 20_000]),
      presence: 'required' as const,
      leastRateHz: 1000,
    })),
    ...VCES.map((name) => optional(name, 'V', [-1000, 15_000])),
    ...[...GATES, ...FLAGS].map((name) => optional(name, '1', [-0.25, 1.25])),
    {
      ...optional(LINK, 'V', [-1000, 15_000]),
      sensor: {
        possible: [-1000, 15_000],
        failAfterMicros,
        stuck: { afterMicros: 2 * SECOND_MICROS, leastSamples: 10, expectChange: 'if-it-varied' },
      },
    },
    {
      name: TEMPERATURE,
      unit: 'Cel',
      presence: 'optional',
      sensor: {
        possible: [-60, 300],
        failAfterMicros,
        stuck: { afterMicros: MINUTE_MICROS, leastSamples: 100, expectChange: 'if-it-varied' },
      },
    },
  ],
  // About an hour of running at one capture in five seconds. One motor car may well idle while the others pull.
  silence: { afterMicros: 2 * MINUTE_MICROS, channel: null },
}
