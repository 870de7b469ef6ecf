import type { Bundle, Method } from '../schemas/bundle.ts'
import type { Input } from '../schemas/input.ts'
import type { Label } from '../schemas/label.ts'
import type { Progress } from '../schemas/progress.ts'
import type { Report } from '../schemas/report.ts'
import type { Extrapolation, FleetCounts, HazardRate, Rate } from './unit-peaks.ts'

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

export interface Evaluation extends Job {
  readonly bundle: Bundle
}

/** How often a healthy eight-car train would get a fault from one topology's detectors. */
export interface FalseFaultRate extends Rate, FleetCounts {
  /** Absent where the rate was counted, not extrapolated. */
  readonly hazards?: readonly HazardRate[]
  /** The same fleet with fewer sensors, where the topology supports that. */
  readonly lesserEquipped?: Extrapolation & { readonly name: string }
  /** The duty assumed for a train-day, how the rate was extrapolated, and how correlation was allowed for. */
  readonly method: string
}

export interface TrainingJob extends Job {
  readonly method: Method
  /** The command that was called, for the bundle's manifest. */
  readonly rebuild: string
  /** For traction: the path of an edited bond graph. */
  readonly circuit?: string
}

export type DetectableSize = Readonly<Record<'condition' | 'size', string>>

/** How one topology's bundles are learned and scored. */
export interface Workbench {
  /** The title of the paper that the topology implements, if it has one. */
  readonly paper?: string
  train(job: TrainingJob): Promise<{ bundle: Bundle; report: Report }>
  evaluate(job: Evaluation): Promise<Report>
  /** On a healthy simulated fleet, at the bundle's thresholds. */
  falseFaults(job: Evaluation): Promise<FalseFaultRate>
  /** For each condition, the smallest fault that a commissioned bundle could detect, given the scatter in its baselines. */
  smallestDetectable(bundle: Bundle): DetectableSize[]
}

/** What one experiment adds to a report. */
export type ReportPart = Omit<Report, 'title'>

export function joinReport(title: string, parts: readonly ReportPart[]): Report {
  const figures = Object.fromEntries(parts.flatMap((part) => Object.entries(part.figures)))
  const verdict = parts.flatMap((part) => part.verdict ?? []).join(' ') || undefined
  return { title, verdict, figures, sections: parts.flatMap(({ sections }) => sections) }
}
