import type { Status } from '../../schemas/health.ts'
import type { Label } from '../../schemas/label.ts'
import { type Grade, GRADES } from '../../topologies/running-gear/model.ts'
import { Confusion } from '../scorer.ts'

/** The size of the paper's test set, to which summed errors are scaled. */
const PAPER_TENSORS = 250

/** True grades against what was said. `unknown` is never right, and counts as no alarm. */
export class GradeConfusion extends Confusion<Grade> {
  constructor() {
    super(GRADES)
  }

  get twoGradeErrors(): number {
    return this.weigh((truth, said) => Number(said < GRADES.length && Math.abs(truth - said) === 2))
  }

  /** The paper's measure. An `unknown` counts as one grade off. */
  get squaredError(): number {
    return (PAPER_TENSORS * this.weigh((truth, said) => (said < GRADES.length ? (truth - said) ** 2 : 1))) / this.total
  }

  /** Of alarms, which are `degraded` and `faulty` alike. */
  get f1(): number {
    const hits = this.weigh((truth, said) => Number(truth > 0 && isAlarm(said)))
    return (2 * hits) / this.weigh((truth, said) => Number(truth > 0) + Number(isAlarm(said)))
  }

  get falseAlarmShare(): number {
    return (
      this.weigh((truth, said) => Number(truth === 0 && isAlarm(said))) / this.weigh((truth) => Number(truth === 0))
    )
  }
}

function isAlarm(said: number): boolean {
  return GRADES[said] === 'degraded' || GRADES[said] === 'faulty'
}

/** A bogie's grade is that of its worst point. Undefined if nothing is graded. */
export function worstOf(statuses: readonly (Status | undefined)[]): Grade | undefined {
  return GRADES.findLast((grade) => statuses.includes(grade))
}

export function truthOf(labels: readonly Label[]): Grade | undefined {
  return worstOf(labels.map(({ status }) => status))
}
