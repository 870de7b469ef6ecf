// The check for a rise in vibration that no named cause explains. It needs a baseline, but no model.
import { fade, fadingGain } from '../../algorithms/fading-mean.ts'
import { clamp, mean, median } from '../../algorithms/statistics.ts'
import * as avro from '../../schemas/avro.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import { alarmSchema, quiet, setStrength } from './alarm.ts'
import { BAND_CENTRES_HZ, changeOf, type Spectra, WINDOW_SECONDS } from './spectra.ts'
import {
  ANOMALY_BELOW_HZ,
  ANOMALY_MEMORY_SECONDS,
  BANDS_PER_GROUP,
  LONE_ANOMALY_WIDENING,
  MOST_SCORE,
} from './tuning.ts'

const BANDS = BAND_CENTRES_HZ.filter((centreHz) => centreHz < ANOMALY_BELOW_HZ).length

export const anomalySchema = avro.record('AnomalyEvidence', {
  alarm: alarmSchema,
  /** For each group of bands, the fading mean of its rise over the limit. */
  scores: avro.float32Array,
  /** Of the group with the highest score. */
  centreHz: avro.double,
  excessDb: avro.double,
  /** Whether the last block could be judged. */
  isJudged: avro.boolean,
})
type AnomalyEvidence = avro.Infer<typeof anomalySchema>

export function noAnomaly(): AnomalyEvidence {
  return {
    alarm: quiet(),
    scores: new Float32Array(BANDS - BANDS_PER_GROUP + 1),
    centreHz: 0,
    excessDb: 0,
    isJudged: false,
  }
}

/** How much louder the bogie is than expected in each band, and how much would be too much. */
function excessOf(spectra: Spectra, normal: Spectra, anomalyDb: number): { db: Float32Array; limitDb: number } {
  const risenDb = changeOf('levelsDb', spectra, normal)!.subarray(0, BANDS)
  const toSiblingDb = changeOf('toSiblingDb', spectra, normal)
  // A sibling that has gone quiet raises the ratio too, so the bogie must be louder than its own past as well.
  if (toSiblingDb)
    return { db: risenDb.map((db, band) => Math.min(toSiblingDb[band], db + anomalyDb)), limitDb: anomalyDb }
  const commonDb = median(risenDb)
  return { db: risenDb.map((db) => db - commonDb), limitDb: anomalyDb * LONE_ANOMALY_WIDENING }
}

export function weighAnomaly(
  evidence: AnomalyEvidence,
  spectra: Spectra,
  normal: Spectra,
  anomalyDb: number,
  endMicros: number,
): void {
  const { db, limitDb } = excessOf(spectra, normal, anomalyDb)
  const { alarm, scores } = evidence
  const seconds = spectra.windows * WINDOW_SECONDS
  const gain = fadingGain(seconds, ANOMALY_MEMORY_SECONDS)
  let highest = -Infinity
  for (let group = 0; group < scores.length; group++) {
    const excessDb = mean(db.subarray(group, group + BANDS_PER_GROUP))
    scores[group] = fade(scores[group], clamp(excessDb / limitDb, -MOST_SCORE, MOST_SCORE), gain)
    if (scores[group] <= highest) continue
    highest = scores[group]
    evidence.centreHz = BAND_CENTRES_HZ[group + (BANDS_PER_GROUP >> 1)]
    evidence.excessDb = excessDb
  }
  setStrength(alarm, Math.max(0, highest), endMicros - 2 * seconds * SECOND_MICROS)
}
