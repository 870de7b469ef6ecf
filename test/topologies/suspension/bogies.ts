import { Random } from '../../../algorithms/random.ts'
import { butterworthBandPass, filterInPlace, restingMemory } from '../../../algorithms/signal/butterworth.ts'
import type { MaintenanceEvent } from '../../../schemas/event.ts'
import type { Fault } from '../../../schemas/fault.ts'
import type { Frame } from '../../../schemas/frame.ts'
import type { Health } from '../../../schemas/health.ts'
import { simulateDuty } from '../../../simulator/suspension/index.ts'
import { type LineName, LINES } from '../../../simulator/suspension/lines.ts'
import { START_MICROS } from '../../../lab/suspension/scenarios.ts'
import { readBundle } from '../../../workflows/bundles.ts'
import { loadTopologies, type TopologyChoices } from '../../../workflows/topologies.ts'

export const FRONT = 'car1/bogie1'
export const REAR = 'car1/bogie2'
export const at = (seconds: number) => START_MICROS + seconds * 1e6
export const secondsOf = (micros: number) => (micros - START_MICROS) / 1e6

export const topologyWith = async (choices: TopologyChoices = {}) =>
  (await loadTopologies(['suspension'], choices))[0].topology

/** It holds raw-signal networks for the paper's car. */
export const releasedBundle = () =>
  readBundle(`${import.meta.dirname}/../../fixtures/releases/0.1.0/bundles/suspension`)

interface Ride {
  seconds: number
  from?: number
  speed?: (second: number) => number
  faults?: [condition: string, size: number | null, atSeconds: number, part?: string][]
  line?: LineName
  seed?: number
  train?: string
  cars?: number
  rateHz?: number
  isReversed?: boolean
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
  cars = 1,
  rateHz,
  isReversed,
}: Ride) {
  let second = 0
  const run = {
    train,
    cars,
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
  return [...simulateDuty(run, { line: LINES[line], stock: 95_000, speedsKmh, rateHz, isReversed }).frames]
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

/** A change for `tamper` that makes one band of a 250 Hz signal 8 dB louder. */
export function resonance(lowHz: number, highHz: number) {
  const band = butterworthBandPass(2, lowHz, highHz, 250)
  const memory = restingMemory(band)
  return (value: number) => {
    const sample = Float64Array.of(value)
    filterInPlace(band, sample, memory)
    return value + 1.5 * sample[0]
  }
}

export const story = (faults: Fault[]) => faults.map(({ part, condition, state }) => `${part} ${condition} ${state}`)

export const lastOf = (health: readonly Health[], part = FRONT) => health.findLast((record) => record.part === part)!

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
