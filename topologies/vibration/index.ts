// Bearing defects and wheel flats in raw vibration, by the squared envelope spectrum (Randall and Antoni, "Rolling element
// bearing diagnostics: a tutorial", Mechanical Systems and Signal Processing 25, 2011). It needs no baseline and no labels.
//
//   seconds → envelopes at equal angles of the shaft → families of lines → evidence over captures → findings
import type { SensorRules } from '../../operators/admission/input-spec.ts'
import { defineTopology } from '../../operators/topology.ts'
import { MINUTE_MICROS, SECOND_MICROS } from '../../schemas/time.ts'
import { assess } from './assess.ts'
import { diagnose } from './diagnose.ts'
import { weighEvidence } from './evidence.ts'
import { options } from './options.ts'
import { CALIBRATED, cutSeconds } from './seconds.ts'
import { checkLevels } from './sensors/levels.ts'
import { gatherWindows } from './windows.ts'

const upTo = (magnitude: number): SensorRules => ({
  possible: [-magnitude, magnitude],
  failAfterMicros: 3 * SECOND_MICROS,
  recoverAfterMicros: 4 * SECOND_MICROS,
})
/** Clipping is no failure here: it is the hardest impacts that clip, and their lines are still there. */
const accelerometer: SensorRules = {
  // A sensor that is not calibrated may give the counts of a 32-bit converter.
  ...upTo(2 ** 32),
  stuck: {
    afterMicros: SECOND_MICROS / 2,
    leastSamples: 1000,
    expectChange: 'always',
    while: { channel: 'speed', magnitudeAbove: 10 },
  },
}

export default defineTopology({
  name: 'vibration',
  input: {
    channels: [
      {
        name: /.\.acceleration$/,
        unit: CALIBRATED,
        nominalScales: { 1: 1 },
        presence: 'optional',
        leastRateHz: 5000,
        sensor: accelerometer,
      },
      { name: /.\.shaft$/, unit: 'r/min', presence: 'optional', sensor: upTo(15_000) },
      { name: 'speed', unit: 'km/h', presence: 'optional', sensor: upTo(650) },
    ],
    components: [],
    // Ten captures of its siblings.
    silence: { afterMicros: 40 * SECOND_MICROS, while: { channel: 'speed', magnitudeAbove: 10 }, channel: null },
    reprofiling: 'renews',
  },
  options,
  detect: (frames, settings) =>
    frames
      .pipe(cutSeconds(settings.options))
      .pipe(gatherWindows)
      .pipe(diagnose(settings.options))
      .pipe(checkLevels)
      .pipe(weighEvidence)
      .pipe(assess),
  faults: {
    // Thirty to forty captures of 4 s.
    clearAfterMicros: 2 * MINUTE_MICROS,
    curedByReprofiling: ['wheel-flat'],
    // A bearing is replaced whole, and its wheel is another matter.
    isSameFailure: (one, other) =>
      one.component === other.component &&
      ([one, other].every(({ condition }) => condition !== 'wheel-flat') ||
        [one, other].some(({ condition }) => condition === 'anomaly')),
  },
  // The first and the last second of a capture of 4 s.
  healthEveryMicros: 3 * SECOND_MICROS,
})
