// A point's usual level at each speed, learned from its first windows there.
import * as avro from '../../schemas/avro.ts'
import { PAST } from './tuning.ts'

/** Of a window's quietest second, which a switch does not raise and a sensor that dies midway does lower. In dB. */
export interface Levels {
  readonly wholeDb: number
  /** Of the bands alone, which leave out the mains hum that an open cable picks up. */
  readonly bandsDb: number
}

/** By band of speed. */
export const pastSchema = avro.map(
  'SpeedBand',
  avro.record('UsualLevels', { count: avro.int, wholeDb: avro.double, bandsDb: avro.double }),
)
export type Past = avro.Infer<typeof pastSchema>

export const decibels = (amplitude: number): number => 20 * Math.log10(amplitude)
const speedBandOf = (shaftHz: number): number => Math.round(PAST.bandsPerOctave * Math.log2(shaftHz))

export function learn(past: Past, shaftHz: number, levels: Levels): void {
  const band = String(speedBandOf(shaftHz))
  const usual = past.get(band) ?? { count: 0, wholeDb: 0, bandsDb: 0 }
  if (usual.count >= PAST.readings) return
  const count = usual.count + 1
  const meanOf = (name: keyof Levels): number => usual[name] + (levels[name] - usual[name]) / count
  past.set(band, { count, wholeDb: meanOf('wholeDb'), bandsDb: meanOf('bandsDb') })
}

/** The usual levels at the nearest speed that has any, and how many dB faster this speed is. NaN where there are none. */
export function usualNear(past: Past, shaftHz: number): Levels & { readonly fasterDb: number } {
  const own = speedBandOf(shaftHz)
  const [nearest] = [...past].toSorted(([a], [b]) => Math.abs(Number(a) - own) - Math.abs(Number(b) - own))
  if (!nearest) return { wholeDb: Number.NaN, bandsDb: Number.NaN, fasterDb: Number.NaN }
  const [band, { wholeDb, bandsDb }] = nearest
  return { wholeDb, bandsDb, fasterDb: decibels(2) * ((own - Number(band)) / PAST.bandsPerOctave) }
}
