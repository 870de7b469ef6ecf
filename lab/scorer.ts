// Scores what a topology said against what was true.
import { sum } from '../algorithms/statistics.ts'
import type { Fault } from '../schemas/fault.ts'
import type { Label } from '../schemas/label.ts'
import type { Table } from '../schemas/report.ts'

/** A fault that should open. A null component matches any, and a null condition matches any but `sensor`. */
export type TrueFault = Pick<Label, 'train' | 'part' | 'condition' | 'component' | 'fromMicros' | 'toMicros'>

export const ANY_TIME = { fromMicros: -Infinity, toMicros: Infinity } as const

/** A fault's time is the end of its evidence, so one at the very start of a span belongs to the span before. */
export function isDuring(
  span: Omit<TrueFault, 'condition' | 'component'>,
  { train, part, time }: Pick<Fault, 'train' | 'part' | 'time'>,
): boolean {
  return train === span.train && part === span.part && span.fromMicros < time && time <= span.toMicros
}

export function matches(truth: TrueFault, fault: Fault): boolean {
  return (
    isDuring(truth, fault) &&
    (truth.condition === null ? fault.condition !== 'sensor' : fault.condition === truth.condition) &&
    (truth.component === null || fault.component === truth.component)
  )
}

export interface FaultScore {
  /** For each true fault, when the first fault that matches it opened. Infinite if it was missed. */
  readonly foundMicros: readonly number[]
  /** The faults that match no true one. */
  readonly wrong: readonly Fault[]
}

export function scoreFaults(truths: readonly TrueFault[], opened: readonly Fault[]): FaultScore {
  return {
    foundMicros: truths.map((truth) => opened.find((fault) => matches(truth, fault))?.time ?? Infinity),
    wrong: opened.filter((fault) => !truths.some((truth) => matches(truth, fault))),
  }
}

export interface Delays {
  readonly found: number
  readonly median: number
  readonly percentile95: number
  /** For a table: found, median, 95% and worst. */
  readonly cells: readonly (string | number)[]
}

/** A miss counts as an infinite delay, so leaving it out cannot improve the quantiles. */
export function summariseDelays(delays: readonly number[]): Delays {
  const sorted = delays.toSorted((a, b) => a - b)
  const quantiles = [0.5, 0.95, 1].map((share) => sorted[Math.ceil(share * sorted.length) - 1])
  const found = delays.filter(Number.isFinite).length
  const cells = [`${found} of ${delays.length}`, ...quantiles.map((each) => (Number.isFinite(each) ? each : 'missed'))]
  return { found, median: quantiles[0], percentile95: quantiles[1], cells }
}

export function shareOf<T>(items: readonly T[], holds: (item: T) => boolean): number {
  return items.filter(holds).length / items.length
}

/** A confusion matrix. Any answer that is not one of the classes counts as `unknown`, which is never right. */
export class Confusion<Class extends string> {
  readonly #classes: readonly Class[]
  readonly #counts: number[][]

  constructor(classes: readonly Class[]) {
    this.#classes = classes
    this.#counts = classes.map(() => Array.from({ length: classes.length + 1 }, () => 0))
  }

  add(truth: Class, answer: string | null): void {
    const column = this.#classes.indexOf(answer as Class)
    this.#counts[this.#classes.indexOf(truth)][column < 0 ? this.#classes.length : column]++
  }

  get total(): number {
    return this.weigh(() => 1)
  }

  get accuracy(): number {
    return this.weigh((truth, answer) => Number(truth === answer)) / this.total
  }

  recall(name: Class): number {
    const truth = this.#classes.indexOf(name)
    return this.#counts[truth][truth] / sum(this.#counts[truth])
  }

  /** `corner` heads the column of true classes. */
  table(corner: string): Table {
    const rows = this.#classes.map((name, truth) => [name, ...this.#counts[truth]])
    return { columns: [corner, ...this.#classes, 'unknown'], rows }
  }

  /** Sums a weight over all answers. It is given the indices of the classes, where `unknown` comes after the last. */
  protected weigh(weight: (truth: number, answer: number) => number): number {
    return sum(this.#counts.flatMap((row, truth) => row.map((count, answer) => count * weight(truth, answer))))
  }
}
