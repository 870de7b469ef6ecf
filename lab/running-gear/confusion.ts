import { sum } from '../../algorithms/statistics.ts'
import { type Status, STATUSES } from '../../schemas/health.ts'
import type { Label } from '../../schemas/label.ts'
import type { Table } from '../../schemas/report.ts'
import { type Grade, GRADES } from '../../topologies/running-gear/model.ts'

/** The size of the paper's test set, to which summed errors are scaled. */
const PAPER_TENSORS = 250

/** True grades against what was said. `unknown` is never right, and counts as no alarm. */
export class Confusion {
  readonly #counts = GRADES.map(() => STATUSES.map(() => 0))

  add(truth: Grade, said: Status): void {
    this.#counts[GRADES.indexOf(truth)][STATUSES.indexOf(said)]++
  }

  get total(): number {
    return this.#weigh(() => 1)
  }

  get accuracy(): number {
    return this.#weigh((truth, said) => Number(truth === said)) / this.total
  }

  get twoGradeErrors(): number {
    return this.#weigh((truth, said) => Number(said < GRADES.length && Math.abs(truth - said) === 2))
  }

  /** The paper's measure. An `unknown` counts as one grade off. */
  get squaredError(): number {
    return (PAPER_TENSORS * this.#weigh((truth, said) => (said < GRADES.length ? (truth - said) ** 2 : 1))) / this.total
  }

  /** Of alarms, which are `degraded` and `faulty` alike. */
  get f1(): number {
    const hits = this.#weigh((truth, said) => Number(truth > 0 && isAlarm(said)))
    return (2 * hits) / this.#weigh((truth, said) => Number(truth > 0) + Number(isAlarm(said)))
  }

  get falseAlarmShare(): number {
    return this.#weigh((truth, said) => Number(truth === 0 && isAlarm(said))) / sum(this.#counts[0])
  }

  recall(grade: Grade): number {
    const truth = GRADES.indexOf(grade)
    return this.#counts[truth][truth] / sum(this.#counts[truth])
  }

  table(): Table {
    return { columns: ['truth', ...STATUSES], rows: GRADES.map((grade, truth) => [grade, ...this.#counts[truth]]) }
  }

  #weigh(weight: (truth: number, said: number) => number): number {
    return sum(this.#counts.flatMap((row, truth) => row.map((count, said) => count * weight(truth, said))))
  }
}

function isAlarm(said: number): boolean {
  return STATUSES[said] === 'degraded' || STATUSES[said] === 'faulty'
}

/** A bogie's grade is that of its worst point. Undefined if nothing is graded. */
export function worstOf(statuses: readonly (Status | undefined)[]): Grade | undefined {
  return GRADES.findLast((grade) => statuses.includes(grade))
}

export function truthOf(labels: readonly Label[]): Grade | undefined {
  return worstOf(labels.map(({ status }) => status))
}
