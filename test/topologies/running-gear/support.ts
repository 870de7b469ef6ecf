import { Random } from '../../../algorithms/random.ts'
import { type Feed, runEmbedded } from '../../../runtime/embedded.ts'
import type { MaintenanceEvent } from '../../../schemas/event.ts'
import type { Fault } from '../../../schemas/fault.ts'
import type { Frame } from '../../../schemas/frame.ts'
import { DAY_MICROS } from '../../../schemas/time.ts'
import type { InjectedFault } from '../../../simulator/plant.ts'
import { runningGearPlant } from '../../../simulator/running-gear/index.ts'
import type { Service } from '../../../simulator/running-gear/service.ts'
import { buildRunningGear } from '../../../topologies/running-gear/index.ts'
import { defaultBundle } from '../../../workflows/bundles.ts'
import { START } from './logs.ts'

export { START }
export const PART = 'car1/bogie2'
export const day = (days: number) => START + Math.round(days * DAY_MICROS)
export const bundle = await defaultBundle('running-gear')
export const topology = buildRunningGear(bundle, { baselineMicros: 2 * DAY_MICROS })

export function inject(
  condition: string,
  component: string,
  onsetDays: number,
  size: number,
  part = PART,
): InjectedFault {
  return { part, condition, component, onsetMicros: onsetDays * DAY_MICROS, size }
}

/** A small train in frames of an hour. Runs with the same seed have the same noise. */
export function train(
  days: number,
  faults: InjectedFault[] = [],
  { cars = 2, seed = 1, points = ['A1', 'A2', 'B3'], service = [] as Service[] } = {},
) {
  const run = {
    train: 'sim-1',
    cars,
    startMicros: START,
    durationMicros: days * DAY_MICROS,
    faults,
    random: new Random(seed),
  }
  return [...runningGearPlant({ points, frameMinutes: 60, service }).simulate(run).frames]
}

/** Changes one part's channel from a time on. */
export function alter(
  frames: Frame[],
  name: string,
  fromMicros: number,
  change: (sample: number) => number,
  part = PART,
): Frame[] {
  return frames.map((frame) => {
    if (frame.part !== part || frame.start < fromMicros) return frame
    const channels = frame.channels.map((channel) =>
      channel.name === name ? { ...channel, samples: channel.samples.map(change) } : channel,
    )
    return { ...frame, channels }
  })
}

export function keep(frames: Frame[], wanted: RegExp): Frame[] {
  return frames.map((frame) => ({ ...frame, channels: frame.channels.filter(({ name }) => wanted.test(name)) }))
}

export function replacement(component: string | null, effective: number, part = PART): MaintenanceEvent {
  const nothing = { fault: null, note: null, until: null, finding: null }
  return {
    id: 'e1',
    kind: 'part-replaced',
    train: 'sim-1',
    part,
    topology: 'running-gear',
    component,
    effective,
    recorded: effective,
    by: 'fitter',
    ...nothing,
  }
}

/** One line for each distinct fault. */
export function named(faults: Fault[]) {
  return [
    ...new Map(faults.map(({ id, part, condition, component }) => [id, `${part} ${condition} ${component}`])).values(),
  ]
}

export async function run(feed: Feed, chosen = topology) {
  const output = await runEmbedded(chosen, feed)
  if (output.rejected.length > 0) throw new Error(output.rejected[0].reason)
  const statuses = (from: number, to = Infinity, part = PART) =>
    new Set(
      output.health
        .filter((record) => record.part === part && record.time >= from && record.time < to && !record.late)
        .map(({ status }) => status),
    )
  return { ...output, named: named(output.faults), statuses }
}
