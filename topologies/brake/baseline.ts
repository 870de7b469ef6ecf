import type { Renewal } from '../../operators/item.ts'
import { type Baseline, baselineSchemaOf, learnThenFreeze } from '../../operators/kit/learn-then-freeze.ts'
import type { Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { codecOf } from '../../schemas/codec.ts'
import { compare, type Compared } from './compare.ts'
import { type Cycle, cycleSchema, type Skipped } from './cycle.ts'
import { compareWithFleet, type Fleet, type FleetVerdict } from './fleet.ts'
import { LEAST_CYCLES, learnValveModel, type ValveModel, valveModelSchema } from './valve-model.ts'

export const BASELINE_STEP = 'baseline'
export const MOST_BASELINE_CYCLES = 200

/** Replacing these leaves the following error as it was. A new cv1 or bc sensor has a zero and a gain of its own. */
const UNRELATED_COMPONENTS = ['demand', 'cv2', 'reservoir']

/** Whether the work changes the valve, or a sensor that its leaks are measured by. */
export function renewsValve({ component }: Renewal): boolean {
  return component === null || !UNRELATED_COMPONENTS.includes(component)
}

export const baselineSchema = baselineSchemaOf(avro.array(cycleSchema), valveModelSchema)
const baselineSchemaV1 = avro.record('ValveBaseline', {
  cycles: avro.array(cycleSchema),
  model: avro.nullable(valveModelSchema),
})

export function upgradeBaselineV1(payload: Buffer): Baseline<Cycle[], ValveModel> {
  const { cycles, model } = codecOf(baselineSchemaV1).decode(payload)
  return { samples: cycles, model, passedLimits: [] }
}

export interface BaselineSettings {
  readonly fleet: Fleet
  readonly cycles: number
  /** If given, the baseline lasts this long instead. */
  readonly micros?: number
}

export interface Learning extends FleetVerdict {
  readonly kind: 'learning'
  readonly cycle: Cycle
  readonly learnedCycles: number
}

export type Judged = Compared | Learning | Skipped

/** Learns each valve's model from its first cycles and freezes it, since one that went on learning would learn a leak. */
export function compareWithBaseline(settings: BaselineSettings): Step<Cycle | Skipped, Judged> {
  const { fleet, micros } = settings
  const isComplete = (cycles: readonly Cycle[], next: Cycle): boolean =>
    cycles.length >= (micros === undefined ? settings.cycles : MOST_BASELINE_CYCLES) ||
    (micros !== undefined && cycles.length >= LEAST_CYCLES && next.toMicros > cycles[0].fromMicros + micros)

  return learnThenFreeze<Cycle | Skipped, Judged, Cycle[], ValveModel>(BASELINE_STEP, {
    samples: { schema: avro.array(cycleSchema), initial: () => [] },
    model: valveModelSchema,
    version: 2,
    upgrades: { 1: upgradeBaselineV1 },
    maxBytes: 64 * 1024,
    gather(cycles, cycle) {
      if (cycle.kind === 'skipped') return cycles
      // A small leak shows only in long holds, so the short ones around it are not to be trusted either.
      return compareWithFleet(fleet, cycle).finding === 'leaking' ? [] : [...cycles, cycle]
    },
    isComplete: (cycles, next) => next.kind === 'cycle' && isComplete(cycles, next),
    learn: (cycles) => learnValveModel(cycles, fleet.model),
    compare: (model, cycle, context) => context.emit(cycle.kind === 'skipped' ? cycle : compare(model, cycle)),
    whileLearning(cycles, cycle, context) {
      if (cycle.kind === 'skipped') return context.emit(cycle)
      context.emit({ kind: 'learning', cycle, learnedCycles: cycles.length, ...compareWithFleet(fleet, cycle) })
    },
    isEndedBy: renewsValve,
    trusted: (cycles, channel, sinceMicros) =>
      channel === 'cv1' || channel === 'bc' ? cycles.filter(({ toMicros }) => toMicros < sinceMicros) : cycles,
  })
}
