import { mean, quantile } from '../../algorithms/statistics.ts'
import type { Item } from '../../operators/item.ts'
import { resultsOf } from '../../runtime/embedded.ts'
import { InputError } from '../../schemas/errors.ts'
import type { Label } from '../../schemas/label.ts'
import { percent, type Report, type ReportSection } from '../../schemas/report.ts'
import { DAY_MICROS } from '../../schemas/time.ts'
import type { Rows } from '../../topologies/running-gear/grader.ts'
import { rowsChain } from '../../topologies/running-gear/index.ts'
import { GRADES } from '../../topologies/running-gear/model.ts'
import { DEFAULT_BASELINE_MICROS } from '../../topologies/running-gear/tuning.ts'
import { runnerFor } from '../runner.ts'
import type { Evaluation, Recordings } from '../workbench.ts'
import { isHourly } from './examples.ts'
import { CARS, fleetOf, planOf } from './fleets.ts'
import { type Rivals, trainRivals } from './rivals.ts'
import { FleetScores, GradeScores } from './scores.ts'

interface Panel {
  readonly rivals: Rivals
  readonly scores: readonly GradeScores[]
}

const TITLE = 'Running gear: evaluation'

export async function evaluate(job: Evaluation): Promise<Report> {
  if (job.recordings) return evaluateRecordings(job, job.recordings)
  const plan = planOf('test', job.effort)
  const run = await runnerFor(job)
  const evidenceStep = rowsChain(job.bundle.manifest.method).steps.at(-1)!.name
  const scored = new FleetScores()
  const panels = (await trainRivals(job)).map((rivals) => ({
    rivals,
    scores: rivals.names.map(() => new GradeScores()),
  }))
  let done = 0
  for (const { frames, labels } of fleetOf('test', job.seed, plan)) {
    job.progress('Scoring held-out trains', done++, plan.trains)
    const kept = [...frames]
    for (const panel of panels) {
      const score = scorerOf(panel, labels, job.baselineMicros)
      const { method } = panel.rivals
      // The rivals of the bundle's own method share its run.
      if (method === job.bundle.manifest.method)
        await scored.add(run, kept, labels, (step, items) => step === evidenceStep && score(items))
      else for await (const items of resultsOf(rowsChain(method, job.baselineMicros), kept)) score(items)
    }
  }

  const fleet = `Simulated: ${plan.trains} held-out trains of ${2 * CARS} bogies over ${plan.days} days, two bogies of each wearing (seed ${job.seed}).`
  const rivalRows = panels.flatMap(({ rivals, scores }) =>
    rivals.names.map((name, index) => rowOf(name, scores[index])),
  )
  const faults = faultFigures(scored)
  return {
    title: TITLE,
    verdict: `On simulated trains it named ${faults.named} of ${faults.wearingPoints} wearing points, ${verdictOn(scored, faults)}`,
    figures: { ...gradeFigures(scored.grades), ...faults, paperAccuracy: panels[0].scores[0].all.accuracy },
    sections: [
      {
        heading: 'Grades',
        text: `${fleet} A bogie's grade is that of its worst point. The bundle is scored on every running window after its baseline, and the others on one an hour. Squared error is summed over 250 windows, as in the paper, which reports 9 on its own data.`,
        table: {
          columns: [
            'method',
            'accuracy',
            'on wearing bogies',
            ...GRADES.map((grade) => `recall of ${grade}`),
            'two-grade errors',
            'squared error',
          ],
          rows: [rowOf('this bundle, whole chain', scored.grades), ...rivalRows],
        },
      },
      { heading: 'Confusion of this bundle', table: scored.grades.all.table('truth') },
      faultSection(faults),
    ],
  }
}

async function evaluateRecordings(job: Evaluation, recordings: Recordings): Promise<Report> {
  const scored = new FleetScores()
  job.progress('Scoring the recordings')
  await scored.add(await runnerFor(job), recordings.read(), recordings.labels)
  const { all } = scored.grades
  if (all.total === 0) {
    throw new InputError(
      'nothing-scored',
      'No labelled time was assessed. Check that the labels name these trains and parts, and give a --baseline shorter than the recordings.',
    )
  }
  const faults = faultFigures(scored)
  const text = `Recorded: ${recordings.description}. Counting degraded and faulty as alarms, F1 is ${all.f1.toFixed(3)} at ${percent(all.falseAlarmShare)} false alarms. Grade accuracy is ${percent(all.accuracy)}.`
  return {
    title: TITLE,
    verdict: `In these recordings it named ${faults.named} of ${faults.wearingPoints} labelled points or parts, ${verdictOn(scored, faults)}`,
    figures: { ...gradeFigures(scored.grades), ...faults, f1: all.f1, falseAlarmShare: all.falseAlarmShare },
    sections: [{ heading: 'Grades', text, table: all.table('truth') }, faultSection(faults)],
  }
}

function verdictOn({ grades }: FleetScores, { falseFaults }: Record<string, number>): string {
  const others = `${falseFaults} other ${falseFaults === 1 ? 'fault' : 'faults'}`
  return `opened ${others}, and gave the right grade ${percent(grades.all.accuracy)} of the time.`
}

/** Returns a function that scores the rival classifiers on the evidence that a chain makes of one train. */
function scorerOf(
  { rivals, scores }: Panel,
  labels: readonly Label[],
  baselineMicros = DEFAULT_BASELINE_MICROS,
): (items: readonly Item[]) => void {
  const scorers = scores.map((each) => each.against(labels))
  // The paper's method needs no baseline, but is scored on the same days as the others.
  const fromMicros = labels[0].fromMicros + baselineMicros + DAY_MICROS / 2
  return (items) => {
    for (const { kind, part, value } of items) {
      if (kind !== 'data') continue
      const { window, points } = value as Rows
      if (!isHourly(window) || window.timeMicros < fromMicros) continue
      rivals.grade(points).forEach((grade, rival) => grade && scorers[rival](part, window.timeMicros, grade))
    }
  }
}

function rowOf(name: string, { all, wearing }: GradeScores): (string | number)[] {
  const recalls = GRADES.map((grade) => percent(all.recall(grade)))
  return [
    name,
    percent(all.accuracy),
    percent(wearing.accuracy),
    ...recalls,
    all.twoGradeErrors,
    Number(all.squaredError.toFixed(1)),
  ]
}

export function gradeFigures({ all, wearing }: GradeScores): Record<string, number> {
  return {
    accuracy: all.accuracy,
    wearingAccuracy: wearing.accuracy,
    badRecall: all.recall('faulty'),
    twoGradeErrors: all.twoGradeErrors,
    squaredError: all.squaredError,
  }
}

export function faultFigures({ points, falseFaults }: FleetScores): Record<string, number> {
  const turning = points.filter(({ turnsBadMicros }) => turnsBadMicros !== null)
  const warningsDays = turning.flatMap(({ turnsBadMicros, records }) =>
    records.length > 0 ? (turnsBadMicros! - records[0].time) / DAY_MICROS : [],
  )
  const covered = turning.flatMap(({ turnsBadMicros, records }) =>
    records.flatMap(({ evidence: { outlook }, time }) =>
      outlook && time < turnsBadMicros!
        ? Number(outlook.earliest <= turnsBadMicros! && turnsBadMicros! <= outlook.latest)
        : [],
    ),
  )
  return {
    wearingPoints: points.length,
    named: points.filter(({ records }) => records.length > 0).length,
    namedBeforeBad: warningsDays.filter((days) => days > 0).length,
    leastWarningDays: quantile(warningsDays, 0),
    medianWarningDays: quantile(warningsDays, 0.5),
    reopened: points.filter(({ records }) => new Set(records.map(({ id }) => id)).size > 1).length,
    falseFaults: falseFaults.length,
    outlooks: covered.length,
    outlookCoverage: mean(covered),
  }
}

function faultSection(figures: Record<string, number>): ReportSection {
  const days = (value: number): string => (Number.isNaN(value) ? 'none' : value.toFixed(1))
  const rows = [
    ['labelled points or parts', figures.wearingPoints],
    ['named by a fault', figures.named],
    ['named before they turned bad', figures.namedBeforeBad],
    ['days of warning, least and median', `${days(figures.leastWarningDays)}, ${days(figures.medianWarningDays)}`],
    ['with more than one fault', figures.reopened],
    ['faults on anything else, neighbours included', figures.falseFaults],
    ['80% intervals that held the time of turning bad', `${percent(figures.outlookCoverage)} of ${figures.outlooks}`],
  ]
  return { heading: 'Faults', table: { columns: ['measure', 'value'], rows } }
}
