import type { Bundle, Method } from '../schemas/bundle.ts'
import type { Input } from '../schemas/input.ts'
import type { Label } from '../schemas/label.ts'
import type { Progress } from '../schemas/progress.ts'
import type { Report } from '../schemas/report.ts'

/** A user's labelled files. */
export interface Recordings {
  /** Reads them from the start, in batches that the embedded driver takes as they are. */
  read(): AsyncIterable<readonly Input[]>
  readonly labels: readonly Label[]
  readonly description: string
}

export interface Job {
  readonly seed: number
  /** Absent means the simulator. */
  readonly recordings?: Recordings
  /** `quick` takes seconds, for tests and a first look. `full` gives the documented figures. */
  readonly effort: 'quick' | 'full'
  /** From `--baseline`. */
  readonly baselineMicros?: number
  readonly progress: Progress
}

/** How one topology's bundles are learned and scored. */
export interface Workbench {
  /** `rebuild` is the command that was called, for the bundle's manifest. */
  train(job: Job & { readonly method: Method; readonly rebuild: string }): Promise<{ bundle: Bundle; report: Report }>
  evaluate(job: Job & { readonly bundle: Bundle }): Promise<Report>
}
