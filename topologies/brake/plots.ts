// A fault's evidence: the cylinder's readings beside what was expected and the train's other valves, and then the index.
import { median } from '../../algorithms/statistics.ts'
import * as avro from '../../schemas/avro.ts'
import type { Plot } from '../../schemas/evidence.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import { ABSENT } from './cycle.ts'
import { type Direction, type Test, TESTS } from './evidence.ts'
import type { Learning, Shown } from './judged.ts'
import type { InContext } from './peers.ts'
import { TICK_SECONDS } from './tuning.ts'

type Series = Plot['series'][number]

const TICK_MICROS = TICK_SECONDS * SECOND_MICROS

/** From the baseline: the valve's own, and the median of the train's others. */
const departureSchema = avro.nullable(avro.record('Departure', { own: avro.double, peers: avro.nullable(avro.double) }))
export const stopSchema = avro.record('Stop', {
  timeMicros: avro.double,
  level: departureSchema,
  shortfall: departureSchema,
  release: departureSchema,
})
export type Stop = avro.Infer<typeof stopSchema>
type Kept = Exclude<keyof Stop, 'timeMicros'>

export function stopOf({ toMicros, scores, shared, ofPeers }: InContext): Stop {
  const departureOf = (name: Kept): Stop[Kept] =>
    scores[name] ? { own: scores[name].value + shared[name]!, peers: ofPeers[name] ?? null } : null
  return {
    timeMicros: toMicros,
    level: departureOf('level'),
    shortfall: departureOf('shortfall'),
    release: departureOf('release'),
  }
}

/** The plot that shows this test's fault most plainly comes first. */
export function plotsOf(
  test: Test,
  cycle: InContext | Learning,
  stops: readonly Stop[],
  trail: readonly number[],
): Plot[] {
  const [application, index] = [plotApplication(cycle), plotEvidence(trail)]
  if (cycle.kind === 'learning') return [application, plotHold(cycle), index]
  const [name, direction] = TESTS[test]
  if (name === 'ownLevel') return [application, index]
  if (name === 'ownLoss') return [plotHold(cycle), application, index]
  if (name === 'release') return [application, plotStops(cycle, stops, name, direction), index]
  // A leak's shape is tested within the hold, so the level has no limit then.
  const history =
    name === 'level' || name === 'shortfall'
      ? plotStops(cycle, stops, name, direction)
      : plotStops(cycle, stops, 'level')
  return [history, plotHold(cycle), application, index]
}

/** Stops differ in demand by far more than a fault moves the cylinder, so each is brought to the demand of the last. */
function plotStops(cycle: InContext, allStops: readonly Stop[], name: Kept, direction?: Direction): Plot {
  const stops = allStops.flatMap((stop) => (stop[name] ? { ...stop[name], timeMicros: stop.timeMicros } : []))
  const last = stops.at(-1)?.own ?? 0
  const expected = name === 'release' ? 1 : heldKpaOf(cycle) - last
  const series: Series[] = [
    { name: 'this valve', role: 'observed', y: stops.map(({ own }) => expected + own) },
    { name: 'expected', role: 'reference', y: stops.map(() => expected) },
  ]
  let peers = stops.find((stop) => stop.peers !== null)?.peers
  if (typeof peers === 'number')
    series.push({
      name: 'other valves',
      role: 'reference',
      y: stops.map((stop) => expected + (peers = stop.peers ?? peers!)),
    })
  const score = cycle.scores[name]
  if (direction && score) {
    const margin = direction === 'up' ? score.shift / 2 + score.allowedAbove : -score.shift / 2 - score.allowedBelow
    series.push({
      name: 'counts as evidence',
      role: 'limit',
      y: stops.map(() => expected + cycle.shared[name]! + margin),
    })
  }
  const labels =
    name === 'release'
      ? { title: 'The release in each stop', yLabel: 'times as long as when sound' }
      : { title: 'The cylinder in each stop, at the demand of the last', yLabel: 'bc [kPa]' }
  return { ...labels, xLabel: 'time', x: stops.map(({ timeMicros }) => timeMicros), series }
}

/** The mean reading while the brake was held. */
export function heldKpaOf(cycle: InContext | Learning): number {
  return cycle.pressureKpa + (cycle.kind === 'learning' ? (cycle.shiftKpa ?? 0) : cycle.innovationKpa)
}

type Drawn = Pick<Shown, 'fromMicros' | 'observedKpa' | 'demandKpa'> &
  Partial<Pick<InContext, 'expectedKpa' | 'others'>>

export function plotApplication(cycle: Drawn): Plot {
  return plotTicks('The cylinder in the last stop', cycle, [...cycle.observedKpa.keys()])
}

/** A leak of 1 kPa cannot be seen beside the whole rise and fall. */
function plotHold(cycle: InContext | Learning): Plot {
  return plotTicks('The cylinder while the brake was held', cycle, cycle.heldTicks)
}

function plotTicks(title: string, cycle: Drawn, allTicks: readonly number[]): Plot {
  const { fromMicros, observedKpa, expectedKpa, others = [] } = cycle
  const ticks = allTicks.filter((tick) => observedKpa[tick] !== ABSENT)
  const series: Series[] = [{ name: 'this valve', role: 'observed', y: ticks.map((tick) => observedKpa[tick]) }]
  if (expectedKpa?.length)
    series.push({ name: 'expected', role: 'reference', y: ticks.map((tick) => expectedKpa[tick]) })
  if (others.length > 0) {
    const y = ticks.map((tick) => median(others.map((other) => peerKpaAt(cycle, tick, other))))
    series.push({ name: 'other valves, at this demand', role: 'reference', y })
  }
  const x = ticks.map((tick) => fromMicros + (tick + 0.5) * TICK_MICROS)
  return { title, xLabel: 'time', yLabel: 'bc [kPa]', x, series }
}

/** The other valve's last reading by then. Its car may carry another load, and so be asked for another pressure. */
function peerKpaAt(own: Drawn, tick: number, other: Shown): number {
  const sameTime = tick + Math.round((own.fromMicros - other.fromMicros) / TICK_MICROS)
  const at = other.observedKpa.findLastIndex((kpa, index) => index <= sameTime && kpa !== ABSENT)
  if (at < 0) return 0
  const [kpa, askedKpa] = [other.observedKpa[at], other.demandKpa[at]]
  return askedKpa > 0 ? Math.max(0, kpa + own.demandKpa[tick] - askedKpa) : kpa
}

function plotEvidence(trail: readonly number[]): Plot {
  // A sum that has just left zero would otherwise be a single point.
  const y = trail.length < 10 ? [0, ...trail] : [...trail]
  return {
    title: 'Evidence from the sequential tests',
    xLabel: 'stop, the last being 0',
    yLabel: 'share of the threshold',
    x: y.map((_, index) => index + 1 - y.length),
    series: [
      { name: 'evidence', role: 'observed', y },
      { name: 'threshold', role: 'limit', y: y.map(() => 1) },
    ],
  }
}
