import { clamp } from '../../algorithms/statistics.ts'
import type { Frame } from '../../schemas/frame.ts'
import type { Label } from '../../schemas/label.ts'
import { DAY_MICROS, MINUTE_MICROS } from '../../schemas/time.ts'
import type { InjectedFault, TrainRun } from '../plant.ts'

const USUAL_LIFE_DAYS = 40
const USUAL_DRIFT_PER_DAY = 2

export const FAULT_SIZES = {
  wear: `days from its onset until the point is worn out, usually ${USUAL_LIFE_DAYS}`,
  'sensor-stuck': 'ignored',
  'sensor-missing': 'ignored',
  'sensor-duplicated': "ignored; the channel repeats another point's readings",
  'sensor-drift': `units a day, usually ${USUAL_DRIFT_PER_DAY}`,
}

/** The span of wear that each grade covers. Less is healthy. */
const GRADES = [
  { status: 'degraded', from: 0.35, to: 0.7 },
  { status: 'faulty', from: 0.7, to: Infinity },
] as const

export function pointOf(fault: InjectedFault): string {
  return (fault.component ?? 'A1').split('.')[0]
}

/** A sensor fault that names only a point is on its temperature. */
function channelOf(fault: InjectedFault): string {
  return fault.component?.includes('.') ? fault.component : `${pointOf(fault)}.temperature`
}

function lifeMicrosOf(fault: InjectedFault): number {
  return Math.max(1, (fault.size ?? USUAL_LIFE_DAYS) * DAY_MICROS)
}

/** From 0 to 1, growing linearly. */
export function wearAt(fault: InjectedFault | undefined, elapsedMicros: number): number {
  return fault ? clamp((elapsedMicros - fault.onsetMicros) / lifeMicrosOf(fault), 0, 1) : 0
}

/** Returns a function that corrupts one sensor's readings in place, frame after frame. */
export function failingSensor(fault: InjectedFault, runStartMicros: number): (frame: Frame) => void {
  const name = channelOf(fault)
  let stuckAt: number | undefined
  return ({ channels, start }) => {
    const own = channels.find((channel) => channel.name === name)
    const twin = channels.find((channel) => channel !== own && channel.name.endsWith(name.slice(name.indexOf('.'))))
    own?.samples.forEach((reading, index, samples) => {
      const ageMicros = start - runStartMicros + index * MINUTE_MICROS - fault.onsetMicros
      if (ageMicros < 0) return
      if (fault.condition === 'sensor-stuck') samples[index] = stuckAt ??= reading
      else if (fault.condition === 'sensor-missing') samples[index] = Number.NaN
      else if (fault.condition === 'sensor-duplicated') samples[index] = twin?.samples[index] ?? reading
      else samples[index] += ((fault.size ?? USUAL_DRIFT_PER_DAY) * ageMicros) / DAY_MICROS
    })
  }
}

export function truthOf({ train, startMicros, durationMicros, faults }: TrainRun, part: string): Label[] {
  const label = (from: number, to: number, truth: Pick<Label, 'status' | 'condition' | 'component'>): Label => {
    const [fromMicros, toMicros] = [from, to].map(
      (micros) => startMicros + Math.round(clamp(micros, 0, durationMicros)),
    )
    return { train, part, group: train, fromMicros, toMicros, ...truth }
  }
  const sick = faults
    .filter((fault) => fault.part === part)
    .flatMap((fault) => {
      if (fault.condition !== 'wear') {
        return label(fault.onsetMicros, Infinity, {
          status: 'unknown',
          condition: 'sensor',
          component: channelOf(fault),
        })
      }
      const timeOf = (wear: number): number => fault.onsetMicros + wear * lifeMicrosOf(fault)
      return GRADES.map(({ status, from, to }) =>
        label(timeOf(from), timeOf(to), { status, condition: 'wear', component: pointOf(fault) }),
      )
    })
  const healthyMicros = Math.min(Infinity, ...sick.map(({ fromMicros }) => fromMicros - startMicros))
  const healthy = label(0, healthyMicros, { status: 'healthy', condition: null, component: null })
  return [healthy, ...sick].filter(({ fromMicros, toMicros }) => fromMicros < toMicros)
}
