// Learns a response with an iterated extended Kalman filter. Its state is the parameters, and each cycle's own offset
// and gain. Each pass linearises the model about the last one's parameters θ, and observes in every tick
//
//   bc − expected(θ) = J·δθ + offset + gain · expected + noise.
import { startRegression, updateRegression } from '../../algorithms/kalman.ts'
import { clamp, mean, median, quantile, robustDeviation, standardDeviation } from '../../algorithms/statistics.ts'
import { ABSENT, type Cycle } from './cycle.ts'
import { discountMoving, dropDisturbed, type Innovation, innovationOf } from './innovation.ts'
import { AT, type Response, sensitivityTo, SETTLED_COUNT } from './response.ts'
import { APPLIED_KPA, CONTEXT, FIT, FLOORS, LEVELS_KPA, PRIORS, SECOND_PILOT_KPA } from './tuning.ts'

const [MEANS, DEVIATIONS, LEAST] = [0, 1, 2].map((column) =>
  Object.values(PRIORS).map((prior): number => prior[column]),
)
const COUNT = MEANS.length
/** Where the first pass starts: poor enough for any recorder. */
const FIRST_NOISE = { noiseKpa: 3, timingSeconds: 0.3 } as const
/** Huber's weights: a tick beyond this many deviations counts in proportion, not squared. */
const HUBER_DEVIATIONS = 2
/** A tick whose timing error is worth more than this is part of a fill or a release. */
const MOVING_KPA = 2

interface Followed {
  readonly cycle: Cycle
  readonly innovation: Innovation
  readonly offsetKpa: number
  /** The innovation, less the cycle's own offset and gain. */
  readonly noisesKpa: readonly number[]
}

/** `least` holds what is known of the noise beforehand, such as the recorder's rounding. */
export function fitResponse(
  input: Response['input'],
  cycles: readonly Cycle[],
  least: Pick<Response, 'noiseKpa' | 'timingSeconds'>,
): Response {
  let response: Response = { ...contextOf(input, cycles), parameters: MEANS, covariance: [], ...FIRST_NOISE }
  const few = cycles.filter((_, index) => index % Math.ceil(cycles.length / FIT.earlyCycles) === 0)
  for (let pass = 0; pass < FIT.passes; pass++) {
    const followed = (isEarly(pass) ? few : cycles).map((cycle) => follow(response, cycle, pass))
    response = { ...improve(response, followed, pass), ...noiseOf(followed, response, least) }
  }
  return response
}

function isEarly(pass: number): boolean {
  return pass < FIT.passes - FIT.fullPasses
}

function contextOf(
  input: Response['input'],
  cycles: readonly Cycle[],
): Pick<Response, 'input' | 'scale' | 'reservoir' | 'load'> {
  const ratios = cycles.flatMap((cycle) =>
    Array.from(cycle.bc, (kpa, tick) => kpa / cycle[input][tick]).filter(
      (_, tick) => cycle[input][tick] > APPLIED_KPA && cycle.bc[tick] !== ABSENT,
    ),
  )
  const usualOf = (values: readonly number[]): Response['load'] => ({
    mean: mean(values),
    // A load that hardly varied must not be scaled up until its noise matters.
    deviation: Math.max(standardDeviation(values), (CONTEXT.loadShare * Math.abs(mean(values))) / 2) || 1,
  })
  const reservoirs = cycles.flatMap(({ reservoirKpa }) => reservoirKpa ?? [])
  return {
    input,
    scale: median(ratios) || 1,
    reservoir: reservoirs.length > 0 ? usualOf(reservoirs) : null,
    load: cycles.every(({ load }) => load.length > 0) ? usualOf(cycles.map(({ load }) => load[0])) : null,
  }
}

function follow(response: Response, cycle: Cycle, pass: number): Followed {
  const innovation = innovationOf(response, cycle)
  const { expectedKpa, residualsKpa, variances } = innovation
  // An early model's own misfit would pass for a disturbance.
  if (!isEarly(pass)) dropDisturbed(innovation, cycle, (kpa) => SECOND_PILOT_KPA + CONTEXT.loadShare * kpa)
  discountMoving(innovation, response, cycle)
  const own = startRegression([0, 0], [DEVIATIONS[AT.offsetKpa] ** 2, CONTEXT.loadShare ** 2])
  const rows = expectedKpa.map(ownRegressorsOf)
  for (const [tick, variance] of variances.entries()) {
    if (variance < Infinity)
      updateRegression(own, rows[tick], residualsKpa[tick], { processVariance: 0, measurementVariance: variance })
  }
  const [offsetKpa, gain] = own.coefficients
  const noisesKpa = residualsKpa.map((kpa, tick) => kpa - offsetKpa * rows[tick][0] - gain * rows[tick][1])
  return { cycle, innovation, offsetKpa: offsetKpa + gain * Math.max(...expectedKpa), noisesKpa }
}

/** Neither an offset nor a gain shows in an empty cylinder. */
function ownRegressorsOf(expectedKpa: number): [number, number] {
  return [clamp(expectedKpa / APPLIED_KPA, 0, 1), expectedKpa]
}

function isTiming(at: number): boolean {
  return at >= SETTLED_COUNT
}

function improve(response: Response, followed: readonly Followed[], pass: number): Response {
  const { parameters } = response
  // At first the offsets are mostly the model's own misfit, which the filter would leave alone if they were free.
  const ownKpa = isEarly(pass)
    ? response.noiseKpa
    : Math.max(FLOORS.noiseKpa, robustDeviation(followed.map(({ offsetKpa }) => offsetKpa)))
  const size = COUNT + 2
  // Notches follow a table, which may bend far more than a valve does.
  const bend = response.input === 'demand' && followed[0].cycle.isNominal ? DEVIATIONS[AT.slopeKpa] : 0
  const priorVariances = DEVIATIONS.map(
    (deviation, at) => (at === AT.squareKpa || at === AT.cubeKpa ? Math.max(bend, deviation) : deviation) ** 2,
  )
  const filter = startRegression([...MEANS.map((prior, at) => prior - parameters[at]), 0, 0], [...priorVariances, 0, 0])
  const row = new Float64Array(size)
  for (const { cycle, innovation, offsetKpa, noisesKpa } of followed) {
    const { expectedKpa, residualsKpa, gradients, variances } = innovation
    const timings = MEANS.slice(SETTLED_COUNT).map((_, at) =>
      sensitivityTo(response, cycle, expectedKpa, SETTLED_COUNT + at),
    )
    const deviationKpa = Math.max(ownKpa, Math.sqrt((ownKpa * Math.abs(offsetKpa)) / HUBER_DEVIATIONS)) / Math.SQRT2
    for (const [at, deviation] of [
      [COUNT, deviationKpa],
      [COUNT + 1, deviationKpa / LEVELS_KPA.middle],
    ]) {
      filter.coefficients[at] = 0
      for (let other = 0; other < size; other++)
        filter.covariance[at * size + other] = filter.covariance[other * size + at] = 0
      filter.covariance[at * size + at] = deviation ** 2
    }
    for (const [tick, variance] of variances.entries()) {
      if (variance === Infinity) continue
      // The model of a fill or a release is rough, so those ticks must not teach anything but the timing.
      const isMoving =
        Math.min(cycle.demand[tick], 2 * expectedKpa[tick]) <= APPLIED_KPA ||
        variance > response.noiseKpa ** 2 + MOVING_KPA ** 2
      for (let at = 0; at < SETTLED_COUNT; at++) row[at] = isMoving ? 0 : gradients[tick][at]
      for (let at = SETTLED_COUNT; at < COUNT; at++) row[at] = timings[at - SETTLED_COUNT][tick]
      row[COUNT] = isMoving ? 0 : 1
      row[COUNT + 1] = isMoving ? 0 : expectedKpa[tick]
      const measurementVariance = Math.max(
        variance,
        (Math.abs(noisesKpa[tick]) * Math.sqrt(variance)) / HUBER_DEVIATIONS,
      )
      updateRegression(filter, row, residualsKpa[tick], { processVariance: 0, measurementVariance })
    }
  }
  // The model is far from linear in its timing, so those steps are shortened, and more so in each pass.
  const steps = parameters.map((value, at) => Math.max(filter.coefficients[at], LEAST[at] - value))
  const reach = Math.max(
    1,
    ...steps.map((step, at) => (isTiming(at) ? (Math.abs(step) / DEVIATIONS[at]) * (1 + pass / 2) : 0)),
  )
  return {
    ...response,
    parameters: parameters.map((value, at) => value + steps[at] / (isTiming(at) ? reach : 1)),
    covariance: Array.from(
      { length: SETTLED_COUNT ** 2 },
      (_, at) => filter.covariance[Math.floor(at / SETTLED_COUNT) * size + (at % SETTLED_COUNT)],
    ),
  }
}

/** The noise shows in the quietest third of the ticks, and the timing in those that move fast. */
function noiseOf(
  followed: readonly Followed[],
  last: Response,
  least: Pick<Response, 'noiseKpa' | 'timingSeconds'>,
): Pick<Response, 'noiseKpa' | 'timingSeconds'> {
  const ticks = followed.flatMap(({ innovation: { speeds, variances, expectedKpa }, noisesKpa }) =>
    speeds.flatMap((speed, tick) =>
      variances[tick] < Infinity && expectedKpa[tick] > APPLIED_KPA ? { speed, kpa: noisesKpa[tick] } : [],
    ),
  )
  if (ticks.length === 0) return { noiseKpa: last.noiseKpa, timingSeconds: last.timingSeconds }
  const quietSpeed = quantile(
    ticks.map(({ speed }) => speed),
    1 / 3,
  )
  const noiseKpa = Math.max(
    least.noiseKpa,
    robustDeviation(ticks.filter(({ speed }) => speed <= quietSpeed).map(({ kpa }) => kpa)),
  )
  const moving = ticks.filter(({ speed }) => speed * least.timingSeconds > noiseKpa)
  return {
    noiseKpa,
    timingSeconds: Math.max(least.timingSeconds, robustDeviation(moving.map(({ kpa, speed }) => kpa / speed)) || 0),
  }
}
