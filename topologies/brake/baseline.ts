import type { Renewal } from '../../operators/item.ts'
import { keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { compare, type Compared } from './compare.ts'
import { type Cycle, cycleSchema, type Skipped } from './cycle.ts'
import { compareWithFleet, type Fleet, type FleetVerdict } from './fleet.ts'
import { LEAST_CYCLES, learnValveModel, valveModelSchema } from './valve-model.ts'

export const BASELINE_STEP = 'baseline'
export const MOST_BASELINE_CYCLES = 200

/** Replacing these leaves the following error as it was. A new cv1 or bc sensor has a zero and a gain of its own. */
const UNRELATED_COMPONENTS = ['demand', 'cv2', 'reservoir']

/** Whether the work changes the valve, or a sensor that its leaks are measured by. */
export function renewsValve({ component }: Renewal): boolean {
  return component === null || !UNRELATED_COMPONENTS.includes(component)
}

export const baselineSchema = avro.record('ValveBaseline', {
  /** Summaries of the cycles so far. They are dropped once the model is frozen. */
  cycles: avro.array(cycleSchema),
  model: avro.nullable(valveModelSchema),
})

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

  return keyedStep<Cycle | Skipped, Judged, avro.Infer<typeof baselineSchema>>({
    name: BASELINE_STEP,
    scope: 'part',
    lanes: 'shared',
    state: {
      schema: baselineSchema,
      version: 1,
      role: 'baseline',
      maxBytes: 64 * 1024,
      initial: () => ({ cycles: [], model: null }),
    },
    onData(state, cycle, context) {
      if (cycle.kind === 'skipped') return context.emit(cycle)
      const isLive = context.lane === 'live'
      if (!state.model && isLive && isComplete(state.cycles, cycle)) {
        state.model = learnValveModel(state.cycles, fleet.model)
        state.cycles = []
      }
      if (state.model) return context.emit(compare(state.model, cycle))

      const verdict = compareWithFleet(fleet, cycle)
      // A small leak shows only in long holds, so the short ones around it are not to be trusted either.
      if (isLive) state.cycles = verdict.finding === 'leaking' ? [] : [...state.cycles, cycle]
      context.emit({ kind: 'learning', cycle, learnedCycles: state.cycles.length, ...verdict })
    },
    onRenewal(state, renewal) {
      if (renewsValve(renewal)) Object.assign(state, { cycles: [], model: null })
    },
    // A brake that drags is not learned as normal.
    onLimit(state, { change, channel }, context) {
      if (context.lane === 'live' && change === 'passed' && (channel === 'cv1' || channel === 'bc')) state.cycles = []
    },
    onSensor(state, { change, channel, sinceMicros }, context) {
      if (context.lane === 'late' || change !== 'failed' || (channel !== 'cv1' && channel !== 'bc')) return
      state.cycles = state.cycles.filter(({ toMicros }) => toMicros < sinceMicros)
    },
  })
}
