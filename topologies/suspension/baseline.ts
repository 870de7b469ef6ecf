import { mean } from '../../algorithms/statistics.ts'
import { keyedStep, type Step } from '../../operators/step.ts'
import type { Assessment } from '../../operators/verdict/assessment.ts'
import * as avro from '../../schemas/avro.ts'
import { codecOf } from '../../schemas/codec.ts'
import { type BogieEvidence, renews } from './evidence.ts'
import { BAND_COUNT, WINDOW_MICROS } from './features.ts'
import { ANY_LIMIT, followFindings, holdFor, holdSchema, isHeld, noHold, renewHold } from './learning-hold.ts'
import type { Estimated } from './model.ts'
import { type Damper, DAMPERS, type NetworkKind } from './networks.ts'
import { isSteady } from './observe.ts'
import {
  DEFAULT_BASELINE_MICROS,
  DOUBT_WINDOWS,
  LEAST_SOUND_HEALTH,
  LEAST_WINDOWS,
  LIKE_TRACK_DB,
  MOST_DOUBT,
  SPEED_BAND_KMH,
} from './tuning.ts'

/** What is normal for this bogie at this speed. Each is absent until it has been learned. */
export interface Normal {
  readonly levelsDb?: Float32Array
  /** This bogie's levels less its sibling's. */
  readonly ratiosDb?: Float32Array
  readonly health: Readonly<Partial<Record<Damper, number>>>
  readonly track: 'like' | 'unlike'
}

export interface Compared extends Estimated {
  readonly normal: Normal
}

export const BASELINE_STEP = 'baseline'
const firstFields = {
  /** The fingerprint of the networks whose estimates are in `averages`. */
  model: avro.string,
  /** Under keys such as `250 levels` and `250 yaw paired`. */
  averages: avro.map(
    'BaselineEntry',
    avro.record('BaselineAverage', {
      standing: avro.oneOf(['learning', 'frozen']),
      windows: avro.int,
      values: avro.float32Array,
    }),
  ),
  /** Data seen since each of `spectrum`, `lateral` and `yaw` began to learn. */
  ageMicros: avro.namedNumbers,
  doubt: avro.namedNumbers,
}
export const baselineSchema = avro.record('SuspensionBaseline', { ...firstFields, hold: holdSchema })
const baselineSchemaV1 = avro.record('SuspensionBaseline', firstFields)
type Baseline = avro.Infer<typeof baselineSchema>
const SUBJECTS = ['spectrum', ...DAMPERS] as const
type Subject = (typeof SUBJECTS)[number]

type Keys = Record<'levels' | 'ratios', string> & Record<NetworkKind, Record<Damper, string>>
const keysOfBands: Keys[] = []

/** The keys of a speed band's averages. They are made once, since a new string costs more than all else in a look-up. */
function keysOf(bandIndex: number): Keys {
  const band = bandIndex * SPEED_BAND_KMH
  const of = (network: NetworkKind): Record<Damper, string> => ({
    lateral: `${band} lateral ${network}`,
    yaw: `${band} yaw ${network}`,
  })
  return (keysOfBands[bandIndex] ??= {
    levels: `${band} spectrum levels`,
    ratios: `${band} spectrum ratios`,
    hunting: of('hunting'),
    paired: of('paired'),
    lone: of('lone'),
    paper: of('paper'),
  })
}

export interface BaselineSettings {
  readonly model: string
  /** If given, all learning ends after this much data. Otherwise each speed learns from its own first ten minutes. */
  readonly baselineMicros: number | undefined
  readonly huntingRms: number
  readonly assessWindow: (evidence: BogieEvidence, window: Compared) => Assessment
}

function isSuspect({ doubt, hold }: Baseline): boolean {
  return isHeld(hold) || Math.max(doubt.lateral, doubt.yaw) >= MOST_DOUBT
}

function forget(baseline: Baseline, subject: Subject): void {
  for (const key of baseline.averages.keys()) if (key.split(' ')[1] === subject) baseline.averages.delete(key)
  baseline.ageMicros[subject] = 0
  if (subject !== 'spectrum') baseline.doubt[subject] = 0
}

/** Learns each bogie's normal at each speed, freezes it, and attaches it to every window. */
export function compareWithBaseline(settings: BaselineSettings): Step<Estimated, Compared> {
  const { model, baselineMicros } = settings
  const fullWindows = Math.max(LEAST_WINDOWS, (baselineMicros ?? DEFAULT_BASELINE_MICROS) / WINDOW_MICROS)

  const isOver = ({ ageMicros }: Baseline, subject: Subject): boolean =>
    baselineMicros !== undefined && ageMicros[subject] >= baselineMicros

  /** Returns whether any average took the window. */
  function addWindow(baseline: Baseline, { own, sibling, estimate }: Estimated): boolean {
    const keys = keysOf(Math.round(own.speedKmh / SPEED_BAND_KMH))
    let hasGrown = false
    const add = (subject: Subject, key: string, count: number, valueAt: (index: number) => number): void => {
      let average = baseline.averages.get(key)
      if (average?.standing === 'frozen' || isOver(baseline, subject)) return
      if (!average)
        baseline.averages.set(key, (average = { standing: 'learning', windows: 0, values: new Float32Array(count) }))
      const { values } = average
      average.windows++
      for (let index = 0; index < count; index++) values[index] += (valueAt(index) - values[index]) / average.windows
      hasGrown = true
    }
    add('spectrum', keys.levels, BAND_COUNT, (band) => own.levelsDb[band])
    if (sibling && sibling.huntingRms < settings.huntingRms)
      add('spectrum', keys.ratios, BAND_COUNT, (band) => Math.fround(own.levelsDb[band] - sibling.levelsDb[band]))
    if (estimate.kind === 'estimated')
      for (const damper of DAMPERS) add(damper, keys[estimate.network][damper], 1, () => estimate.health[damper])
    return hasGrown
  }

  function learn(baseline: Baseline, window: Compared): void {
    const { averages, ageMicros, doubt, hold } = baseline
    const { own, estimate, normal } = window
    followFindings(hold, settings.assessWindow(hold.evidence, window))
    for (const damper of DAMPERS) {
      const usual = normal.health[damper]
      if (estimate.kind !== 'estimated' || usual === undefined) continue
      doubt[damper] += (usual - estimate.health[damper] - doubt[damper]) / DOUBT_WINDOWS
    }
    // The time for learning is not used up either.
    if (isHeld(hold)) return
    const isFit = isSteady(own) && own.huntingRms < settings.huntingRms && !isSuspect(baseline)
    const hasGrown = isFit && addWindow(baseline, window)
    const ending: Subject[] = []
    for (const subject of SUBJECTS) {
      // A parked train's recording uses none of the time.
      if (isOver(baseline, subject) || (!isSteady(own) && ageMicros[subject] === 0)) continue
      ageMicros[subject] += WINDOW_MICROS
      if (isOver(baseline, subject)) ending.push(subject)
    }
    if (!hasGrown && ending.length === 0) return
    for (const [key, { standing, windows }] of averages) {
      if (standing === 'frozen') continue
      if (windows >= fullWindows || ending.some((subject) => key.includes(subject))) conclude(baseline, key)
    }
  }

  return keyedStep<Estimated, Compared, Baseline>({
    name: BASELINE_STEP,
    scope: 'part',
    lanes: 'shared',
    state: {
      schema: baselineSchema,
      version: 2,
      upgrades: { 1: (payload) => ({ ...codecOf(baselineSchemaV1).decode(payload), hold: noHold() }) },
      parameters: { bands: BAND_COUNT, speedBandKmh: SPEED_BAND_KMH },
      role: 'baseline',
      initial: () => ({
        model,
        averages: new Map(),
        ageMicros: { spectrum: 0, lateral: 0, yaw: 0 },
        doubt: { lateral: 0, yaw: 0 },
        hold: noHold(),
      }),
    },
    onData(baseline, window, context) {
      // Under a fault the old networks' estimates stay, since they are the only record of the sound dampers.
      if (baseline.model !== model && !isSuspect(baseline)) {
        for (const damper of DAMPERS) forget(baseline, damper)
        baseline.model = model
      }
      const { own, sibling, aligned, estimate } = window
      const compared = { own, sibling, aligned, estimate, normal: normalOf(baseline, window) }
      if (context.lane === 'live') learn(baseline, compared)
      context.emit(compared)
    },
    onGap({ hold }, _gap, { lane }) {
      if (lane === 'live') hold.evidence.hunting.recent = []
    },
    onLimit({ hold }, { change }, { lane }) {
      if (lane === 'live' && change === 'passed') holdFor(hold, ANY_LIMIT)
    },
    onSensor({ hold }, { change, suspect }, { lane }) {
      if (lane === 'live' && change === 'failed' && suspect) holdFor(hold, suspect.condition)
    },
    onRenewal(baseline, renewal) {
      renewHold(baseline.hold, renewal)
      for (const subject of SUBJECTS) if (renews(renewal, subject)) forget(baseline, subject)
    },
  })
}

/** Freezes an average, unless it is too short or shows a sick damper. It then starts again. */
function conclude({ averages }: Baseline, key: string): void {
  const average = averages.get(key)!
  const [band, subject] = key.split(' ')
  const isSick = (damper: string): boolean =>
    Object.entries(LEAST_SOUND_HEALTH).some(([network, least]) => {
      const health = averages.get(`${band} ${damper} ${network}`)
      return health !== undefined && health.windows >= LEAST_WINDOWS && health.values[0] < least
    })
  const isSound = !(subject === 'spectrum' ? DAMPERS.some(isSick) : isSick(subject))
  if (isSound && average.windows >= LEAST_WINDOWS) average.standing = 'frozen'
  else averages.delete(key)
}

function normalOf({ averages }: Baseline, { own, sibling, estimate }: Estimated): Normal {
  // A speed near a band's edge wanders across it, so the next nearest band stands in.
  const nearest = Math.round(own.speedKmh / SPEED_BAND_KMH)
  const next = nearest + Math.sign(own.speedKmh / SPEED_BAND_KMH - nearest)
  const keys = keysOf(nearest)
  const spare = Math.abs(next * SPEED_BAND_KMH - own.speedKmh) < 0.7 * SPEED_BAND_KMH ? keysOf(next) : keys
  const frozen = (key: string): Float32Array | undefined => {
    const average = averages.get(key)
    return average?.standing === 'frozen' ? average.values : undefined
  }
  const levelsDb = frozen(keys.levels) ?? frozen(spare.levels)
  const ratiosDb = frozen(keys.ratios) ?? frozen(spare.ratios)
  // The sibling tells how rough the track is without this bogie's own trouble in the way.
  const roughnessDb = sibling && ratiosDb ? mean(sibling.levelsDb) + mean(ratiosDb) : mean(own.levelsDb)
  const track = levelsDb && Math.abs(roughnessDb - mean(levelsDb)) < LIKE_TRACK_DB ? 'like' : 'unlike'
  // Without a sibling to cancel it, a change of track moves the estimate as much as a weak damper does.
  if (estimate.kind !== 'estimated' || (estimate.network !== 'paired' && track === 'unlike')) {
    return { levelsDb, ratiosDb, track, health: {} }
  }
  const { network } = estimate
  const usual = (damper: Damper): number | undefined =>
    (frozen(keys[network][damper]) ?? frozen(spare[network][damper]))?.[0]
  return { levelsDb, ratiosDb, track, health: { lateral: usual('lateral'), yaw: usual('yaw') } }
}
