// Short simulated runs that between them raise every shipped condition.
import type { Frame } from '../../schemas/frame.ts'
import { DAY_MICROS, HOUR_MICROS, MINUTE_MICROS } from '../../schemas/time.ts'
import type { Plant } from '../../simulator/plant.ts'
import { simulateTrain } from '../../simulator/fleet.ts'

export const START_MICROS = Date.UTC(2026, 4, 20, 6) * 1000

export interface Case {
  part: string
  condition: string
  component?: string
  /** The sensor whose reading shows it. */
  channel: string
  /** In the first plot's caption. */
  unit: string
  /** How the reading stands out. A number is the order of a line in a spectrum. */
  shows: 'high' | 'low' | 'flat' | 'one-way' | 'raised' | number
  onsetMicros: number
  /** What the plant injects, unless it is the condition and component. */
  inject?: { condition: string; component: string }
  size?: number
  /** In place of an injection: added to the channel from the onset. */
  add?: (seconds: number) => number
}

export interface Run {
  topology: string
  cars: number
  durationMicros: number
  baselineMicros?: number
  options?: object
  cases: Case[]
}

const bearing = (part: string, condition: string, order: number, size = 0): Case => ({
  part,
  condition,
  component: 'A2',
  channel: 'A2.acceleration',
  unit: '% of the mean',
  shows: order,
  onsetMicros: 0,
  size,
})
const valve = (part: string, condition: string, shows: 'high' | 'low'): Case => ({
  part,
  condition,
  channel: 'bc',
  unit: 'kPa',
  shows,
  onsetMicros: 2.75 * HOUR_MICROS,
})
const bogie = (part: string, condition: string): Case => ({
  part,
  condition,
  channel: 'lateral',
  unit: 'm/s²',
  shows: 'high',
  onsetMicros: 4 * MINUTE_MICROS,
})

export const RUNS: Run[] = [
  {
    topology: 'running-gear',
    cars: 2,
    durationMicros: 4 * DAY_MICROS,
    baselineMicros: DAY_MICROS,
    cases: [
      {
        part: 'car2/bogie1',
        condition: 'wear',
        component: 'A3',
        channel: 'A3.vibration',
        unit: 'm/s²',
        shows: 'high',
        onsetMicros: 32 * HOUR_MICROS,
        size: 2.4,
      },
      {
        part: 'car1/bogie2',
        condition: 'hot-bearing',
        component: 'A2',
        channel: 'A2.temperature',
        unit: '°C',
        shows: 'high',
        onsetMicros: 78 * HOUR_MICROS,
        add: (seconds) => Math.min(70, seconds / 30),
      },
      {
        part: 'car1/bogie1',
        condition: 'sensor',
        component: 'A1.temperature',
        channel: 'A1.temperature',
        unit: '°C',
        shows: 'flat',
        onsetMicros: 50 * HOUR_MICROS,
        inject: { condition: 'sensor-stuck', component: 'A1.temperature' },
      },
    ],
  },
  {
    topology: 'brake',
    cars: 5,
    durationMicros: 3.5 * HOUR_MICROS,
    cases: [
      valve('car1/valve1', 'internal-leak', 'high'),
      valve('car2/valve1', 'external-leak', 'low'),
      valve('car3/valve1', 'low-pressure', 'low'),
      valve('car4/valve1', 'slow-release', 'high'),
      valve('car5/valve1', 'dragging', 'high'),
    ],
  },
  {
    topology: 'suspension',
    cars: 4,
    durationMicros: 10 * MINUTE_MICROS,
    baselineMicros: 3 * MINUTE_MICROS,
    cases: [
      bogie('car1/bogie1', 'lateral-damper'),
      bogie('car2/bogie2', 'yaw-damper'),
      bogie('car3/bogie1', 'hunting'),
      { ...bogie('car4/bogie2', 'anomaly'), add: (seconds) => 1.5 * Math.sin(2 * Math.PI * 16 * seconds) },
    ],
  },
  {
    topology: 'traction',
    cars: 2,
    durationMicros: 4 * MINUTE_MICROS,
    cases: [
      {
        part: 'car2/inverter1',
        condition: 'igbt-open',
        component: 'b.lower',
        channel: 'ib',
        unit: ' A',
        shows: 'one-way',
        onsetMicros: 2 * MINUTE_MICROS,
      },
      {
        part: 'car1/inverter1',
        condition: 'igbt-short',
        component: 'c.upper',
        channel: 'c.lower.desaturation',
        unit: 'flag',
        shows: 'raised',
        onsetMicros: 3 * MINUTE_MICROS,
      },
    ],
  },
  {
    topology: 'vibration',
    cars: 2,
    durationMicros: MINUTE_MICROS,
    options: { outerOrder: 8.6, innerOrder: 11.4, rollerOrder: 6.93 },
    cases: [
      bearing('car1/bogie1', 'outer-race', 8.6),
      bearing('car1/bogie2', 'inner-race', 11.4),
      bearing('car2/bogie1', 'roller', 6.93),
      bearing('car2/bogie2', 'wheel-flat', 1, 40),
    ],
  },
  {
    topology: 'vibration',
    cars: 1,
    durationMicros: MINUTE_MICROS,
    cases: [{ ...bearing('car1/bogie1', 'bearing-defect', 8.6), inject: { condition: 'outer-race', component: 'A2' } }],
  },
]

export function framesOf(plant: Plant, { cars, durationMicros, cases }: Run): Frame[] {
  const faults = cases
    .filter(({ add }) => !add)
    .map((each) => ({ trainNumber: 1, component: null, size: null, ...each, ...each.inject }))
  const run = { cars, durationMicros, faults, startMicros: START_MICROS, seed: 'demo' }
  const frames = [...simulateTrain(plant, run, 1).frames]
  for (const { part, channel, onsetMicros, add } of cases) {
    for (const frame of frames.filter((each) => add && each.part === part)) {
      const { samples } = frame.channels.find(({ name }) => name === channel)!
      samples.forEach((sample, at) => {
        const micros = frame.start + (at * frame.durationMicros) / samples.length - START_MICROS - onsetMicros
        if (micros >= 0) samples[at] = sample + add!(micros / 1e6)
      })
    }
  }
  return frames
}
