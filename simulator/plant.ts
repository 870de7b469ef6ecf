import type { Random } from '../algorithms/random.ts'
import type { Frame } from '../schemas/frame.ts'
import type { Label } from '../schemas/label.ts'

/** A change to a part's physical parameters. */
export interface InjectedFault {
  readonly part: string
  readonly condition: string
  readonly component: string | null
  /** After the start of the run. */
  readonly onsetMicros: number
  /** In the plant's own measure (see `faultSizes`). Null takes the plant's usual one. */
  readonly size: number | null
}

export interface TrainRun {
  /** Starts with `sim-`. */
  readonly train: string
  readonly cars: number
  readonly startMicros: number
  readonly durationMicros: number
  readonly faults: readonly InjectedFault[]
  /** The run's only source of random numbers. */
  readonly random: Random
}

export interface SimulatedTrain {
  /** Made as they are read, in order of their start, across all parts. */
  readonly frames: Iterable<Frame>
  /** Covers healthy time too. Complete once `frames` has been read to its end. */
  truth(): Label[]
}

/** One subsystem's physics. */
export interface Plant {
  readonly topology: string
  /** Each condition that can be injected, with what `size` means for it. */
  readonly faultSizes: Readonly<Record<string, string>>
  /** The components that a fault can name. Empty where it names none. */
  readonly components: readonly string[]
  partsOf(cars: number): string[]
  simulate(run: TrainRun): SimulatedTrain
  /** A short run that ends with explained faults, at a cost of about a CPU-second. */
  readonly demo: Pick<TrainRun, 'cars' | 'durationMicros' | 'faults'> & { readonly baselineMicros?: number }
}
