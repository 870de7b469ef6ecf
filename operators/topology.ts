import type { z } from 'zod'
import type { Schema } from '../schemas/avro.ts'
import { baselinesOf, type Bundle } from '../schemas/bundle.ts'
import type { Frame } from '../schemas/frame.ts'
import type { Quantities } from '../schemas/quantity.ts'
import type { StateRecord } from '../schemas/state.ts'
import { admit } from './admission/admit.ts'
import type { InputSpec } from './admission/input-spec.ts'
import type { Chain } from './chain.ts'
import { checkLimits } from './limits/check-limits.ts'
import { withLimitChannels } from './limits/plan.ts'
import { type Limit, type Limits, limitsOf } from './limits/settings.ts'
import { holdRestartedEvidence } from './restarted-evidence.ts'
import { tapReadings, traceSensors } from './sensor-traces.ts'
import type { KeyedStep, Step } from './step.ts'
import type { Assessment } from './verdict/assessment.ts'
import type { FaultRules } from './verdict/fault-life.ts'
import { trackFaults } from './verdict/faults.ts'
import { publishHealth } from './verdict/health.ts'

/** What a task runs. A bare chain will do, for training and tests. */
export interface Runnable {
  readonly steps: readonly Step<unknown, unknown>[]
  /** It reads `<prefix>.frames.<name>` and the events, and keeps its state in `<prefix>.state.<name>`. */
  readonly name?: string
  /** Baselines for keys that have no state yet. */
  readonly seeds?: readonly StateRecord[]
}

export interface Topology extends Runnable {
  readonly name: string
  /** The bundle's hash. */
  readonly model: string
  readonly limits?: readonly Limit[]
  /** In place of `<prefix>.frames.<name>`. */
  readonly inputTopic?: string
  /** Where data that leaves the last step is written. */
  readonly results?: { readonly topic: string; readonly schema: Schema<{ readonly train: string }> }
  /** What commands build it from again, with the user's bundle, limits and settings. */
  readonly definition?: TopologyDefinition<unknown, number | undefined>
}

/** What a user chose for a detector, or else the definition's defaults. */
export interface DetectorSettings<Options, Baseline = number | undefined> {
  /** From `--baseline`. It is always a number if the definition has a default. */
  readonly baselineMicros: number | Baseline
  /** From `--set <name>.<option>=<value>`, or the topology's section of `wheeltapper.yaml`. */
  readonly options: Options
}

export interface TopologyDefinition<Options = unknown, Baseline extends number | undefined = undefined> {
  readonly name: string
  readonly bundle?: Bundle
  readonly input: InputSpec
  /** Plain limits on readings, by name. */
  readonly limits?: Limits
  /** Plain names, units and scales for its indicators and its evidence's values. */
  readonly quantities?: Quantities
  /** How much of its first data a part learns its normal from, unless the user chooses another duration. */
  readonly baselineMicros?: Baseline
  /** The options that a user may set: a strict object in which each has a default. */
  readonly options?: z.ZodType<Options>
  /** The steps between admission and the fault's life. */
  detect(frames: Chain<Frame>, settings: DetectorSettings<Options, Baseline>): Chain<Assessment>
  readonly faults: FaultRules
  /** Unchanged health is published this often, in event time. */
  readonly healthEveryMicros: number
}

/** Puts a detector between what all topologies share: admission and limits before it, faults and health after it. */
export function defineTopology<Options = unknown, Baseline extends number | undefined = undefined>(
  definition: TopologyDefinition<Options, Baseline>,
  settings: Partial<DetectorSettings<Options>> = {},
): Topology {
  const { name, bundle } = definition
  checkTopologyName(name)
  const labels = { topology: name, model: bundle?.manifest.hash ?? 'none' }
  const limits = limitsOf(name, definition.limits ?? {})
  const input = withLimitChannels(definition.input, limits)
  const rules = { ...definition.faults, limitNames: limits.map((limit) => limit.name) }
  const frames = checkLimits(admit(input), input, limits, rules.clearAfterMicros).pipe(tapReadings(input))
  const detector = definition.detect(frames, {
    baselineMicros: (settings.baselineMicros ?? definition.baselineMicros) as number | Baseline,
    options: (settings.options ?? definition.options?.parse({})) as Options,
  })
  const canRestart = bundle !== undefined && detector.steps.some(holdsEvidence)
  const chain = (canRestart ? detector.pipe(holdRestartedEvidence(labels.model, rules.clearAfterMicros)) : detector)
    .pipe(traceSensors<Assessment>())
    .pipe(trackFaults({ ...rules, ...labels, openAt: bundle?.manifest.openAt ?? {} }))
    .pipe(publishHealth({ ...labels, everyMicros: definition.healthEveryMicros }))
  const steps = chain.steps.map((step) =>
    bundle && holdsEvidence(step) ? { ...step, state: { ...step.state, model: labels.model } } : step,
  )
  return { name, model: labels.model, limits, steps, seeds: bundle && baselinesOf(bundle), definition }
}

function holdsEvidence(step: Step<unknown, unknown>): step is KeyedStep<unknown, unknown, unknown> {
  return step.kind === 'keyed' && step.state.role === 'evidence'
}

export function checkTopologyName(name: string): void {
  if (!/^[a-z][a-z0-9-]*$/.test(name)) {
    throw new Error(`"${name}" cannot name a topology. Use lower-case letters, digits and hyphens.`)
  }
}
