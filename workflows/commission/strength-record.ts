import { PeakFinder } from '../../algorithms/tail.ts'
import { FAULTS_STEP } from '../../operators/verdict/faults.ts'
import type { Verdict } from '../../operators/verdict/verdict.ts'
import type { StepObserver } from '../../runtime/task.ts'
import { DAY_MICROS } from '../../schemas/time.ts'
import { concerns, type Inspection } from '../inspections.ts'

export interface PartStrengths {
  readonly train: string
  readonly part: string
  /** The time that led up to a status other than `unknown`. A pause counts for at most a day. */
  assessedMicros: number
  newestMicros: number
  readonly finders: Map<string, Map<string | null, PeakFinder>>
  readonly inspected: readonly Inspected[]
}

export interface Inspected extends Inspection {
  /** The highest strength of each condition during it. */
  readonly peaks: Map<string, number>
}

/** Watches a topology's findings, and keeps the peaks of their strengths for each part and condition. */
export class StrengthRecord {
  readonly #parts = new Map<string, PartStrengths>()
  readonly #inspections: readonly Inspection[]

  constructor(inspections: readonly Inspection[] = []) {
    this.#inspections = inspections
  }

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
      const inspected = this.#inspections
        .filter((each) => each.train === train && each.part === part)
        .map((each) => ({ ...each, peaks: new Map() }))
      const newestMicros = timeMicros - coveredMicros
      record = { train, part, assessedMicros: 0, newestMicros, finders: new Map(), inspected }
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
      for (const each of record.inspected) {
        const isDuring = each.fromMicros <= timeMicros && timeMicros <= each.toMicros
        if (isDuring && concerns(each, { component }) && strength > (each.peaks.get(condition) ?? 0))
          each.peaks.set(condition, strength)
      }
    }
  }
}

export function peaksOf(parts: readonly PartStrengths[], condition: string): number[] {
  return parts.flatMap(({ finders }) =>
    [...(finders.get(condition)?.values() ?? [])].flatMap((finder) => finder.peaks()),
  )
}
