import type { z } from 'zod'
import type { InputSpec } from '../operators/admission/input-spec.ts'
import type { Limits } from '../operators/limits/settings.ts'
import type { Topology } from '../operators/topology.ts'
import type { Bundle } from '../schemas/bundle.ts'

export interface BuildSettings<Options> {
  /** Each part learns its normal from this much of its first data. Absent unless the user or `analyze` chose one. */
  readonly baselineMicros?: number
  readonly options: Options
  /** In place of the subsystem's own. */
  readonly limits?: Limits
}

/** One of the train's subsystems, from which its topology is built. */
export interface Subsystem<Options = unknown> {
  readonly name: string
  readonly input: InputSpec
  readonly limits: Limits
  /** The baseline that a part learns unless told otherwise, and how to say so. Null if it needs none. */
  readonly defaultBaseline: { readonly micros: number; readonly description: string } | null
  /**
   * The user's settings, from `--set <name>.<option>=<value>` or the topology's section of `wheeltapper.yaml`.
   * A strict object in which every option has a default and a description.
   */
  readonly options: z.ZodType<Options>
  /** For people: which detector a part's channel goes to, given all of that part's channels. */
  detectorOf(channel: string, channels: readonly string[], bundle: Bundle): string
  build(bundle: Bundle, settings: BuildSettings<Options>): Topology | Promise<Topology>
}
