import { InputError } from '../../schemas/errors.ts'
import type { Report } from '../../schemas/report.ts'
import { RACES } from '../../topologies/vibration/options.ts'
import { runnerFor } from '../runner.ts'
import { isDuring } from '../scorer.ts'
import type { Evaluation, Recordings } from '../workbench.ts'

const RESULTS = ['found', 'named wrongly', 'missed', 'false fault', 'sound', 'not judged'] as const

/** Scores each label by the faults that were open during it. */
export async function evaluateRecorded(job: Evaluation, recordings: Recordings): Promise<Report> {
  const { records, health } = await (await runnerFor(job))({ feed: recordings.read(), keepsHealth: true })
  const resultOf = (label: Recordings['labels'][number]): (typeof RESULTS)[number] => {
    const isJudged = health.some((record) => record.status !== 'unknown' && isDuring(label, record))
    const byId = Map.groupBy(
      records.filter((fault) => fault.condition !== 'sensor' && isDuring({ ...label, fromMicros: -Infinity }, fault)),
      ({ id }) => id,
    )
    const open = Array.from(byId.values(), (own) => own.at(-1)!).filter(
      (fault) => fault.state !== 'closed' || isDuring(label, fault),
    )
    if (!isJudged) return 'not judged'
    if (label.status === 'healthy') return open.length > 0 ? 'false fault' : 'sound'
    if (open.length === 0) return 'missed'
    // Without the bearing's orders, no race can be named.
    const names = [label.condition, ...(RACES.some((race) => race === label.condition) ? ['bearing-defect'] : [])]
    const isRight = open.some(
      ({ condition, component }) =>
        (label.condition === null || names.includes(condition)) && (label.component ?? component) === component,
    )
    return isRight ? 'found' : 'named wrongly'
  }
  const scored = recordings.labels.map((label) => ({ name: label.condition ?? label.status, result: resultOf(label) }))
  const countsOf = (own: typeof scored): number[] =>
    RESULTS.map((each) => own.filter(({ result }) => result === each).length)
  const [found, namedWrongly, missed, falseFaults, sound, notJudged] = countsOf(scored)
  if (notJudged === scored.length) {
    const remedy = 'Check that the labels name the same trains and parts as the files, and that the speed is given.'
    throw new InputError('no-labelled-data', `No capture inside a label could be judged. ${remedy}`)
  }
  const rows = Array.from(
    Map.groupBy(scored, ({ name }) => name),
    ([name, own]) => [String(name), ...countsOf(own)],
  )
  return {
    title: `Bearing defects and wheel flats in ${recordings.description}`,
    verdict: `Found ${found} of ${found + namedWrongly + missed} labelled faults, with a fault in ${falseFaults} of ${falseFaults + sound} healthy stretches.`,
    figures: { found, namedWrongly, missed, falseFaults, sound, notJudged },
    sections: [
      {
        heading: 'Labelled stretches',
        text: "No bearing's orders are given here, so `bearing-defect` counts as right for a race or a roller.",
        table: { columns: ['Label', ...RESULTS], rows },
      },
    ],
  }
}
