import type { Random } from '../../algorithms/random.ts'
import { clamp } from '../../algorithms/statistics.ts'

/** One-sided, in m² per cycle/m, at a spatial frequency in cycles/m. */
type Spectrum = (frequency: number) => number

export interface Line {
  readonly alignment: Spectrum
  readonly crossLevel: Spectrum
  /** From 1 m up; 2 m if left out. The longest is 200 m. */
  readonly shortestWavelengthM?: number
  /** A fifth of the line lies in such curves. Their cant balances this speed. */
  readonly curves?: { readonly radiusM: number; readonly lengthM: number; readonly balancedMs: number }
}

type PowerLaw = readonly (readonly [upTo: number, coefficientMm2: number, exponent: number])[]

function piecewise(law: PowerLaw): Spectrum {
  return (frequency) => {
    const [, coefficientMm2, exponent] = law.find(([upTo]) => frequency <= upTo) ?? law[law.length - 1]
    return (1e-6 * coefficientMm2) / frequency ** exponent
  }
}

const chineseBallastless: Line = {
  alignment: piecewise([
    [0.045, 3.9513e-3, 1.867],
    [0.1234, 1.1047e-2, 1.5354],
    [0.5, 7.5633e-4, 2.8171],
  ]),
  crossLevel: piecewise([
    [0.0258, 3.6148e-3, 1.7278],
    [0.1163, 4.3685e-2, 1.0461],
    [0.5, 4.5867e-3, 2.0939],
  ]),
}

function germanShape(frequency: number): number {
  const wavenumberSquared = (2 * Math.PI * frequency) ** 2
  return (2 * Math.PI * 0.8246 ** 2) / ((wavenumberSquared + 0.0206 ** 2) * (wavenumberSquared + 0.8246 ** 2))
}

const germanLowDisturbance: Line = {
  alignment: (frequency) => 2.119e-7 * germanShape(frequency),
  crossLevel: (frequency) => (4 * 4.032e-7 * germanShape(frequency)) / (1 + (0.438 / (2 * Math.PI * frequency)) ** 2),
}

/** Multiplies power by `gain` at 20 m, with one log-log slope for longer waves and another for shorter ones. */
function reshaped(spectrum: Spectrum, gain: number, longTilt: number, shortTilt: number): Spectrum {
  return (frequency) => spectrum(frequency) * gain * (frequency / 0.05) ** (frequency < 0.05 ? longTilt : shortTilt)
}

function tilted(gain: number, tilt: number): Line {
  return {
    alignment: reshaped(chineseBallastless.alignment, gain, tilt, tilt),
    crossLevel: reshaped(chineseBallastless.crossLevel, gain, tilt, tilt),
  }
}

export const LINES = { A: chineseBallastless, B: tilted(1.6, 0.3), C: tilted(0.7, -0.3), D: germanLowDisturbance }
export type LineName = keyof typeof LINES

/** A random line for training: line A with a new level, slopes and peaks in its roughness spectrum. */
export function inventLine(random: Random): Line {
  if (random.next() < 0.4) return tilted(2 ** random.uniform(-1.3, 1.3), random.uniform(-0.5, 0.5))
  const gain = random.next() < 0.4 ? 2 ** random.uniform(-1.7, 1.7) : 2 ** random.uniform(1.7, 4.4)
  // Rough lines are rough mostly at long wavelengths, since grinding removes the short ones.
  const shortTilt = random.uniform(-0.5, 0.5) - 0.15 * Math.max(0, Math.log2(gain))
  const vary = (spectrum: Spectrum, scale: number): Spectrum => {
    const smooth = reshaped(spectrum, gain * scale, random.uniform(-0.6, 1.2), shortTilt + random.uniform(-0.2, 0.2))
    const [depth, pitch, phase] = [random.uniform(0, 0.45), random.uniform(1.5, 5), random.uniform(0, 2 * Math.PI)]
    return (frequency) => smooth(frequency) * Math.exp(depth * Math.sin(pitch * Math.log(frequency) + phase))
  }
  return {
    alignment: vary(chineseBallastless.alignment, 1),
    crossLevel: vary(chineseBallastless.crossLevel, 2 ** random.uniform(-1.2, 2.1)),
    shortestWavelengthM: random.next() < 0.8 ? 2 : random.uniform(1, 3),
  }
}

/** Another stretch of the line: rougher by `gainDb`, and by up to 3 dB more or less in each waveband. */
export function otherStretch(line: Line, gainDb: number, random: Random): Line {
  const vary = (spectrum: Spectrum): Spectrum => {
    const octavesDb = Array.from({ length: 12 }, () => gainDb + random.uniform(-3, 3))
    return (frequency) => {
      const place = clamp(Math.log2(frequency * 256), 0, octavesDb.length - 2)
      const octave = Math.floor(place)
      return (
        spectrum(frequency) *
        10 ** ((octavesDb[octave] + (place - octave) * (octavesDb[octave + 1] - octavesDb[octave])) / 10)
      )
    }
  }
  return { ...line, alignment: vary(line.alignment), crossLevel: vary(line.crossLevel) }
}
