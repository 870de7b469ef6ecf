// Simulated trains in service, counted in applications, not in time.
import type { Random } from '../../algorithms/random.ts'
import type { Label } from '../../schemas/label.ts'
import type { Frame } from '../../schemas/frame.ts'
import { brakePlant, type BrakeSettings, SERVICE_SETTINGS } from '../../simulator/brake/index.ts'

export const START_MICROS = Date.UTC(2025, 0, 1) * 1000
const { spacingMicros } = SERVICE_SETTINGS

export interface ServiceFault {
  readonly part: string
  readonly condition: string
  readonly component?: string
  /** How many applications come before it. */
  readonly after: number
  readonly size?: number
}

export interface Service {
  readonly train: string
  readonly cars: number
  readonly applications: number
  readonly faults?: readonly ServiceFault[]
  readonly settings?: Partial<Omit<BrakeSettings, 'spacingMicros'>>
}

/** The same service and `random` give the same frames each time. */
export function simulateService(service: Service, random: Random): { frames: Iterable<Frame>; labels: Label[] } {
  const { train, cars, applications, faults = [], settings } = service
  const simulated = brakePlant(settings).simulate({
    train,
    cars,
    startMicros: START_MICROS,
    durationMicros: applications * spacingMicros,
    faults: faults.map(({ part, condition, component = null, after, size = null }) => ({
      part,
      condition,
      component,
      size,
      onsetMicros: after * spacingMicros,
    })),
    random: random.fork(train),
  })
  return { frames: simulated.frames, labels: simulated.truth() }
}

/** The first application is number 1. */
export function applicationAt(timeMicros: number): number {
  return Math.floor((timeMicros - START_MICROS) / spacingMicros) + 1
}
