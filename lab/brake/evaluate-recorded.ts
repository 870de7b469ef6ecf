import type { Topology } from '../../operators/topology.ts'
import { runEmbedded } from '../../runtime/embedded.ts'
import { InputError } from '../../schemas/errors.ts'
import type { Health } from '../../schemas/health.ts'
import type { Report } from '../../schemas/report.ts'
import type { Recordings } from '../workbench.ts'
import { CLASSES, classLookup } from './labelled.ts'
import { delayCells, summariseDelays } from './trials.ts'

const ANSWERS = [...CLASSES, 'unknown']

export async function evaluateRecorded(topology: Topology, recordings: Recordings): Promise<Report> {
  const { health, faults } = await runEmbedded(topology, recordings.read())
  const classOf = classLookup(recordings.labels)
  const classAt = ({ train, part, time }: Pick<Health, 'train' | 'part' | 'time'>): string | undefined =>
    classOf(train, part, time, time)
  const cycles = health.filter((record) => 'pilotKpa' in record.indicators && classAt(record))
  if (cycles.length === 0) {
    const remedy = 'Check that the labels name the same trains and parts as the files, and that holds last 5 s or more.'
    throw new InputError('no-labelled-cycles', `No whole application lies inside a label. ${remedy}`)
  }
  const byClass = Map.groupBy(cycles, classAt)
  const confusion = CLASSES.map((truth) => [
    truth,
    ...ANSWERS.map((answer) => byClass.get(truth)?.filter((record) => answerOf(record) === answer).length ?? 0),
  ])

  const opened = [...Map.groupBy(faults, ({ id }) => id).values()]
    .map(([first]) => first)
    .filter(({ condition }) => condition !== 'sensor')
  const wrongFaults = opened.filter((fault) => (classAt(fault) ?? fault.condition) !== fault.condition).length
  const figures: Record<string, number> = { cycles: cycles.length, wrongFaults }
  const rows = CLASSES.slice(1).flatMap((leak) => {
    const valves = Map.groupBy(byClass.get(leak) ?? [], ({ train, part }) => `${train}\n${part}`)
    const delays = [...valves.values()].map(
      (own) => own.findIndex((record) => answerOf(record) === leak) + 1 || Infinity,
    )
    if (delays.length === 0) return []
    const summary = summariseDelays(delays)
    figures[leak === 'internal-leak' ? 'internalFoundShare' : 'externalFoundShare'] = summary.found / delays.length
    return [[leak, ...delayCells(summary, delays.length)]]
  })
  return {
    title: `Brake leaks in ${recordings.description}`,
    figures,
    sections: [
      {
        heading: 'Leaking valves',
        text: `Delays are in judged cycles. Faults that contradict their label: ${wrongFaults}.`,
        table: { columns: ['leak', 'found', 'median', '95%', 'worst'], rows },
      },
      {
        heading: 'Cycles',
        text: "Labels in rows, and the valve's status after each cycle in columns. It is unknown during a baseline.",
        table: { columns: ['label', ...ANSWERS], rows: confusion },
      },
    ],
  }
}

/** Evidence that has not yet opened a fault counts as normal. */
function answerOf({ status, condition }: Health): string | null {
  if (status === 'faulty') return condition
  return status === 'unknown' ? 'unknown' : 'normal'
}
