// Runs labelled data through the whole topology, and scores its statuses and its faults.
import type { DataItem } from '../../operators/item.ts'
import { FAULTS_STEP } from '../../operators/verdict/faults.ts'
import type { Verdict } from '../../operators/verdict/verdict.ts'
import type { Feed } from '../../runtime/embedded.ts'
import type { StepObserver } from '../../runtime/task.ts'
import type { Fault } from '../../schemas/fault.ts'
import type { Status } from '../../schemas/health.ts'
import { indexLabels, type Label } from '../../schemas/label.ts'
import { type Runner, tap } from '../runner.ts'
import { ANY_TIME, matches, scoreFaults, type TrueFault } from '../scorer.ts'
import { GradeConfusion, truthOf } from './confusion.ts'
import { isSick } from './examples.ts'

/** Simulated frames hold hours, and all the windows of a batch are in memory at once. */
const BATCH_FRAMES = 16

/** Grades of all parts, and of those that ever wear. */
export class GradeScores {
  readonly all = new GradeConfusion()
  readonly wearing = new GradeConfusion()

  /** Returns a function that scores one status against these labels. */
  against(labels: readonly Label[]): (part: DataItem<unknown>['part'], timeMicros: number, said: Status) => void {
    const labelsAt = indexLabels(labels)
    const wears = new Set(labels.filter(isSick).map(({ train, part }) => `${train}\n${part}`))
    return ({ train, name }, timeMicros, said) => {
      const truth = truthOf(labelsAt(train, name, timeMicros, timeMicros + 1))
      if (!truth) return
      this.all.add(truth, said)
      if (wears.has(`${train}\n${name}`)) this.wearing.add(truth, said)
    }
  }
}

export interface WearingPoint {
  /** Null if it never does. */
  readonly turnsBadMicros: number | null
  /** The records of the faults that name it. */
  readonly records: readonly Fault[]
}

export class FleetScores {
  readonly grades = new GradeScores()
  readonly points: WearingPoint[] = []
  /** The first record of each fault that no label accounts for. */
  readonly falseFaults: Fault[] = []

  /** Each part is scored from its first grade on, so learning is left out and any later `unknown` is a miss. */
  async add(run: Runner, feed: Feed, labels: readonly Label[], ...observers: StepObserver[]): Promise<void> {
    const score = this.grades.against(labels)
    const graded = new Set<string>()
    const scoreVerdicts = tap<Verdict>(FAULTS_STEP, ({ part, value: { status, timeMicros, coveredMicros } }) => {
      const key = `${part.train}\n${part.name}`
      if (status !== 'unknown') graded.add(key)
      if (coveredMicros > 0 && graded.has(key)) score(part, timeMicros, status)
    })
    const { records, opened } = await run({ feed, observers: [...observers, scoreVerdicts], batchSize: BATCH_FRAMES })
    const byPoint = Map.groupBy(
      labels.filter(isSick),
      ({ train, part, component }) => `${train}\n${part}\n${component}`,
    )
    for (const own of byPoint.values()) {
      const turnsBadMicros = own.find(({ status }) => status === 'faulty')?.fromMicros ?? null
      const truth = trueFaultOf(own[0])
      this.points.push({ turnsBadMicros, records: records.filter((fault) => matches(truth, fault)) })
    }
    const truths = labels.filter(({ status }) => status !== 'healthy').map(trueFaultOf)
    this.falseFaults.push(...scoreFaults(truths, opened).wrong)
  }
}

/** Wear begins before its label does, and may be reported as an anomaly, so any time and any condition count. */
function trueFaultOf(label: Label): TrueFault {
  return { ...label, ...ANY_TIME, condition: label.condition === 'sensor' ? 'sensor' : null }
}
