// What is accumulated about one bogie. Evidence is averaged over distance, because only new track gives new information.
import { fade, fadingGain } from '../../algorithms/fading-mean.ts'
import { clamp, median, quantile } from '../../algorithms/statistics.ts'
import { type Renewal, touches } from '../../operators/item.ts'
import { CLEAR_STRENGTH } from '../../operators/verdict/assessment.ts'
import * as avro from '../../schemas/avro.ts'
import type { Compared } from './baseline.ts'
import { BAND_CENTRES_HZ, BAND_COUNT, WINDOW_MICROS, WINDOW_SECONDS } from './features.ts'
import type { Estimate } from './model.ts'
import { type Damper, DAMPERS } from './networks.ts'
import type { Reading } from './observe.ts'
import type { SuspensionOptions } from './options.ts'
import {
  ANOMALY_BELOW_HZ,
  ANOMALY_MEMORY_KM,
  ANOMALY_WIDENING,
  BANDS_PER_GROUP,
  CLEAR_AFTER_MICROS,
  CONFIRMATION,
  DAMPER_MEMORY_KM,
  FLANGING_SHARE,
  HUNTING_RATIO,
  HUNTING_TONALITY,
  LEAST_LIVE_RMS,
  MOST_SCORE,
  ONSET_MEMORY_SHARE,
  RECENT_MEMORY_KM,
  RETEST_SPEED_SHARE,
  WIDENING,
} from './tuning.ts'

const ANOMALY_BANDS = BAND_CENTRES_HZ.filter((centreHz) => centreHz < ANOMALY_BELOW_HZ).length

const alarmSchema = avro.record('Alarm', {
  strength: avro.double,
  /** Raised at a strength of 1, and lowered only once the evidence is clear. */
  standing: avro.oneOf(['quiet', 'raised']),
  sinceMicros: avro.double,
})
export type Alarm = avro.Infer<typeof alarmSchema>

const damperSchema = avro.record('DamperEvidence', {
  alarm: alarmSchema,
  distanceKm: avro.double,
  /** How much of the memory is filled, from 0 to 1. */
  weight: avro.double,
  health: avro.double,
  /** The loss against its limits, with no confirmation. It opens nothing, but can withhold `healthy`. */
  suspicion: avro.double,
  /** What the alarm was last measured against: the bogie's baseline, or null for the design. */
  usualHealth: avro.nullable(avro.double),
  recentScores: avro.array(avro.double),
})
export type DamperEvidence = avro.Infer<typeof damperSchema>

export const evidenceSchema = avro.record('SuspensionEvidence', {
  lateral: damperSchema,
  yaw: damperSchema,
  unfamiliarShare: avro.double,
  /** The recent level below 2.5 Hz. */
  roughnessDb: avro.nullable(avro.double),
  hunting: avro.record('HuntingEvidence', {
    alarm: alarmSchema,
    /** The last `huntingSeconds`. `level` and `contrast` are 1 at their limits. */
    recent: avro.array(
      avro.record('HuntingWindow', { level: avro.double, contrast: avro.double, tonality: avro.double }),
    ),
    /** The lowest speed at which it has hunted, until it has run as fast in calm for long enough. */
    fromKmh: avro.nullable(avro.double),
    calmMicros: avro.double,
  }),
  anomaly: avro.record('AnomalyEvidence', {
    alarm: alarmSchema,
    scores: avro.float32Array,
    excessesDb: avro.float32Array,
  }),
  /** Recent spectra, for the plot. Empty where there is none. */
  ownDb: avro.float32Array,
  siblingDb: avro.float32Array,
})
export type BogieEvidence = avro.Infer<typeof evidenceSchema>
type HuntingWindow = BogieEvidence['hunting']['recent'][number]

function quiet(): Alarm {
  return { strength: 0, standing: 'quiet', sinceMicros: 0 }
}

export function noEvidence(): BogieEvidence {
  const damper = (): DamperEvidence => ({
    alarm: quiet(),
    distanceKm: 0,
    weight: 0,
    health: 1,
    suspicion: 0,
    usualHealth: null,
    recentScores: [],
  })
  const groups = ANOMALY_BANDS - BANDS_PER_GROUP + 1
  return {
    lateral: damper(),
    yaw: damper(),
    unfamiliarShare: 0,
    roughnessDb: null,
    hunting: { alarm: quiet(), recent: [], fromKmh: null, calmMicros: 0 },
    anomaly: { alarm: quiet(), scores: new Float32Array(groups), excessesDb: new Float32Array(groups) },
    ownDb: new Float32Array(),
    siblingDb: new Float32Array(),
  }
}

/** Whether the work invalidates what was learned about a damper, or of the bogie's vibration as a whole. */
export function renews({ cause, component }: Renewal, subject: Damper | 'spectrum'): boolean {
  if (cause === 'wheels-reprofiled') return subject === 'spectrum'
  if (touches(component, 'lateral')) return true
  return subject === 'spectrum' ? component !== 'speed' : component === `${subject}-damper`
}

export function renewEvidence(evidence: BogieEvidence, renewal: Renewal): void {
  const fresh = noEvidence()
  for (const damper of DAMPERS) if (renews(renewal, damper)) evidence[damper] = fresh[damper]
  if (renews(renewal, 'spectrum')) Object.assign(evidence, { ...fresh, lateral: evidence.lateral, yaw: evidence.yaw })
}

function distanceKmOf({ speedKmh }: Reading): number {
  return (speedKmh * WINDOW_SECONDS) / 3600
}

/** This window's share in an exponential average over distance. */
function shareOf(reading: Reading, memoryKm: number): number {
  return fadingGain(distanceKmOf(reading), memoryKm)
}

// These two work in place, because objects made for each window would survive until a full garbage collection.

function keepLastScores(scores: number[], newest: number): void {
  if (scores.length < CONFIRMATION.windows) scores.push(newest)
  else for (let at = 0; at < scores.length; at++) scores[at] = at + 1 < scores.length ? scores[at + 1] : newest
}

/** Makes room for the newest, and gives it to be filled. */
function nextHuntingWindow(recent: HuntingWindow[], most: number): HuntingWindow {
  if (recent.length > most) recent.splice(0, recent.length - most)
  if (recent.length < most) recent.push({ level: 0, contrast: 0, tonality: 0 })
  else {
    const oldest = recent[0]
    for (let at = 0; at < most; at++) recent[at] = at + 1 < most ? recent[at + 1] : oldest
  }
  return recent[recent.length - 1]
}

function setStrength(alarm: Alarm, strength: number, onsetMicros: number): void {
  if (alarm.standing === 'quiet' && alarm.strength < CLEAR_STRENGTH) alarm.sinceMicros = onsetMicros
  alarm.strength = strength
  if (strength >= 1) alarm.standing = 'raised'
  else if (strength < CLEAR_STRENGTH) alarm.standing = 'quiet'
}

/** An average that has come half-way to its limit began to rise about this long ago. */
function onsetOf(reading: Reading, memoryKm: number, weight: number): number {
  return (
    reading.endMicros - WINDOW_MICROS * Math.max(1, (ONSET_MEMORY_SHARE * weight * memoryKm) / distanceKmOf(reading))
  )
}

/** Whether either bogie vibrates so strongly that a baseline from calmer running does not describe it. */
export function isFlanging({ own, sibling }: Compared, { huntingRms }: SuspensionOptions): boolean {
  return Math.max(own.huntingRms, sibling?.huntingRms ?? 0) > FLANGING_SHARE * huntingRms
}

/**
 * score = loss of strength / limit, where the loss is from the baseline, or from 1 without one.
 * strength += (1 − exp(−distance / memory)) × (lower quartile of the recent scores − strength)
 *
 * Returns whether the window could judge this damper.
 */
export function weighDamper(
  evidence: DamperEvidence,
  damper: Damper,
  window: Compared,
  { health: healths, limits: allLimits, network }: Extract<Estimate, { kind: 'estimated' }>,
  options: SuspensionOptions,
): boolean {
  const { own, normal } = window
  const { alarm, recentScores } = evidence
  const health = healths[damper]
  const limits = allLimits[damper]!
  const isLateral = damper === 'lateral'
  const usual = isLateral && isFlanging(window, options) ? null : (normal.health[damper] ?? null)
  // The hunting network reads the yaw dampers from the shape of a steady wave, which rough track breaks up.
  const isUnsteadyWave = !isLateral && network === 'hunting' && own.tonality < HUNTING_TONALITY
  const absolute = (1 - health) / (limits.absolute * (isUnsteadyWave ? WIDENING : 1))
  // A fault that was found against the baseline cannot be cleared at a speed that has no baseline.
  if (usual === null && evidence.usualHealth !== null && alarm.standing === 'raised' && absolute < 1) return false
  const widening = isUnsteadyWave || (isLateral && normal.track === 'unlike') ? WIDENING : 1
  const score = usual === null ? absolute : (usual - health) / (widening * limits.relative)
  keepLastScores(recentScores, score)
  // A sound damper's estimate dips deeply in odd windows, whereas a weak damper is weak in all of them.
  const confirmed = network === 'paper' ? score : quantile(recentScores, CONFIRMATION.quantile)
  const share = shareOf(own, DAMPER_MEMORY_KM)
  evidence.distanceKm += distanceKmOf(own)
  evidence.weight = fade(evidence.weight, 1, share)
  evidence.suspicion = fade(evidence.suspicion, Math.max(absolute, score / WIDENING), share)
  // Its memory is shorter than the alarm's, so that a new fault quotes the damper's present strength.
  evidence.health = fade(evidence.health, health, Math.max(share / evidence.weight, shareOf(own, RECENT_MEMORY_KM)))
  if (usual !== null || alarm.standing === 'quiet') evidence.usualHealth = usual
  const strength = alarm.strength + share * (clamp(confirmed, -1, MOST_SCORE) - alarm.strength)
  const lagMicros = network === 'paper' ? 0 : (1 - CONFIRMATION.quantile) * (recentScores.length - 1) * WINDOW_MICROS
  setStrength(alarm, Math.max(0, strength), onsetOf(own, DAMPER_MEMORY_KM, evidence.weight) - lagMicros)
  return true
}

/** Where the sibling runs calmly over the same track, the track is not the cause, and half the limit is enough. */
function contrastOf({ own, sibling }: Compared, level: number): number {
  if (!sibling || sibling.huntingRms < LEAST_LIVE_RMS) return 0
  return Math.min(2 * level, (own.huntingRms / sibling.huntingRms - 1) / (HUNTING_RATIO - 1))
}

/** Rough track makes a sound bogie loud too, but broadband and uneven. At twice the limit the cause no longer matters. */
function huntingStrength(recent: readonly HuntingWindow[]): number {
  let tonalities = 0
  for (const { tonality } of recent) tonalities += tonality
  const likeness = Math.min(1, tonalities / recent.length / HUNTING_TONALITY)
  let least = Infinity
  for (const { level, contrast } of recent) least = Math.min(least, Math.max(likeness * level, level - 1, contrast))
  return least
}

/** Returns whether the window could judge hunting. Calm running below the speed at which the bogie hunted cannot. */
export function weighHunting(
  evidence: BogieEvidence['hunting'],
  window: Compared,
  options: SuspensionOptions,
): boolean {
  const { own } = window
  const { alarm, recent } = evidence
  const windows = Math.ceil(options.huntingSeconds / WINDOW_SECONDS)
  const level = own.huntingRms / options.huntingRms
  const newest = nextHuntingWindow(recent, windows)
  newest.level = level
  newest.contrast = contrastOf(window, level)
  newest.tonality = own.tonality
  if (recent.length < windows) return false
  const strength = huntingStrength(recent)
  if (strength < 1 && own.speedKmh < RETEST_SPEED_SHARE * (evidence.fromKmh ?? 0)) return false
  setStrength(alarm, strength, own.endMicros - windows * WINDOW_MICROS)
  if (strength >= 1) {
    // Hunting that has started lasts as the train slows, but would not start there.
    if (own.speedChangeKmh < 1 || evidence.fromKmh === null)
      evidence.fromKmh = Math.min(own.speedKmh, evidence.fromKmh ?? Infinity)
    evidence.calmMicros = 0
  } else if (strength < CLEAR_STRENGTH && (evidence.calmMicros += WINDOW_MICROS) >= CLEAR_AFTER_MICROS) {
    evidence.fromKmh = null
  }
  return true
}

/** How much louder the bogie is than expected in each band, and how much would be too much. */
function excessOf(
  { own, sibling, normal }: Compared,
  anomalyDb: number,
): { db: Float32Array; limitDb: number } | undefined {
  const { levelsDb, ratiosDb, track } = normal
  if (!levelsDb) return undefined
  const db = new Float32Array(ANOMALY_BANDS)
  for (let band = 0; band < ANOMALY_BANDS; band++) db[band] = own.levelsDb[band] - levelsDb[band]
  if (sibling) {
    const widening = !ratiosDb ? ANOMALY_WIDENING.noBaseline : track === 'like' ? 1 : ANOMALY_WIDENING.unlikeTrack
    // A sibling that has gone quiet raises the ratio too, so the bogie must be louder than its own past as well.
    for (let band = 0; band < ANOMALY_BANDS; band++)
      db[band] = Math.min(own.levelsDb[band] - sibling.levelsDb[band] - (ratiosDb?.[band] ?? 0), db[band] + anomalyDb)
    return { db, limitDb: anomalyDb * widening }
  }
  // Without a sibling, a change of track cannot be told from a change in the bogie.
  if (track === 'unlike') return undefined
  const commonDb = median(db)
  return { db: db.map((risenDb) => risenDb - commonDb), limitDb: anomalyDb * ANOMALY_WIDENING.noSibling }
}

/** Returns whether there was anything to compare the spectrum with. */
export function weighAnomaly(evidence: BogieEvidence['anomaly'], window: Compared, anomalyDb: number): boolean {
  const excess = excessOf(window, anomalyDb)
  if (!excess) return false
  const { alarm, scores, excessesDb } = evidence
  const share = shareOf(window.own, ANOMALY_MEMORY_KM)
  const recentShare = shareOf(window.own, RECENT_MEMORY_KM)
  let strength = 0
  for (let group = 0; group < scores.length; group++) {
    let db = 0
    for (let band = group; band < group + BANDS_PER_GROUP; band++) db += excess.db[band] / BANDS_PER_GROUP
    scores[group] = fade(scores[group], clamp(db / excess.limitDb, -MOST_SCORE, MOST_SCORE), share)
    excessesDb[group] = fade(excessesDb[group], db, recentShare)
    strength = Math.max(strength, scores[group])
  }
  setStrength(alarm, strength, onsetOf(window.own, ANOMALY_MEMORY_KM, 1))
  return true
}

export function loudestGroup({ scores, excessesDb }: BogieEvidence['anomaly']): { centreHz: number; excessDb: number } {
  const group = scores.indexOf(Math.max(...scores))
  return { centreHz: BAND_CENTRES_HZ[group + (BANDS_PER_GROUP >> 1)], excessDb: excessesDb[group] }
}

export function followRoughness(evidence: BogieEvidence, { own }: Compared): number {
  const levelDb = (own.levelsDb[0] + own.levelsDb[1]) / 2
  const held = evidence.roughnessDb ?? levelDb
  return (evidence.roughnessDb = fade(held, levelDb, shareOf(own, RECENT_MEMORY_KM)))
}

export function followSpectra(evidence: BogieEvidence, { own, sibling }: Compared): void {
  const share = shareOf(own, RECENT_MEMORY_KM)
  const follow = (held: Float32Array, levelsDb: Float32Array): Float32Array => {
    if (held.length !== BAND_COUNT) return levelsDb.slice()
    for (let band = 0; band < BAND_COUNT; band++) held[band] = fade(held[band], levelsDb[band], share)
    return held
  }
  evidence.ownDb = follow(evidence.ownDb, own.levelsDb)
  evidence.siblingDb = sibling ? follow(evidence.siblingDb, sibling.levelsDb) : new Float32Array()
}
