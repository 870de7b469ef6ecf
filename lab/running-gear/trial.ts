// Runs labelled data through the whole topology, and scores its statuses and its faults.
import type { DataItem } from '../../operators/item.ts'
import type { Topology } from '../../operators/topology.ts'
import { FAULTS_STEP } from '../../operators/verdict/faults.ts'
import type { Verdict } from '../../operators/verdict/verdict.ts'
import { EmbeddedDriver, type Feed } from '../../runtime/embedded.ts'
import type { StepObserver } from '../../runtime/task.ts'
import type { Fault } from '../../schemas/fault.ts'
import type { Status } from '../../schemas/health.ts'
import { indexLabels, type Label } from '../../schemas/label.ts'
import { Confusion, truthOf } from './confusion.ts'
import { isSick } from './examples.ts'

/** Simulated frames hold hours, and all the windows of a batch are in memory at once. */
const BATCH_FRAMES = 16

/** Grades of all parts, and of those that ever wear. */
export class GradeScores {
  readonly all = new Confusion()
  readonly wearing = new Confusion()

  /** Gives the way to score what is said of the parts under these labels. */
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

export class Trial {
  readonly grades = new GradeScores()
  readonly points: WearingPoint[] = []
  /** The first record of each fault that no label accounts for. */
  readonly falseFaults: Fault[] = []

  /** Each part is scored from its first grade on, so learning is left out and any later `unknown` is a miss. */
  async run(topology: Topology, feed: Feed, labels: readonly Label[], alsoObserve?: StepObserver): Promise<void> {
    const score = this.grades.against(labels)
    const graded = new Set<string>()
    const driver = new EmbeddedDriver(topology, {
      batchSize: BATCH_FRAMES,
      observe(step, items, ...rest) {
        alsoObserve?.(step, items, ...rest)
        if (step !== FAULTS_STEP) return
        for (const { kind, part, value } of items) {
          if (kind !== 'data') continue
          const { status, timeMicros, coveredMicros } = value as Verdict
          const key = `${part.train}\n${part.name}`
          if (status !== 'unknown') graded.add(key)
          if (coveredMicros > 0 && graded.has(key)) score(part, timeMicros, status)
        }
      },
    })
    const records: Fault[] = []
    for await (const { faults } of driver.stream(feed)) records.push(...faults)

    const names = (label: Label, fault: Fault): boolean =>
      label.train === fault.train &&
      label.part === fault.part &&
      (label.component ?? fault.component) === fault.component &&
      (label.condition === 'sensor') === (fault.condition === 'sensor')
    for (const own of Map.groupBy(
      labels.filter(isSick),
      ({ train, part, component }) => `${train}\n${part}\n${component}`,
    ).values()) {
      const turnsBadMicros = own.find(({ status }) => status === 'faulty')?.fromMicros ?? null
      this.points.push({ turnsBadMicros, records: records.filter((fault) => names(own[0], fault)) })
    }
    for (const [first] of Map.groupBy(records, ({ id }) => id).values()) {
      if (!labels.some((label) => label.status !== 'healthy' && names(label, first))) this.falseFaults.push(first)
    }
  }
}
