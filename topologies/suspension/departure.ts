// The default network: what it is shown, and what its answer means. It is a 1-D CNN over frequency. It sees how a bogie's
// spectrum differs from its sibling's and its peers', and how those differences have departed from the baseline.
import type { Architecture, NetworkInput } from '../../algorithms/cnn/architecture.ts'
import { clamp, median, sum } from '../../algorithms/statistics.ts'
import { against, alignedTo, IN_STEP } from './coherency.ts'
import { type Damper, type DamperHealth, DAMPERS, expectedHealthOf, gradedTargetOf, HEALTH_LEVELS } from './dampers.ts'
import { BAND_CENTRES_HZ, BAND_COUNT, changeOf, type Spectra } from './spectra.ts'

export const WEIGHTS_FILE = 'departure.bin'

export const ARCHITECTURE: Architecture = {
  channels: 14,
  length: BAND_COUNT,
  conditions: 17,
  blocks: [
    { kind: 'convolution', filters: 64, kernel: 4, stride: 2 },
    { kind: 'convolution', filters: 64, kernel: 3, stride: 1 },
  ],
  keepsPositions: true,
  hidden: [192, 96],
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

/** In the longest waves both bogies follow the track, which shows a sensor that is mounted the other way round. */
const POLARITY_BANDS = 3

function sizeAt(coherency: Float32Array, band: number): number {
  return Math.min(0.995, Math.sqrt(coherency[band] ** 2 + coherency[BAND_COUNT + band] ** 2))
}

/** The phase counts as far as the bogies move alike. The scale is linear up to `fineRadians`. */
function phasesOf(coherency: Float32Array, fineRadians: number): Float32Array {
  return ABSENT.map((_, band) =>
    Math.asinh((sizeAt(coherency, band) * Math.atan2(coherency[BAND_COUNT + band], coherency[band])) / fineRadians),
  )
}

/** The phase and the coherence against the sibling, and how each has departed from the baseline. */
function coherencyChannels(now: Float32Array | null, before: Float32Array | null | undefined): Float32Array[] {
  if (!now) return [ABSENT, ABSENT, ABSENT, ABSENT]
  const upright = sum(now.subarray(0, POLARITY_BANDS)) < 0 ? now.map((value) => -value) : now
  const coherences = ABSENT.map((_, band) => Math.atanh(sizeAt(now, band)))
  return [
    phasesOf(alignedTo(IN_STEP, upright), 0.2),
    coherences.map((coherence) => coherence - 1),
    before ? phasesOf(against(alignedTo(before, now), before), 0.06) : ABSENT,
    before
      ? coherences.map((coherence, band) => Math.asinh((coherence - Math.atanh(sizeAt(before, band))) / 0.15))
      : ABSENT,
  ]
}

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
    ...coherencyChannels(recent.coherency, normal?.coherency),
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
    recent.coherency ? 1 + Number(Boolean(normal?.coherency)) / 2 : 0,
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
