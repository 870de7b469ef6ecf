// Whether the whole topology opens the right fault, and how soon.
import type { Random } from '../../algorithms/random.ts'
import { median } from '../../algorithms/statistics.ts'
import type { Fault } from '../../schemas/fault.ts'
import { percent } from '../../schemas/report.ts'
import { MINUTE_MICROS, SECOND_MICROS } from '../../schemas/time.ts'
import { DAMPERS } from '../../topologies/suspension/dampers.ts'
import { runnerFor } from '../runner.ts'
import { scoreFaults, shareOf } from '../scorer.ts'
import type { Evaluation, ReportPart } from '../workbench.ts'
import {
  drawScenario,
  framesOf,
  LONE_TRAIN,
  PAIRED_TRAIN,
  type Scenario,
  START_MICROS,
  withLoneTwin,
} from './scenarios.ts'

const ALLOWED_SECONDS = 600
/** The default baseline, and a little for windows that it passes over. */
const BASELINE_SECONDS = 630

const CASES = [
  { key: 'removedLateral', name: 'lateral removed, no baseline', health: { lateral: 0, yaw: 1 }, onsetSeconds: 0 },
  { key: 'removedYaw', name: 'yaw removed, no baseline', health: { lateral: 1, yaw: 0 }, onsetSeconds: 0 },
  { key: 'removedBoth', name: 'both removed, no baseline', health: { lateral: 0, yaw: 0 }, onsetSeconds: 0 },
  {
    key: 'halfLateral',
    name: 'lateral at half, with baseline',
    health: { lateral: 0.5, yaw: 1 },
    onsetSeconds: BASELINE_SECONDS,
  },
  {
    key: 'halfYaw',
    name: 'yaw at half, with baseline',
    health: { lateral: 1, yaw: 0.5 },
    onsetSeconds: BASELINE_SECONDS,
  },
  {
    key: 'laterLateral',
    name: 'lateral removed, with baseline',
    health: { lateral: 0, yaw: 1 },
    onsetSeconds: BASELINE_SECONDS,
  },
]

interface Detection {
  /** Until the last of the right faults opened. Infinite if one never did. */
  readonly minutes: number
  /** Any damper fault, on either bogie, that was not injected. */
  readonly strays: number
}

function detectionOf({ health, part, onsetSeconds }: Scenario, train: string, opened: readonly Fault[]): Detection {
  const fromMicros = START_MICROS + onsetSeconds * SECOND_MICROS
  const where = { train, part, component: null, fromMicros, toMicros: Infinity }
  const { foundMicros, wrong } = scoreFaults(
    DAMPERS.filter((damper) => health[damper] < 1).map((damper) => ({ ...where, condition: `${damper}-damper` })),
    opened.filter((fault) => fault.train === train && fault.condition.endsWith('-damper')),
  )
  return { minutes: (Math.max(...foundMicros) - fromMicros) / MINUTE_MICROS, strays: wrong.length }
}

export async function measureDetection(
  job: Evaluation,
  random: Random,
  runs = job.effort === 'full' ? 60 : 1,
): Promise<ReportPart> {
  const runTrial = await runnerFor(job)
  const figures: Record<string, number> = {}
  const rows: (string | number)[][] = []
  const isRight = ({ minutes, strays }: Detection): boolean => Number.isFinite(minutes) && strays === 0
  for (const { key, name, health, onsetSeconds } of CASES) {
    const paired: Detection[] = []
    const lone: Detection[] = []
    for (let run = 0; run < runs; run++) {
      job.progress(`Detection: ${name}`, run, runs)
      const conditions = {
        health,
        onsetSeconds,
        seconds: onsetSeconds + ALLOWED_SECONDS,
        lines: ['B', 'C'],
        speedsKmh: [200, 350],
      } as const
      const scenario = drawScenario(conditions, random.fork(`${key} ${run}`))
      const { opened } = await runTrial({ feed: withLoneTwin(framesOf(scenario), scenario.part) })
      paired.push(detectionOf(scenario, PAIRED_TRAIN, opened))
      lone.push(detectionOf(scenario, LONE_TRAIN, opened))
    }
    figures[`${key}Found`] = shareOf(paired, isRight)
    const minutes = median(paired.filter(isRight).map((outcome) => outcome.minutes))
    const strays = [...paired, ...lone].filter((outcome) => outcome.strays > 0).length
    rows.push([
      name,
      percent(shareOf(paired, isRight)),
      Number.isNaN(minutes) ? 'none' : minutes.toFixed(1),
      percent(shareOf(lone, isRight)),
      strays,
    ])
  }
  const text = `Simulated: ${runs * CASES.length} vehicles, ${runs} a row, at 200 to 350 km/h on lines B and C. Found means that within 10 minutes the right faults opened, and no other damper's on either bogie.`
  const columns = ['case', 'found, with sibling', 'median minutes', 'found, no sibling', 'runs with a wrong damper']
  return { figures, sections: [{ heading: "Faults on the paper's car", text, table: { columns, rows } }] }
}
