import { z } from 'zod'
import type { InputSpec } from '../operators/admission/input-spec.ts'
import type { Limits } from '../operators/limits/settings.ts'
import { defineTopology, type Topology } from '../operators/topology.ts'
import { type Bundle, sealBundle } from '../schemas/bundle.ts'
import type { Quantities } from '../schemas/quantity.ts'
import { formatDuration } from '../schemas/time.ts'

export interface BuildSettings<Options> {
  /** Each part learns its normal from this much of its first data. Absent unless the user or `analyze` chose one. */
  readonly baselineMicros?: number
  /** By train and part, where `analyze` fitted each part's baseline to its own recording. */
  readonly partBaselinesMicros?: ReadonlyMap<string, ReadonlyMap<string, number>>
  readonly options: Options
  /** In place of the subsystem's own. */
  readonly limits?: Limits
}

/** One of the train's subsystems, from which its topology is built. */
export interface Subsystem<Options = unknown> {
  readonly name: string
  readonly input: InputSpec
  readonly limits: Limits
  readonly quantities?: Quantities
  /** The baseline that a part learns unless told otherwise, and how to say so. Null if it needs none. */
  readonly defaultBaseline: { readonly micros: number; readonly description: string } | null
  /** Whether `build` takes `partBaselinesMicros`. */
  readonly fitsEachPart?: true
  /**
   * The user's settings, from `--set <name>.<option>=<value>` or the topology's section of `wheeltapper.yaml`.
   * A strict object in which every option has a default and a description.
   */
  readonly options: z.ZodType<Options>
  /** The bundle to use unless `--models` gives one. A shipped topology's is in `models/` instead. */
  readonly bundle?: Bundle
  /** For people: which detector a part's channel goes to, given all of that part's channels. */
  detectorOf(channel: string, channels: readonly string[], bundle: Bundle): string
  build(bundle: Bundle, settings: BuildSettings<Options>): Topology | Promise<Topology>
}

/** What a topology's module exports: one of the two. */
export interface TopologyModule {
  /** The result of `defineTopology`. */
  readonly default?: Topology
  /** For a topology whose steps depend on its bundle. */
  readonly subsystem?: Subsystem
}

export function subsystemOf({ default: topology, subsystem }: TopologyModule): Subsystem {
  if (typeof subsystem?.build === 'function') return subsystem
  if (topology?.results) throw new Error('It is a derived topic, which has no health or faults. Use runOnKafka.')
  const definition = topology?.definition
  if (!definition) throw new Error('It exports no topology. End it with: export default defineTopology({ … })')
  const { name, input, limits = {}, options = z.strictObject({}), bundle, baselineMicros: micros } = definition
  return {
    name,
    input,
    limits,
    quantities: definition.quantities,
    options,
    bundle,
    defaultBaseline: micros === undefined ? null : { micros, description: `its first ${formatDuration(micros)}` },
    detectorOf: () => `the ${name} detector`,
    build: (chosen, settings) =>
      defineTopology({ ...definition, bundle: chosen, limits: settings.limits ?? limits }, settings),
  }
}

/** For a topology with no model. `commission` adds baselines and thresholds to it. */
export function emptyBundle(topology: string): Bundle {
  const trainedOn = { source: 'recorded', description: 'It has no trained model.' } as const
  return sealBundle({ topology, method: 'default', trainedOn, validConditions: {}, rebuild: '' }, new Map())
}
