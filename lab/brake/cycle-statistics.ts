// Millions of healthy cycles, too many to simulate sample by sample. Noise-free cycles from the simulator are given
// fresh friction and sensor noise block by block, and go through the detector's own learning and tests.
import { advanceCusum } from '../../algorithms/cusum.ts'
import type { Random } from '../../algorithms/random.ts'
import { sprtBoundaries } from '../../algorithms/sprt.ts'
import { admit } from '../../operators/admission/admit.ts'
import type { Progress } from '../../schemas/progress.ts'
import { SERVICE_SETTINGS } from '../../simulator/brake/index.ts'
import { noiseOfMeanKpa } from '../../simulator/brake/transducer.ts'
import { compare } from '../../topologies/brake/compare.ts'
import { cutCycles } from '../../topologies/brake/cut-cycles.ts'
import { BLOCK_SECONDS, type Cycle } from '../../topologies/brake/cycle.ts'
import { cycleRatiosOf, ERROR_RATES, type LeakTest, THRESHOLDS } from '../../topologies/brake/evidence.ts'
import { type Fleet, followingErrorOf } from '../../topologies/brake/fleet.ts'
import { DEFAULT_OPTIONS } from '../../topologies/brake/index.ts'
import { input } from '../../topologies/brake/input.ts'
import { learnValveModel } from '../../topologies/brake/valve-model.ts'
import { runChain } from '../runner.ts'
import { simulateService } from './service.ts'

export const CYCLE_CORRELATION = 0.5
/** Each baseline has an error of its own, so many short runs test more than a few long ones. */
export const CYCLES_PER_BASELINE = 4000
const TEMPLATES = { cars: 4, applications: 200 } as const

export interface FalseAlarms {
  readonly cycles: number
  readonly alarms: number
  /** The highest strength that each sum reached. */
  readonly peaks: Readonly<Record<LeakTest, number>>
}

export interface StatisticsRun {
  readonly fleet: Fleet
  readonly baselines: number
  /** The strength at which a sum alarms. */
  readonly openAt: number
  readonly progress: Progress
}

export async function countFalseAlarms(run: StatisticsRun, random: Random): Promise<FalseAlarms> {
  const valves = await noiseFreeCycles(run, random)
  const { baselineCycles } = DEFAULT_OPTIONS
  const { upper } = sprtBoundaries(ERROR_RATES.alpha, ERROR_RATES.beta)
  const peaks = { raised: 0, lowered: 0, decay: 0 }
  let cycles = 0
  let alarms = 0
  for (let baseline = 0; baseline < run.baselines; baseline++) {
    run.progress('Healthy cycles, from their statistics', baseline, run.baselines)
    const draw = cycleSource(valves[baseline % valves.length], random)
    const model = learnValveModel(Array.from({ length: baselineCycles }, draw), run.fleet.model)
    let [raised, lowered, decay] = [0, 0, 0]
    for (let index = 0; index < CYCLES_PER_BASELINE; index++) {
      const compared = compare(model, draw())
      if (compared.kind === 'skipped') continue
      cycles++
      const ratios = cycleRatiosOf(compared, (direction) => mayDecide(compared.holdRatios[direction], upper))
      raised = advanceCusum(raised, ratios.raised / THRESHOLDS.raised)
      lowered = advanceCusum(lowered, ratios.lowered / THRESHOLDS.lowered)
      decay = advanceCusum(decay, ratios.decay / THRESHOLDS.decay)
      peaks.raised = Math.max(peaks.raised, raised)
      peaks.lowered = Math.max(peaks.lowered, lowered)
      peaks.decay = Math.max(peaks.decay, decay)
      if (Math.max(raised, lowered, decay) < run.openAt) continue
      alarms++
      raised = lowered = decay = 0
    }
  }
  return { cycles, alarms, peaks }
}

/** True whenever an SPRT would decide for the shift, since a CUSUM is never below the SPRT's sum. */
function mayDecide(ratios: readonly number[], upper: number): boolean {
  let sum = 0
  return ratios.some((ratio) => (sum = advanceCusum(sum, ratio)) >= upper)
}

async function noiseFreeCycles({ fleet }: StatisticsRun, random: Random): Promise<Cycle[][]> {
  // A trace of noise, without which the sensors would be found stuck.
  const service = { ...TEMPLATES, train: 'sim-templates', settings: { noise: 0.01, frictionKpa: 0 } }
  const chain = admit(input).pipe(cutCycles({ followingErrorKpa: followingErrorOf(fleet), peaksOf: [] }))
  const valves = new Map<string, Cycle[]>()
  for await (const { part, value } of runChain(chain, simulateService(service, random).frames)) {
    if (!valves.has(part.name)) valves.set(part.name, [])
    if (value.kind === 'cycle') valves.get(part.name)!.push(value)
  }
  return [...valves.values()]
}

function cycleSource(templates: readonly Cycle[], random: Random): () => Cycle {
  const { rateHz, frictionKpa } = SERVICE_SETTINGS
  // The following error is the difference of two sensors.
  const blockNoisesKpa = BLOCK_SECONDS.map((seconds) => Math.SQRT2 * noiseOfMeanKpa(seconds, rateHz))
  const restNoiseKpa = noiseOfMeanKpa(1, rateHz)
  let friction = random.normal()
  return () => {
    const cycle = random.pick(templates)
    const { rest } = cycle
    friction = CYCLE_CORRELATION * friction + Math.sqrt(1 - CYCLE_CORRELATION ** 2) * random.normal()
    const offsetKpa = frictionKpa * friction
    return {
      ...cycle,
      profileKpa: cycle.profileKpa.map((kpa, block) => kpa + offsetKpa + blockNoisesKpa[block] * random.normal()),
      rest: rest && {
        timeMicros: rest.timeMicros,
        cv1: rest.cv1 + restNoiseKpa * random.normal(),
        bc: rest.bc + restNoiseKpa * random.normal(),
      },
    }
  }
}
