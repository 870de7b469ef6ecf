import type { Renewal } from '../../operators/item.ts'
import { baselineSchemaOf, learnThenFreeze } from '../../operators/kit/learn-then-freeze.ts'
import type { Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { codecOf } from '../../schemas/codec.ts'
import type { StateRecord } from '../../schemas/state.ts'
import { upgradeBaselineV1 } from './baseline-v1.ts'
import { compare } from './compare.ts'
import { type Cycle, cycleSchema, rangeOf, type Skipped } from './cycle.ts'
import { compareWithFleet, type Fleet } from './fleet.ts'
import type { Judged } from './judged.ts'
import { LEAST_CYCLES, MOTION } from './tuning.ts'
import { learnValveModel, type ValveModel, valveModelSchema } from './valve-model.ts'

export const BASELINE_STEP = 'baseline'
export const MOST_BASELINE_CYCLES = 200

/** Replacing these leaves the model as it was. Any other sensor has a zero and a gain of its own. */
const UNRELATED_COMPONENTS = ['demand', 'cv2', 'reservoir', 'parking', 'holding']

/** Whether the work changes the valve, or a sensor that it is measured by. */
export function renewsValve({ component }: Renewal): boolean {
  return component === null || !UNRELATED_COMPONENTS.includes(component)
}

const cyclesSchema = avro.array(cycleSchema)
const baselineSchema = baselineSchemaOf(cyclesSchema, valveModelSchema)

/** The model in a commissioned bundle's record of this step. */
export function modelIn({ version, payload }: StateRecord): ValveModel | null {
  return (version === 1 ? upgradeBaselineV1(payload) : codecOf(baselineSchema).decode(payload)).model
}

export interface BaselineSettings {
  readonly fleet: Fleet
  readonly cycles: number
  /** If given, the baseline lasts this long instead. */
  readonly micros?: number
}

/** Learns each valve's model from its first cycles and freezes it. Only a replacement starts it again. */
export function compareWithBaseline(settings: BaselineSettings): Step<Cycle | Skipped, Judged> {
  const { fleet, micros } = settings
  return learnThenFreeze<Cycle | Skipped, Judged, Cycle[], ValveModel>(BASELINE_STEP, {
    samples: { schema: cyclesSchema, initial: () => [] },
    model: valveModelSchema,
    version: 2,
    upgrades: { 1: upgradeBaselineV1 },
    maxBytes: 640 * 1024,
    gather(cycles, cycle) {
      if (cycle.kind === 'skipped' || !responds(cycle)) return cycles
      // A small leak shows only in long holds, so the short ones around it are not to be trusted either.
      if (compareWithFleet(fleet, cycle, 0).finding === 'leaking') return []
      return [...cycles.filter(({ isNominal }) => isNominal === cycle.isNominal), cycle]
    },
    isComplete: (cycles, next) =>
      next.kind === 'cycle' &&
      (cycles.length >= (micros === undefined ? settings.cycles : MOST_BASELINE_CYCLES) ||
        (micros !== undefined && cycles.length >= LEAST_CYCLES && next.toMicros > cycles[0].fromMicros + micros)),
    learn: (cycles) => learnValveModel(cycles),
    compare: (model, cycle, context) => context.emit(cycle.kind === 'skipped' ? cycle : compare(model, cycle)),
    whileLearning: (cycles, cycle, context) =>
      context.emit(cycle.kind === 'skipped' ? cycle : compareWithFleet(fleet, cycle, cycles.length)),
    isEndedBy: renewsValve,
    trusted: (cycles, channel, sinceMicros) =>
      channel === 'cv1' || channel === 'bc' ? cycles.filter(({ toMicros }) => toMicros < sinceMicros) : cycles,
  })
}

/** A cylinder or a pilot that stands still is never learned as normal. */
function responds({ bc, cv1 }: Cycle): boolean {
  return rangeOf(bc) > MOTION.stillKpa && (cv1.length === 0 || rangeOf(cv1) > MOTION.stillKpa)
}
