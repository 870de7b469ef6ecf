// A valve's baseline: its responses, and how much its measures scatter from one cycle to the next.
import { mean, median, robustDeviation } from '../../algorithms/statistics.ts'
import { dot } from '../../algorithms/vectors.ts'
import * as avro from '../../schemas/avro.ts'
import type { Cycle } from './cycle.ts'
import { fitResponse } from './fit-response.ts'
import { measure, type MeasureName } from './measures.ts'
import { type Response, responseSchema } from './response.ts'
import { CONTEXT, FLOORS, LEAST_CYCLES, OUTLIER_DEVIATIONS } from './tuning.ts'

const scatterSchema = avro.record('Scatter', { mean: avro.double, deviation: avro.double })
export type Scatter = avro.Infer<typeof scatterSchema>
/** Null where the baseline showed too little of it. */
const learned = avro.nullable(scatterSchema)

const referenceSchema = avro.record('Reference', {
  response: responseSchema,
  scatters: avro.record('Scatters', { level: learned, trend: learned, decay: learned, release: learned }),
  /** Between the level in one cycle and the next. */
  correlation: avro.double,
})
export type Reference = avro.Infer<typeof referenceSchema>

export const valveModelSchema = avro.record('BrakeModel', {
  demand: referenceSchema,
  /** Null unless most of the baseline had a pilot. */
  cv1: avro.nullable(referenceSchema),
  isNominal: avro.boolean,
  /** The step to which `bc` is rounded. */
  stepKpa: avro.double,
  zeros: avro.record('SensorZeros', { cv1: learned, bc: learned }),
})
export type ValveModel = avro.Infer<typeof valveModelSchema>

/** Learns from mostly healthy cycles, in order of time. */
export function learnValveModel(
  cycles: readonly Cycle[],
  least: Pick<Response, 'noiseKpa' | 'timingSeconds'> = FLOORS,
): ValveModel {
  const stepKpa = Math.min(...cycles.map((cycle) => cycle.stepKpa))
  const floors = { ...least, noiseKpa: Math.max(least.noiseKpa, stepKpa / Math.sqrt(12)) }
  const piloted = cycles.filter(({ cv1 }) => cv1.length > 0)
  const zeroOf = (channel: 'cv1' | 'bc'): Scatter | null =>
    scatterOf(
      cycles.flatMap(({ rest }) => rest?.[channel] ?? []),
      stepKpa,
    )
  return {
    demand: referenceOf(fitResponse('demand', cycles, floors), cycles),
    cv1: piloted.length > cycles.length / 2 ? referenceOf(fitResponse('cv1', piloted, floors), piloted) : null,
    isNominal: cycles[0].isNominal,
    stepKpa,
    zeros: { cv1: zeroOf('cv1'), bc: zeroOf('bc') },
  }
}

function referenceOf(response: Response, cycles: readonly Cycle[]): Reference {
  const measured = cycles.flatMap((cycle) => {
    const each = measure(response, cycle, { releasedKpa: 0, loadShare: CONTEXT.loadShare })
    return typeof each === 'string' ? [] : each
  })
  const learn = (name: MeasureName): Scatter | null => {
    const measures = measured.flatMap((each) => each[name] ?? [])
    // The noisier half would hide how well the rest agree, and its own variance is added when it is judged.
    const usualVariance = median(measures.map(({ variance }) => variance))
    const values = measures.filter(({ variance }) => variance <= 2 * usualVariance).map(({ value }) => value)
    return scatterOf(values, OUTLIER_DEVIATIONS * Math.sqrt(usualVariance))
  }
  const level = learn('level')
  const levels = measured.flatMap((each) => (each.level && level ? each.level.value - level.mean : []))
  return {
    response,
    scatters: { level, trend: learn('trend'), decay: learn('decay'), release: learn('release') },
    correlation: dot(levels.slice(1), levels) / (dot(levels, levels) || 1),
  }
}

/** Leaves out outliers, but none that is within `ordinary` of the median. */
function scatterOf(values: readonly number[], ordinary: number): Scatter | null {
  if (values.length < LEAST_CYCLES / 2) return null
  const centre = median(values)
  const limit = Math.max(ordinary, OUTLIER_DEVIATIONS * robustDeviation(values.map((value) => value - centre)))
  const kept = values.filter((value) => Math.abs(value - centre) <= limit)
  const departures = kept.map((value) => value - mean(kept))
  // The predictive variance of a Student's t, so that a short baseline costs sensitivity and not false faults.
  const variance = (dot(departures, departures) / Math.max(1, kept.length - 3)) * (1 + 1 / kept.length)
  return { mean: mean(kept), deviation: Math.sqrt(variance) }
}
