// Logs that owe nothing to the simulator: a train's bearing temperatures in whole degrees, and a pump on a rig.
import { Random } from '../../../algorithms/random.ts'
import type { Frame } from '../../../schemas/frame.ts'
import { HOUR_MICROS, MINUTE_MICROS } from '../../../schemas/time.ts'

export const START = Date.UTC(2025, 3, 1) * 1000
export const BOGIES = ['car1/bogie1', 'car1/bogie2', 'car2/bogie1', 'car2/bogie2']

export interface TrainLog {
  days?: number
  parts?: string[]
  /** Each point's heating at full speed, in kelvin. */
  points?: Record<string, number>
  /** By how much a point's heating is multiplied. */
  heat?: (part: string, point: string, days: number) => number
  air?: (days: number) => number
  without?: ('speed' | 'ambient')[]
  /** A machine that never stands. */
  isContinuous?: boolean
  seed?: number
}

/** A reading every 2 minutes. The train runs from 06:00 to 22:00, with a stop in each hour. */
export function trainLog(log: TrainLog): Frame[] {
  const { days = 15, parts = BOGIES, points = { A1: 22, A2: 22, B1: 48, B2: 36 }, without = [] } = log
  const { heat = () => 1, air = () => 10, isContinuous = false, seed = 1 } = log
  const random = new Random(seed)
  const bearings = parts.map(() =>
    Object.entries(points).map(([point, kelvin]) => ({
      point,
      kelvin: kelvin * Math.exp(0.08 * random.normal()),
      friction: 0,
      celsius: air(0),
    })),
  )
  let weather = 0
  return Array.from({ length: 24 * days }, (_, hour) => {
    const isInService = isContinuous || (hour % 24 >= 6 && hour % 24 < 22)
    const kmh = 120 + 40 * random.next()
    const speed = Float32Array.from({ length: 30 }, (_, at) => (isInService && at < 26 ? kmh + random.normal() : 0))
    weather = 0.93 * weather + 0.5 * random.normal()
    const ambient = speed.map(
      (_, at) => air(hour / 24) + weather + 4 * Math.sin(((hour + at / 30 - 9) * Math.PI) / 12) + 0.3 * random.normal(),
    )
    return parts.map((part, place) => {
      const temperatures = bearings[place].map((bearing) => {
        bearing.friction = 0.96 * bearing.friction + 0.005 * random.normal()
        const kelvin = bearing.kelvin * (1 + bearing.friction) * heat(part, bearing.point, hour / 24)
        const samples = speed.map((now, at) => {
          bearing.celsius += (ambient[at] + kelvin * (now / 160) ** 0.8 - bearing.celsius) / 15
          return Math.round(bearing.celsius + 0.3 * random.normal())
        })
        return { name: `${bearing.point}.temperature`, unit: 'Cel', samples }
      })
      const duty = [
        { name: 'speed' as const, unit: 'km/h', samples: speed },
        { name: 'ambient' as const, unit: 'Cel', samples: ambient.map(Math.round) },
      ].filter(({ name }) => !without.includes(name))
      const start = START + hour * HOUR_MICROS
      return { train: 'sim-1', part, start, durationMicros: HOUR_MICROS, channels: [...duty, ...temperatures] }
    })
  }).flat()
}

/** A reading every second, with 1% of noise. */
export function rigLog(minutes: number, levelsAt: (minute: number) => Record<string, [number, string]>): Frame[] {
  const random = new Random(1)
  return Array.from({ length: minutes }, (_, minute) => ({
    train: 'sim-1',
    part: 'rig',
    start: START + minute * MINUTE_MICROS,
    durationMicros: MINUTE_MICROS,
    channels: Object.entries(levelsAt(minute)).map(([name, [level, unit]]) => ({
      name,
      unit,
      samples: Float32Array.from({ length: 60 }, () => level * (1 + 0.01 * random.normal())),
    })),
  }))
}

/** What release 0.1.0 had been fed, up to `storedMicros`, when it wrote test/fixtures/running-gear-states.json.br. */
export const UPGRADES = {
  'hot pump': {
    baselineMicros: 15 * MINUTE_MICROS,
    storedMicros: START + 40 * MINUTE_MICROS,
    frames: () =>
      rigLog(110, (minute) => ({
        'pump.temperature': [minute >= 30 && minute < 80 ? 75 : 45, 'Cel'],
        pressure: [3, 'bar'],
      })),
  },
  'sound pump': {
    baselineMicros: 15 * MINUTE_MICROS,
    storedMicros: START + 20 * MINUTE_MICROS,
    frames: () => rigLog(45, () => ({ 'pump.temperature': [45, 'Cel'] })),
  },
  'unfinished baseline': {
    baselineMicros: 240 * HOUR_MICROS,
    storedMicros: START + 192 * HOUR_MICROS,
    frames: () =>
      trainLog({
        days: 12,
        points: { A1: 22, B1: 48 },
        heat: (part, point, days) => (part === BOGIES[1] && point === 'A1' && days > 9 ? 1.4 : 1),
      }),
  },
}
