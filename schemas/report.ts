import type { Plot } from './evidence.ts'

export interface Table {
  readonly columns: readonly string[]
  readonly rows: readonly (readonly (string | number)[])[]
}

export interface ReportSection {
  readonly heading: string
  /** Says what was measured, how, and whether on simulated or real data. */
  readonly text?: string
  readonly table?: Table
  readonly plots?: readonly Plot[]
}

/** The result of training, evaluation or commissioning. Commands show it as text, JSON or a page. */
export interface Report {
  readonly title: string
  /** The result in a sentence or two, for someone who reads nothing else. */
  readonly verdict?: string
  /** What was run, by name: the bundle, the paper, the data and the effort. */
  readonly facts?: Readonly<Record<string, string>>
  /** The headline numbers, for programs and tests. */
  readonly figures: Readonly<Record<string, number>>
  readonly sections: readonly ReportSection[]
}

export function percent(share: number): string {
  return Number.isNaN(share) ? 'none' : `${(100 * share).toFixed(1)}%`
}
