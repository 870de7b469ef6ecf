import { Random } from '../../../algorithms/random.ts'
import type { MaintenanceEvent } from '../../../schemas/event.ts'
import type { Fault } from '../../../schemas/fault.ts'
import type { Frame } from '../../../schemas/frame.ts'
import { simulateDuty } from '../../../simulator/suspension/index.ts'
import { type LineName, LINES } from '../../../simulator/suspension/lines.ts'
import { START_MICROS } from '../../../lab/suspension/scenarios.ts'
import { loadTopologies, type TopologyChoices } from '../../../workflows/topologies.ts'

export const FRONT = 'car1/bogie1'
export const REAR = 'car1/bogie2'
export const at = (seconds: number) => START_MICROS + seconds * 1e6
export const secondsOf = (micros: number) => (micros - START_MICROS) / 1e6

export const topologyWith = async (choices: TopologyChoices = {}) =>
  (await loadTopologies(['suspension'], choices))[0].topology

interface Ride {
  seconds: number
  from?: number
  speed?: (second: number) => number
  faults?: [condition: string, size: number | null, atSeconds: number, part?: string][]
  line?: LineName
  seed?: number
  train?: string
}

/** One car with half-worn wheels, at 250 km/h on line B unless told otherwise. */
export function ride({
  seconds,
  from = 0,
  speed = () => 250,
  faults = [],
  line = 'B',
  seed = 1,
  train = 'sim-1',
}: Ride) {
  let second = 0
  const run = {
    train,
    cars: 1,
    startMicros: at(from),
    durationMicros: seconds * 1e6,
    faults: faults.map(([condition, size, onset, part = FRONT]) => ({
      part,
      condition,
      component: null,
      size,
      onsetMicros: onset * 1e6,
    })),
    random: new Random(seed),
  }
  const speedsKmh = { next: () => ({ value: speed(second++) }) }
  return [...simulateDuty(run, { line: LINES[line], mileageKm: 95_000, speedsKmh }).frames]
}

/** Moves between speeds at 2 km/h a second. Each stage is its start in seconds and its speed. */
export function stages(...plan: [seconds: number, kmh: number][]) {
  let kmh = plan[0][1]
  return (second: number) => (kmh += Math.max(-2, Math.min(2, plan.findLast(([from]) => from <= second)![1] - kmh)))
}

/** Changes one channel of one bogie, or of both, from a time on. */
export function tamper(
  frames: Frame[],
  name: string,
  change: (value: number, index: number) => number,
  from = 0,
  part: string | null = FRONT,
) {
  return frames.map((frame) =>
    frame.start < at(from) || (part !== null && frame.part !== part)
      ? frame
      : {
          ...frame,
          channels: frame.channels.map((channel) =>
            channel.name === name ? { ...channel, samples: channel.samples.map(change) } : channel,
          ),
        },
  )
}

export const story = (faults: Fault[]) => faults.map(({ part, condition, state }) => `${part} ${condition} ${state}`)

export function replacement(component: string | null, seconds: number): MaintenanceEvent {
  const blank = { fault: null, note: null, until: null, finding: null }
  const where = { train: 'sim-1', part: FRONT, topology: 'suspension', component }
  return {
    ...blank,
    ...where,
    id: 'e1',
    kind: 'part-replaced',
    effective: at(seconds),
    recorded: at(seconds),
    by: 'depot',
  }
}
