import { PeakFinder } from '../../algorithms/tail.ts'
import { FAULTS_STEP } from '../../operators/verdict/faults.ts'
import type { Verdict } from '../../operators/verdict/verdict.ts'
import type { StepObserver } from '../../runtime/task.ts'
import { DAY_MICROS } from '../../schemas/time.ts'

export interface PartStrengths {
  readonly train: string
  readonly part: string
  /** The time that led up to a status other than `unknown`. A pause counts for at most a day. */
  assessedMicros: number
  newestMicros: number
  readonly finders: Map<string, Map<string | null, PeakFinder>>
}

/** Watches a topology's findings, and keeps the peaks of their strengths for each part and condition. */
export class StrengthRecord {
  readonly #parts = new Map<string, PartStrengths>()

  /** For the embedded driver's `observe`. */
  readonly observe: StepObserver = (stepName, items) => {
    if (stepName !== FAULTS_STEP) return
    for (const { kind, lane, part, value } of items) {
      if (kind === 'data' && lane === 'live') this.#add(part.train, part.name, value as Verdict)
    }
  }

  /** Those that had anything checked. */
  get parts(): PartStrengths[] {
    return [...this.#parts.values()]
  }

  get conditions(): string[] {
    return [...new Set(this.parts.flatMap(({ finders }) => [...finders.keys()]))].sort()
  }

  #add(train: string, part: string, { timeMicros, coveredMicros, status, findings }: Verdict): void {
    if (findings.length === 0) return
    const key = `${train}\n${part}`
    let record = this.#parts.get(key)
    if (!record) {
      record = { train, part, assessedMicros: 0, newestMicros: timeMicros - coveredMicros, finders: new Map() }
      this.#parts.set(key, record)
    }
    if (status !== 'unknown')
      record.assessedMicros += Math.min(DAY_MICROS, Math.max(0, timeMicros - record.newestMicros))
    record.newestMicros = timeMicros
    for (const { condition, component, strength } of findings) {
      let byComponent = record.finders.get(condition)
      if (!byComponent) record.finders.set(condition, (byComponent = new Map()))
      // A part has one anomaly, whichever channel leads.
      const series = condition === 'anomaly' ? null : component
      let finder = byComponent.get(series)
      if (!finder) byComponent.set(series, (finder = new PeakFinder()))
      finder.add(strength)
    }
  }
}

export function peaksOf(parts: readonly PartStrengths[], condition: string): number[] {
  return parts.flatMap(({ finders }) =>
    [...(finders.get(condition)?.values() ?? [])].flatMap((finder) => finder.peaks()),
  )
}
