// The hunting check. It needs no model and no baseline.
import { CLEAR_STRENGTH } from '../../operators/verdict/assessment.ts'
import * as avro from '../../schemas/avro.ts'
import { alarmSchema, quiet, setStrength } from './alarm.ts'
import type { Pair } from './observe.ts'
import type { SuspensionOptions } from './options.ts'
import { WINDOW_MICROS, WINDOW_SECONDS } from './spectra.ts'
import { CLEAR_AFTER_MICROS, HUNTING_RATIO, HUNTING_TONALITY, LEAST_LIVE_RMS, RETEST_SPEED_SHARE } from './tuning.ts'

export const huntingSchema = avro.record('HuntingEvidence', {
  alarm: alarmSchema,
  /** The last `huntingSeconds`. `level` and `contrast` are 1 at their limits. */
  recent: avro.array(
    avro.record('HuntingWindow', { level: avro.double, contrast: avro.double, tonality: avro.double }),
  ),
  /** The lowest speed at which it has hunted, until it has run as fast in calm for long enough. */
  fromKmh: avro.nullable(avro.double),
  calmMicros: avro.double,
})
type HuntingEvidence = avro.Infer<typeof huntingSchema>
type HuntingWindow = HuntingEvidence['recent'][number]

export function noHunting(): HuntingEvidence {
  return { alarm: quiet(), recent: [], fromKmh: null, calmMicros: 0 }
}

/** Where the sibling runs calmly over the same track, the track is not the cause, and half the limit is enough. */
function contrastOf({ own, sibling }: Pair, level: number): number {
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
export function weighHunting(evidence: HuntingEvidence, window: Pair, options: SuspensionOptions): boolean {
  const { own } = window
  const { alarm, recent } = evidence
  const windows = Math.ceil(options.huntingSeconds / WINDOW_SECONDS)
  const level = own.huntingRms / options.huntingRms
  recent.push({ level, contrast: contrastOf(window, level), tonality: own.tonality })
  while (recent.length > windows) recent.shift()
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
