// Follows the residuals of the other channels through their slow features, and names the channels that stray.
import { clamp } from '../../algorithms/statistics.ts'
import { keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { entryOf, forget } from './by-name.ts'
import { layoutOf, MISSING } from './channels.ts'
import type { Monitored, MonitorModel, Residuals } from './monitor.ts'
import type { Compared } from './own-baseline.ts'
import {
  advance,
  contributionsOf,
  DYNAMICS,
  type Features,
  featuresOf,
  type Memory,
  memorySchema,
  newMemory,
  nextVector,
  SCATTER,
} from './statistics.ts'
import { EVIDENCE, MONITOR } from './tuning.ts'

const stateSchema = avro.record('SlowFeatureMemories', { memories: avro.map('ModelMemory', memorySchema) })

export interface Excursion {
  /** In deviations above what the baseline showed: the highest of all, and those of T, of the slowest T and of S. */
  readonly evidence: number
  readonly t: number
  readonly slowT: number
  readonly s: number
  readonly change: 'level' | 'dynamics'
  /** The channels that contribute most, the greatest first. */
  readonly names: readonly string[]
  /** What was expected of each channel. */
  readonly expected: ReadonlyMap<string, number>
}

export interface Watched {
  readonly compared: Compared
  /** One for each model that has something to judge. */
  readonly excursions: readonly Excursion[]
  /** Why the other channels could not be judged. */
  readonly unwatched: string | undefined
}

export function watchSlowFeatures(): Step<Monitored, Watched> {
  return keyedStep<Monitored, Watched, avro.Infer<typeof stateSchema>>({
    name: 'slow-features',
    scope: 'part',
    lanes: 'separate',
    state: { schema: stateSchema, version: 1, maxBytes: 1 << 20, initial: () => ({ memories: new Map() }) },
    onData({ memories }, { compared, residuals, learning }, context) {
      const { layout, motion, timeMicros } = compared.reading
      const { others } = layoutOf(layout)
      if ((others.length === 0 && residuals.length === 0) || motion !== 'running')
        return context.emit({ compared, excursions: [], unwatched: undefined })
      const keys = residuals.map(({ model }) => String(model.endMicros))
      forget(memories, (key) => !keys.includes(key))
      const excursions = residuals.flatMap((each, at) => {
        const { channels, covariance } = each.model
        const memory = entryOf(memories, keys[at], () => newMemory(channels.length, Math.sqrt(covariance.length)))
        return excursionOf(memory, each, timeMicros) ?? []
      })
      const idle = excursions.length === 0 && others.length > 0 ? `No fresh reading of ${others[0].name}.` : undefined
      context.emit({ compared, excursions, unwatched: learning ? `Learning ${learning}.` : idle })
    },
    onGap({ memories }) {
      // No difference is taken across a gap.
      for (const { older, newer, quiet } of memories.values())
        for (const each of [older, newer, quiet]) each.fill(MISSING)
    },
    onRenewal() {},
  })
}

/** Derived from frozen models, and kept only to save time. */
const derived = new WeakMap<MonitorModel, { key: string; features: Features }>()

function excursionOf(
  memory: Memory,
  { model, values, expected }: Residuals,
  timeMicros: number,
): Excursion | undefined {
  const { channels, centres, spreads } = model
  const isResuming = memory.quiet.map((quiet, at) => Number(quiet > channels[at].standsWindows))
  const vector = nextVector(memory, channels, values)
  // A channel that comes back has no past, so it is taken to have stood where it is.
  vector.forEach((_, at) => {
    if (isResuming[at % channels.length]) memory.vector[at] = vector[at] = vector[at % channels.length]
  })
  const places = [...vector.keys()].filter(
    (at) => memory.quiet[at % channels.length] <= channels[at % channels.length].standsWindows,
  )
  if (places.length === 0) return undefined
  const key = places.length === vector.length ? 'all' : places.join()
  if (derived.get(model)?.key !== key) derived.set(model, { key, features: featuresOf(model, places) })
  const { features } = derived.get(model)!
  const statistics = advance(memory, features, vector)
  const share = Math.sqrt(places.length / vector.length)
  const scores = statistics.map(({ value, shift }, kind) =>
    Math.min((value - share * centres[kind]) / spreads[kind], (MONITOR.alarm * shift) / MONITOR.leastShift),
  )
  const age = clamp(1 + (timeMicros - model.endMicros) / model.baselineMicros, 1, MONITOR.longestDrift)
  const drifts = channels.map(({ curvature }, at) =>
    curvature > 0 && values[at] !== MISSING
      ? (MONITOR.alarm * Math.abs(values[at])) / (MONITOR.driftDeviations * Math.sqrt(age))
      : 0,
  )
  const evidence = Math.max(...scores, ...drifts)
  const kind = scores.indexOf(evidence)
  let shares = drifts
  if (kind >= 0 && evidence >= MONITOR.release)
    shares = contributionsOf(features, kind, statistics[kind].vector, channels.length)
  const order = [...shares.keys()].sort((left, right) => shares[right] - shares[left]).slice(0, MONITOR.named.most)
  const first = channels[order[0]]
  const slowest = MONITOR.scales.length - 1
  const isLevel =
    kind < 0 ||
    (first.curvature === 0 && Math.abs(memory.means[1][order[0]]) > MONITOR.levelShare * Math.abs(vector[order[0]]))
  return {
    evidence,
    t: Math.max(...scores.slice(0, SCATTER)),
    slowT: scores[slowest],
    s: scores[DYNAMICS],
    change: isLevel ? 'level' : 'dynamics',
    names: order
      .filter((at, rank) => rank === 0 || shares[at] > MONITOR.named.share * shares[order[0]])
      .map((at) => channels[at].name),
    expected: new Map(channels.map(({ name }, at) => [name, expected[at]])),
  }
}

/** The lasting shift of each channel alone that opens a fault, just after the baseline. */
export function smallestShifts(model: MonitorModel): { name: string; shift: number }[] {
  const { channels, covariance, centres, spreads } = model
  const places = [...Array(Math.sqrt(covariance.length)).keys()]
  const { weights, variances } = featuresOf(model, places)
  const [slowest, limit] = [MONITOR.scales.length - 1, EVIDENCE.limit / MONITOR.alarm]
  const needed = Math.sqrt((centres[slowest] + EVIDENCE.limit * spreads[slowest]) ** 2 - centres[slowest] ** 2)
  return channels.map(({ name, deviation, curvature }, at) => {
    const moves = weights.map((row) => row[at] + (row[at + channels.length] ?? 0))
    const sure = needed / Math.hypot(...moves.map((move, feature) => move / Math.sqrt(variances[slowest][feature])))
    const large = (limit * MONITOR.leastShift) / Math.hypot(...moves)
    return { name, shift: deviation * (curvature > 0 ? limit * MONITOR.driftDeviations : Math.max(sure, large)) }
  })
}
