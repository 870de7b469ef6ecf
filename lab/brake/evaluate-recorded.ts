import { InputError } from '../../schemas/errors.ts'
import type { Health } from '../../schemas/health.ts'
import type { Report } from '../../schemas/report.ts'
import { CLASSES, type Condition, CONDITIONS, type CycleClass } from '../../topologies/brake/cycle.ts'
import { runnerFor } from '../runner.ts'
import { Confusion, summariseDelays } from '../scorer.ts'
import type { Evaluation, Recordings } from '../workbench.ts'
import { classLookup } from './labelled.ts'
import { isJudged } from './trials.ts'

const FOUND_SHARES: Readonly<Record<Condition, string>> = {
  'internal-leak': 'internalFoundShare',
  'external-leak': 'externalFoundShare',
  'low-pressure': 'shortfallFoundShare',
  'slow-release': 'slowReleaseFoundShare',
}

export async function evaluateRecorded(job: Evaluation, recordings: Recordings): Promise<Report> {
  const run = await runnerFor(job)
  const { health, opened } = await run({ feed: recordings.read(), keepsHealth: true })
  const classOf = classLookup(recordings.labels)
  const classAt = ({ train, part, time }: Pick<Health, 'train' | 'part' | 'time'>): CycleClass | undefined =>
    classOf(train, part, time, time)
  const cycles = health.filter((record) => isJudged(record) && classAt(record))
  if (cycles.length === 0) {
    const remedy = 'Check that the labels name the same trains and parts as the files, and that holds last 5 s or more.'
    throw new InputError('no-labelled-cycles', `No whole application lies inside a label. ${remedy}`)
  }
  const byClass = Map.groupBy(cycles, classAt)
  const confusion = new Confusion(CLASSES)
  for (const record of cycles) confusion.add(classAt(record)!, answerOf(record))
  const wrongFaults = opened.filter(
    (fault) => fault.condition !== 'sensor' && (classAt(fault) ?? fault.condition) !== fault.condition,
  ).length
  const figures: Record<string, number> = { cycles: cycles.length, wrongFaults }
  const counts = { found: 0, faulty: 0 }
  const rows = CONDITIONS.flatMap((condition) => {
    const valves = Map.groupBy(byClass.get(condition) ?? [], ({ train, part }) => `${train}\n${part}`)
    const delays = [...valves.values()].map(
      (own) => own.findIndex((record) => answerOf(record) === condition) + 1 || Infinity,
    )
    if (delays.length === 0) return []
    const summary = summariseDelays(delays)
    counts.found += summary.found
    counts.faulty += delays.length
    figures[FOUND_SHARES[condition]] = summary.found / delays.length
    return [[condition, ...summary.cells]]
  })
  return {
    title: `Brake faults in ${recordings.description}`,
    verdict: `It found ${counts.found} of ${counts.faulty} labelled faults. Faults that contradict their label: ${wrongFaults}.`,
    figures,
    sections: [
      {
        heading: 'Faulty valves',
        text: 'Delays are in judged cycles.',
        table: { columns: ['fault', 'found', 'median delay', '95% within', 'worst'], rows },
      },
      {
        heading: 'Cycles',
        text: "Labels in rows, and the valve's status after each cycle in columns. It is unknown during a baseline.",
        table: confusion.table('label'),
      },
    ],
  }
}

/** Evidence that has not yet opened a fault counts as normal. */
function answerOf({ status, condition }: Health): string | null {
  if (status === 'faulty') return condition
  return status === 'unknown' ? 'unknown' : 'normal'
}
