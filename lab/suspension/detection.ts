// Whether the whole topology opens the right fault, and how soon.
import type { Random } from '../../algorithms/random.ts'
import { median } from '../../algorithms/statistics.ts'
import type { Topology } from '../../operators/topology.ts'
import { runEmbedded } from '../../runtime/embedded.ts'
import type { Fault } from '../../schemas/fault.ts'
import { percent } from '../../schemas/report.ts'
import { MINUTE_MICROS, SECOND_MICROS } from '../../schemas/time.ts'
import { DAMPERS } from '../../topologies/suspension/networks.ts'
import type { Job } from '../workbench.ts'
import type { Findings } from './accuracy.ts'
import {
  drawScenario,
  framesOf,
  LONE_TRAIN,
  PAIRED_TRAIN,
  type Scenario,
  START_MICROS,
  withLoneTwin,
} from './scenarios.ts'
import { shareOf } from './scores.ts'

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

interface Outcome {
  /** Until the last of the right faults opened. Infinite if one never did. */
  readonly minutes: number
  /** Any damper fault, on either bogie, that was not injected. */
  readonly strays: number
}

function outcomeOf({ health, part, onsetSeconds }: Scenario, faults: readonly Fault[]): Outcome {
  const onsetMicros = START_MICROS + onsetSeconds * SECOND_MICROS
  const wanted = DAMPERS.filter((damper) => health[damper] < 1).map((damper) => `${damper}-damper`)
  const isWanted = (fault: Fault): boolean =>
    fault.part === part && wanted.includes(fault.condition) && fault.time > onsetMicros
  const openings = wanted.map(
    (condition) => faults.find((fault) => isWanted(fault) && fault.condition === condition)?.time ?? Infinity,
  )
  const strays = faults.filter((fault) => fault.condition.endsWith('-damper') && !isWanted(fault)).length
  return { minutes: (Math.max(...openings) - onsetMicros) / MINUTE_MICROS, strays }
}

export async function measureDetection(topology: Topology, job: Job, random: Random): Promise<Findings> {
  const runs = job.effort === 'full' ? 60 : 1
  const figures: Record<string, number> = {}
  const rows: (string | number)[][] = []
  const isRight = ({ minutes, strays }: Outcome): boolean => Number.isFinite(minutes) && strays === 0
  for (const { key, name, health, onsetSeconds } of CASES) {
    const paired: Outcome[] = []
    const lone: Outcome[] = []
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
      const { faults } = await runEmbedded(topology, withLoneTwin(framesOf(scenario), scenario.part))
      paired.push(
        outcomeOf(
          scenario,
          faults.filter(({ train }) => train === PAIRED_TRAIN),
        ),
      )
      lone.push(
        outcomeOf(
          scenario,
          faults.filter(({ train }) => train === LONE_TRAIN),
        ),
      )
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
  return { figures, sections: [{ heading: 'Faults through the whole topology', text, table: { columns, rows } }] }
}
