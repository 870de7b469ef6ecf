// Reads the baselines and the evidence that release 0.1.0 stored.
import * as avro from '../../schemas/avro.ts'
import { codecOf } from '../../schemas/codec.ts'
import { alarmSchema } from './alarm.ts'
import type { Baseline } from './baseline.ts'
import { DAMPERS } from './dampers.ts'
import { type BogieEvidence, CONDITIONS, noEvidence } from './evidence.ts'
import { huntingSchema } from './hunting.ts'
import { holdFor, noHold } from './learning-hold.ts'
import { BAND_CENTRES_HZ as COARSE_CENTRES_HZ } from './raw-signal/features.ts'
import { BAND_CENTRES_HZ } from './spectra.ts'

/** State that was stored under other parameters is dropped, so these stay. */
export const V1_PARAMETERS = { bands: 17, speedBandKmh: 25 }
/** The least loss from the baseline at which the released networks opened a fault. */
const LEAST_FAULT_LOSS = 0.2

const baselineSchemaV1 = avro.record('SuspensionBaseline', {
  model: avro.string,
  /** Under keys such as `250 spectrum levels` and `250 yaw paired`. */
  averages: avro.map(
    'BaselineEntry',
    avro.record('BaselineAverage', {
      standing: avro.oneOf(['learning', 'frozen']),
      windows: avro.int,
      values: avro.float32Array,
    }),
  ),
  ageMicros: avro.namedNumbers,
  doubt: avro.namedNumbers,
})

function inTodaysBands(coarseDb: Float32Array): Float32Array {
  return Float32Array.from(BAND_CENTRES_HZ, (hz) => {
    const above = Math.max(
      1,
      COARSE_CENTRES_HZ.findIndex((centreHz) => centreHz >= hz),
    )
    const share = (hz - COARSE_CENTRES_HZ[above - 1]) / (COARSE_CENTRES_HZ[above] - COARSE_CENTRES_HZ[above - 1])
    return coarseDb[above - 1] + share * (coarseDb[above] - coarseDb[above - 1])
  })
}

export function baselineFromV1(payload: Buffer): Baseline {
  const { model, averages, doubt } = codecOf(baselineSchemaV1).decode(payload)
  const baseline: Baseline = {
    spectra: new Map(),
    coarseSpectra: [],
    estimates: { model, means: new Map() },
    ageMicros: 0,
    hold: noHold(),
  }
  for (const [key, { standing, windows, values }] of averages) {
    const [speedKmh, subject, kind] = key.split(' ')
    // A frozen estimate counts as longer than any baseline, so that it learns no more.
    if (subject !== 'spectrum')
      baseline.estimates.means.set(key, { windows: standing === 'frozen' ? 2 ** 31 : windows, health: values[0] })
    if (kind !== 'levels' || standing !== 'frozen') continue
    const ratios = averages.get(`${speedKmh} spectrum ratios`)
    baseline.coarseSpectra.push({
      speedKmh: Number(speedKmh),
      windows,
      brokenShare: 0,
      peers: [],
      levelsDb: inTodaysBands(values),
      toSiblingDb: ratios?.standing === 'frozen' ? inTodaysBands(ratios.values) : null,
      toPeersDb: null,
      siblingToPeersDb: null,
      coherency: null,
    })
  }
  // Today's spectra must not be learned from a damper that had already weakened.
  for (const damper of DAMPERS.filter((each) => doubt[each] >= LEAST_FAULT_LOSS)) {
    holdFor(baseline.hold, CONDITIONS[damper])
    Object.assign(baseline.hold.evidence[damper], {
      alarm: { strength: 1, standing: 'raised', sinceMicros: 0 },
      isAgainstBaseline: true,
    })
  }
  return baseline
}

const damperSchemaV1 = avro.record('DamperEvidence', {
  alarm: alarmSchema,
  distanceKm: avro.double,
  weight: avro.double,
  health: avro.double,
  suspicion: avro.double,
  usualHealth: avro.nullable(avro.double),
  recentScores: avro.array(avro.double),
})

const evidenceSchemaV1 = avro.record('SuspensionEvidence', {
  lateral: damperSchemaV1,
  yaw: damperSchemaV1,
  unfamiliarShare: avro.double,
  roughnessDb: avro.nullable(avro.double),
  hunting: huntingSchema,
  anomaly: avro.record('AnomalyEvidence', {
    alarm: alarmSchema,
    scores: avro.float32Array,
    excessesDb: avro.float32Array,
  }),
  ownDb: avro.float32Array,
  siblingDb: avro.float32Array,
})

export function evidenceFromV1(payload: Buffer): BogieEvidence {
  const old = codecOf(evidenceSchemaV1).decode(payload)
  const evidence = { ...noEvidence(), hunting: old.hunting }
  for (const damper of DAMPERS) {
    const { alarm, weight, health, usualHealth } = old[damper]
    Object.assign(evidence[damper], { alarm, weight, health, isAgainstBaseline: usualHealth !== null })
  }
  // The groups of bands have changed, so each starts from the highest.
  evidence.anomaly.alarm = old.anomaly.alarm
  evidence.anomaly.scores.fill(old.anomaly.alarm.strength)
  return evidence
}
