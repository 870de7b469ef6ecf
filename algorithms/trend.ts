// When a rising indicator will reach a limit. The indicator is taken to lie flat and then to climb in a straight line.

/** Oldest first. The spacing may be uneven: each point weighs as much as the time that it stands for. */
export interface Trace {
  readonly times: readonly number[]
  readonly values: readonly number[]
}

/** What is known of the indicator's noise. A short trace cannot show slow noise, which looks like part of the trend. */
export interface TrendNoise {
  readonly leastDeviation: number
  /** In the trace's unit of time. */
  readonly leastCorrelationTime: number
}

/** The 80% interval is `earliest` to `latest`. None of the three is before the trace's end. */
export interface Crossing {
  readonly expected: number
  readonly earliest: number
  readonly latest: number
}

const NORMAL_90TH_PERCENTILE = 1.2816
const LEAST_POINTS = 6
/** Choosing the best-fitting onset biases the slope upwards, so two standard errors would find trends in noise. */
const LEAST_SLOPE_ERRORS = 3.5

/** Adds a point. Past the capacity it drops the one that is closest to its neighbours for its age. */
export function extendTrace(
  trace: { times: number[]; values: number[] },
  time: number,
  value: number,
  capacity: number,
): void {
  const { times, values } = trace
  times.push(time)
  values.push(value)
  if (times.length <= capacity) return
  let dropped = 1
  let least = Infinity
  for (let index = 1; index < times.length - 1; index++) {
    const loss = (times[index + 1] - times[index - 1]) / Math.sqrt(time - times[index - 1])
    if (loss < least) [dropped, least] = [index, loss]
  }
  times.splice(dropped, 1)
  values.splice(dropped, 1)
}

/** The index of the point at which the best flat-then-rising line starts to rise. The last, if nothing rises. */
export function onsetOf({ times, values }: Trace): number {
  const weights = weightsOf(times)
  const meanValue = weights.reduce((total, weight, index) => total + weight * values[index], 0)
  let best = { onset: times.length - 1, explained: 0 }
  // Sums over the points after the onset, of the weight times 1, the ramp, its square, the value, and ramp by value.
  let [mass, ramp, rampSquared, value, product] = [0, 0, 0, 0, 0]
  for (let onset = times.length - 2; onset >= 0; onset--) {
    const step = times[onset + 1] - times[onset]
    mass += weights[onset + 1]
    value += weights[onset + 1] * (values[onset + 1] - meanValue)
    rampSquared += step * (2 * ramp + step * mass)
    ramp += step * mass
    product += step * value
    const explained = product ** 2 / (rampSquared - ramp ** 2)
    if (product > 0 && explained > best.explained) best = { onset, explained }
  }
  return best.onset
}

/** Undefined where there is no trend, or the limit has been reached. */
export function timeToLimit(trace: Trace, limit: number, noise: TrendNoise): Crossing | undefined {
  const onset = onsetOf(trace)
  const [times, values] = [trace.times.slice(onset), trace.values.slice(onset)]
  if (times.length < LEAST_POINTS || values[values.length - 1] >= limit) return undefined
  const weights = weightsOf(times)
  const weigh = (term: (index: number) => number, by = weights): number =>
    by.reduce((total, weight, index) => total + weight * term(index), 0)

  const centre = weigh((index) => times[index])
  const level = weigh((index) => values[index])
  const spread = weigh((index) => (times[index] - centre) ** 2)
  const slopeWeights = weights.map((weight, index) => (weight * (times[index] - centre)) / spread)
  const slope = weigh((index) => values[index], slopeWeights)
  const residuals = values.map((value, index) => value - level - slope * (times[index] - centre))
  const scatter = weigh((index) => residuals[index] ** 2)
  const variance = Math.max(noise.leastDeviation ** 2, (scatter * times.length) / (times.length - 2))
  const correlationTime = Math.max(noise.leastCorrelationTime, correlationTimeOf(times, residuals))
  const covariance = (left: number[], right: number[]): number =>
    variance * correlated(left, right, times, correlationTime)

  const slopeVariance = covariance(slopeWeights, slopeWeights)
  if (!(slope > LEAST_SLOPE_ERRORS * Math.sqrt(slopeVariance))) return undefined
  // Fieller's interval: the times at which the limit lies inside the band around the line. The noise at the crossing
  // widens that band once more.
  const band = NORMAL_90TH_PERCENTILE ** 2
  const squared = slope ** 2 - band * slopeVariance
  const linear = slope * (limit - level) + band * covariance(weights, slopeWeights)
  const constant = (limit - level) ** 2 - band * (covariance(weights, weights) + variance)
  const root = Math.sqrt(Math.max(0, linear ** 2 - squared * constant))
  const [expected, earliest, latest] = [
    (limit - level) / slope,
    (linear - root) / squared,
    (linear + root) / squared,
  ].map((offset) => Math.max(times[times.length - 1], centre + offset))
  return { expected, earliest, latest }
}

/** Weights of the trapezium rule, which sum to 1. */
function weightsOf(times: readonly number[]): number[] {
  const last = times.length - 1
  return times.map(
    (_, index) => (times[Math.min(last, index + 1)] - times[Math.max(0, index - 1)]) / (2 * (times[last] - times[0])),
  )
}

/** First-order noise that moves by d² in a short time t has a correlation time of 2σ²t/d². */
function correlationTimeOf(times: readonly number[], residuals: readonly number[]): number {
  let held = 0
  let moved = 0
  for (let index = 1; index < times.length; index++) {
    held += (residuals[index] ** 2 + residuals[index - 1] ** 2) * (times[index] - times[index - 1])
    moved += (residuals[index] - residuals[index - 1]) ** 2
  }
  return moved > 0 ? held / moved : Number.MIN_VALUE
}

/** The covariance of two weighted sums of first-order noise with unit variance, in one pass. */
function correlated(left: number[], right: number[], times: readonly number[], correlationTime: number): number {
  let [total, earlierLeft, earlierRight] = [0, 0, 0]
  for (let index = 0; index < times.length; index++) {
    if (index > 0) {
      const kept = Math.exp((times[index - 1] - times[index]) / correlationTime)
      earlierLeft = kept * (earlierLeft + left[index - 1])
      earlierRight = kept * (earlierRight + right[index - 1])
    }
    total += left[index] * (right[index] + earlierRight) + right[index] * earlierLeft
  }
  return total
}
