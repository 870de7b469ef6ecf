// Sets one cycle against the valve's own frozen model.
import { clamp } from '../../algorithms/statistics.ts'
import { ABSENT, type Cycle, rangeOf, type Skipped, skipped } from './cycle.ts'
import { type Compared, type Score, type ScoreName, shownOf } from './judged.ts'
import { meanOver, type Measure, measure, type Measured, type MeasureName, type Row } from './measures.ts'
import { AT, SETTLED_COUNT } from './response.ts'
import { readZeros, suspectOf } from './sensors/zeros.ts'
import {
  AGREE_KPA,
  CONTEXT,
  CORRELATION,
  CYCLE_SECONDS,
  LEAK_PACE_KPA_PER_SECOND,
  LEAST_SHIFTS,
  MOTION,
  OUTLIER_DEVIATIONS,
  PLAUSIBLE,
  SOUGHT_LEAK_KPA_PER_SECOND,
  TICK_SECONDS,
  TREND_SECONDS,
  UNFAMILIAR_SHARE,
  WIDENING,
} from './tuning.ts'
import type { Reference, ValveModel } from './valve-model.ts'

export function compare(model: ValveModel, cycle: Cycle): Compared | Skipped {
  const timeMicros = cycle.releaseMicros
  if (cycle.isNominal !== model.isNominal) return skipped(timeMicros, 'unfamiliar')
  if (cycle.load.length === 0 && (model.demand.response.load || model.cv1?.response.load))
    return skipped(timeMicros, 'sensor')
  const finest = cycle.cv1.length > 0 && model.cv1 ? model.cv1 : model.demand
  const hasPilot = finest !== model.demand
  const isDemandUnweighed = model.isNominal && !model.demand.response.load
  const isUnweighed = isDemandUnweighed && !hasPilot
  const loadShare = isUnweighed ? CONTEXT.loadShare : 0
  const releasedKpa = cycle.rest && model.zeros.bc ? Math.max(0, cycle.rest.bc - model.zeros.bc.mean) : 0

  // With a pilot, a cylinder far above the demand alone shows a fault of the demand's record.
  const excessKpa = hasPilot ? Infinity : undefined
  const byDemand = measure(model.demand.response, cycle, { releasedKpa, loadShare, excessKpa })
  const ofDemand = typeof byDemand === 'string' ? null : byDemand
  const measured = hasPilot
    ? measure(finest.response, cycle, { releasedKpa, loadShare, release: ofDemand?.release })
    : byDemand
  if (typeof measured === 'string') return skipped(timeMicros, measured)
  const { innovation, rows } = measured
  const level = scoreOf(finest, 'level', measured.level, leastShiftKpaOf(model, finest))
  const pressureKpa = meanOver(rows, (tick) => innovation.expectedKpa[tick])
  if (!level || !(level.shift < UNFAMILIAR_SHARE * pressureKpa)) return skipped(timeMicros, 'unfamiliar')

  // A cylinder that never moves is named by the sensor checks, or by the limit on dragging.
  if (rangeOf(cycle.bc) < MOTION.stillKpa && rangeOf(innovation.expectedKpa) > MOTION.movedKpa)
    return skipped(timeMicros, 'sensor')
  // A sensor that was noisy in the baseline does not stay on its highest reading, unless it clips.
  const isClipped = staysOnHighest(cycle) && model.stepKpa < finest.response.noiseKpa && level.value < -AGREE_KPA
  if (isClipped) return skipped(timeMicros, 'sensor', 'bc')

  // After an emergency that only the pilot's response has noticed, the demand's says nothing.
  const whole = measured.isLifted ? null : ofDemand
  const shortfall = hasPilot ? scoreOf(model.demand, 'level', whole?.level, leastShiftKpaOf(model, model.demand)) : null
  const innovationsKpa = rows.map(({ residualKpa }) => residualKpa)
  const scatterKpa = finest.scatters.level!.deviation
  const deviationsKpa = rows.map(({ variance, errorVariance }) => Math.sqrt(variance + errorVariance + scatterKpa ** 2))
  const zeros = readZeros(model, cycle, { level, shortfall, hasPilot })
  level.value -= zeros.levelKpa
  if (shortfall) shortfall.value -= zeros.shortfallKpa
  const { suspect, nearness } = suspectOf(level, isDemandUnweighed ? null : shortfall)
  if (suspect) return skipped(timeMicros, 'sensor', suspect)
  const ofLoad = hasPilot ? shortfall : level
  const unweighed = isDemandUnweighed && ofLoad ? unweighedLevelOf(ofLoad, pressureKpa) : null
  if (isDemandUnweighed && ofLoad) allowForLoad(ofLoad, pressureKpa)

  const leastLoss = leastLossOf(model, finest)
  // A lapped valve follows neither input, so the one that leaves less scatter is taken.
  const [decay = null] = [
    scoreOf(finest, 'decay', measured.decay, leastLoss),
    scoreOf(model.demand, 'decay', whole?.decay, leastLoss),
  ]
    .filter((score) => score !== null)
    .sort((one, other) => one.variance - other.variance)
  const scores: Record<ScoreName, Score | null> = {
    level,
    trend: scoreOf(finest, 'trend', measured.trend, leastShiftKpaOf(model, finest)),
    decay,
    release: scoreOf(model.demand, 'release', measured.release, LEAST_SHIFTS.releaseShare),
    shortfall,
    ownLevel: model.isNominal ? unweighed : whole && ownLevelOf(cycle, whole.rows, shortfall ?? level),
    ownLoss: ownLossOf(finest, leastLoss, leastShiftKpaOf(model, finest)),
  }
  return {
    kind: 'compared',
    ...shownOf(cycle),
    pressureKpa,
    innovationKpa: measured.level!.value,
    expectedKpa: new Float32Array(innovation.expectedKpa),
    heldTicks: rows.filter(({ speed }) => speed < LEAK_PACE_KPA_PER_SECOND).map(({ tick }) => tick),
    hasPilot,
    isUnweighed,
    scores: new Map(Object.entries(scores).flatMap(([name, score]) => (score ? [[name, score] as const] : []))),
    learned: learnedOf(model, cycle, whole),
    innovationsKpa: innovationsKpa.map((kpa) => kpa - zeros.levelKpa),
    deviationsKpa,
    restMicros: cycle.rest?.timeMicros ?? 0,
    zeroShifts: zeros.shifts,
    pilotNearness: nearness,
  }
}

function staysOnHighest({ bc }: Cycle): boolean {
  const highestKpa = Math.max(...bc)
  let ticks = 0
  return bc.some((kpa) => {
    if (kpa !== ABSENT) ticks = kpa === highestKpa ? ticks + 1 : 0
    return ticks * TICK_SECONDS >= CYCLE_SECONDS.least
  })
}

function learnedOf(model: ValveModel, { demand }: Cycle, byDemand: Measured | null): Compared['learned'] {
  const { response, scatters } = model.demand
  const release = byDemand?.release
  return {
    excessKpa:
      byDemand && !model.isNominal
        ? meanOver(byDemand.rows, (tick) => byDemand.innovation.expectedKpa[tick] - demand[tick]) +
          (scatters.level?.mean ?? 0)
        : null,
    gain: model.isNominal ? response.scale : null,
    releaseSeconds: release
      ? Math.max(PLAUSIBLE.promptSeconds, release.expectedSeconds * (1 + (scatters.release?.mean ?? 0)))
      : null,
    releasedKpa: model.zeros.bc?.mean ?? 0,
    trendKpa: (model.cv1 ?? model.demand).scatters.trend?.mean ?? 0,
  }
}

/** A rounded reading can move by a whole step when the pressure has hardly moved. */
export function leastShiftKpaOf({ stepKpa }: ValveModel, { response }: Reference): number {
  return Math.max(response.input === 'cv1' ? LEAST_SHIFTS.pilotKpa : LEAST_SHIFTS.demandKpa, WIDENING.steps * stepKpa)
}

/** In kPa/s. A test takes sides at half of it, and that loss must move the cylinder by the least shift within a hold. */
function leastLossOf(model: ValveModel, reference: Reference): number {
  return Math.max(SOUGHT_LEAK_KPA_PER_SECOND, (2 * leastShiftKpaOf(model, reference)) / TREND_SECONDS)
}

/** A test takes sides halfway to its shift, so the shift is widened until that point lies safely beyond the scatter. */
export function scoreOf(
  { scatters, correlation }: Reference,
  name: MeasureName,
  measured: Measure | null | undefined,
  leastShift: number,
): Score | null {
  const scatter = scatters[name]
  if (!measured || !scatter) return null
  const deviation = Math.sqrt(Math.max(scatter.deviation ** 2, measured.variance, Number.EPSILON))
  // Correlated cycles add up like independent ones of this greater variance: σ²(1 + ρ)/(1 − ρ).
  const rho = CORRELATION.margin + clamp(name === 'level' ? correlation : 0, 0, CORRELATION.most)
  return {
    value: measured.value - scatter.mean,
    variance: (deviation ** 2 * (1 + rho)) / (1 - rho),
    shift: Math.max(leastShift, WIDENING.deviations * deviation, WIDENING.errors * measured.error),
    allowedBelow: 0,
    allowedAbove: 0,
  }
}

/** A baseline may have seen only an empty train. If it saw a fuller one, its scatter shows how much lighter that can get. */
function allowForLoad(score: Score, pressureKpa: number): void {
  score.allowedAbove = CONTEXT.loadShare * pressureKpa
  score.allowedBelow = Math.min(score.allowedAbove, Math.sqrt(score.variance))
}

/** The level's own test is slow, because the load drifts for hours. This one seeks only what no load could explain. */
function unweighedLevelOf({ value }: Score, pressureKpa: number): Score {
  const shift = CONTEXT.loadShare * pressureKpa
  return { value, variance: (shift / OUTLIER_DEVIATIONS) ** 2, shift, allowedBelow: 0, allowedAbove: 0 }
}

function ownLevelOf({ bc, demand }: Cycle, rows: readonly Row[], level: Score): Score {
  const value = meanOver(rows, (tick) => bc[tick] - demand[tick])
  return { ...level, value, shift: Math.max(level.shift, LEAST_SHIFTS.unlikePeersKpa) }
}

/** Null where the baseline could not measure it. */
function ownLossOf({ response: { parameters, covariance } }: Reference, shift: number, leastKpa: number): Score | null {
  // A shut cylinder can fall only through the dead band. If that hardly shows, any rate fits the readings.
  if (parameters[AT.bandKpa] + parameters[AT.overshootKpa] < leastKpa / 2) return null
  const at = AT.seepageKpaPerSecond
  const variance = covariance[at * SETTLED_COUNT + at]
  if (!(WIDENING.errors * Math.sqrt(variance) < Math.max(shift, parameters[at]))) return null
  return { value: parameters[at], variance, shift, allowedBelow: 0, allowedAbove: 0 }
}
