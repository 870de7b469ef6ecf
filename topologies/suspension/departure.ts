// The default network: what it is shown, and what its answer means. It is a 1-D CNN over frequency. It sees how a bogie's
// spectrum differs from its sibling's and its peers', and how those differences have departed from the baseline.
import type { Architecture, NetworkInput } from '../../algorithms/cnn/architecture.ts'
import { clamp, median, sum } from '../../algorithms/statistics.ts'
import { type Damper, type DamperHealth, DAMPERS, expectedHealthOf, gradedTargetOf, HEALTH_LEVELS } from './dampers.ts'
import { BAND_CENTRES_HZ, BAND_COUNT, changeOf, type Spectra } from './spectra.ts'

export const WEIGHTS_FILE = 'departure.bin'

export const ARCHITECTURE: Architecture = {
  channels: 10,
  length: BAND_COUNT,
  conditions: 16,
  blocks: [32, 40, 40].map((filters) => ({ kind: 'convolution', filters, kernel: 3, stride: 1 })),
  keepsPositions: true,
  hidden: [128, 64],
  // Each damper's health, and whether the spectrum has changed in a way that no suspension explains.
  heads: [...DAMPERS.map(() => HEALTH_LEVELS.length), 2],
}

/** 1 if the bogie leads its car, -1 if it trails, and 0 if that is not known. */
export type Role = 1 | -1 | 0

export interface Departure {
  readonly recent: Spectra
  readonly normal: Spectra | undefined
  readonly role: Role
}

/** Training shows no longer average than this many windows. */
export const MOST_WINDOWS = 120
/** Track shakes a bogie little at shorter wavelengths, so the bands there say nothing of a sensor's gain. */
const SHORTEST_WAVE_M = 2.5
const CURVES = ['levelsDb', 'toSiblingDb', 'toPeersDb', 'siblingToPeersDb'] as const
const ABSENT = new Float32Array(BAND_COUNT)
const POSITIONS = ABSENT.map((_, band) => (3 * band) / BAND_COUNT - 1.5)

export function inputOf({ recent, normal, role }: Departure): NetworkInput {
  const speedMs = recent.speedKmh / 3.6
  const shakenBands = BAND_CENTRES_HZ.filter((hz) => hz < speedMs / SHORTEST_WAVE_M).length
  const shiftsDb: number[] = []
  /** Takes out the median, which a sensor's gain moves. The scale is linear up to `fineDb`, and logarithmic beyond. */
  const shapeOf = (db: Float32Array | null, fineDb: number): Float32Array => {
    const shiftDb = db ? median(db.subarray(0, shakenBands)) : 0
    shiftsDb.push(Math.asinh(shiftDb / 2))
    return db?.map((value) => Math.asinh((value - shiftDb) / fineDb)) ?? ABSENT
  }
  const changes = CURVES.map((curve) => changeOf(curve, recent, normal))
  const channels = [
    ...changes.map((change, index) => shapeOf(change, index === 0 ? 3 : 0.5)),
    ...[recent.toSiblingDb, recent.toPeersDb, recent.siblingToPeersDb].map((db) => shapeOf(db, 1)),
    recent.levelsDb.map((db) => (clamp(db, -70, 30) + 22) / 10),
    ABSENT.map((_, band) => Math.log((6 * BAND_CENTRES_HZ[band]) / speedMs)),
    POSITIONS,
  ]
  const lengthOf = ({ windows }: Spectra): number => Math.log(Math.min(windows, MOST_WINDOWS) / 30)
  const conditions = [
    2 * Math.log(recent.speedKmh / 140),
    role,
    Number(recent.toSiblingDb !== null),
    recent.peers.length / 2,
    ...changes.slice(0, 3).map((change) => Number(change !== null)),
    ...shiftsDb.slice(0, 3),
    shiftsDb[4],
    lengthOf(recent),
    2 * Math.sqrt(recent.brokenShare),
    ...(normal
      ? [lengthOf(normal), 2 * Math.sqrt(normal.brokenShare), 20 * Math.log(recent.speedKmh / normal.speedKmh)]
      : [0, 0, 0]),
  ]
  return { channels, conditions }
}

export function targetOf(health: DamperHealth, isForeign: boolean): number[] {
  return [...gradedTargetOf(health), Number(!isForeign), Number(isForeign)]
}

export interface Answer extends Record<Damper, { readonly health: number; readonly weakLogOdds: number }> {
  readonly foreignLogOdds: number
}

/** weakLogOdds = ln (P(health ≤ 0.5) / P(health = 1)) */
export function answerOf(logits: Float32Array): Answer {
  const levels = HEALTH_LEVELS.length
  const [lateral, yaw] = DAMPERS.map((_, index) => {
    const own = [...logits.subarray(index * levels, (index + 1) * levels)]
    const odds = own.map((logit) => Math.exp(clamp(logit - own[levels - 1], -200, 200)))
    return { health: expectedHealthOf(odds) / sum(odds), weakLogOdds: Math.log(sum(odds.slice(0, 3))) }
  })
  return { lateral, yaw, foreignLogOdds: logits[2 * levels + 1] - logits[2 * levels] }
}
