import { type Channel, type Frame, sliceFrame } from '../../schemas/frame.ts'
import { DAY_MICROS, HOUR_MICROS, MINUTE_MICROS } from '../../schemas/time.ts'
import type { Plant, TrainRun } from '../plant.ts'
import { Bearing, POINTS, SLOW_STEP_MINUTES } from './bearing.ts'
import { failingSensor, FAULT_SIZES, pointOf, truthOf, wearAt } from './faults.ts'
import { journey, type Minute } from './journey.ts'
import { asLogged, loadOn, type Service } from './service.ts'

export interface RunningGearSettings {
  /** The measuring points that each bogie has. */
  readonly points: readonly string[]
  /** Readings are a minute apart and the same at any frame length, but long frames are far cheaper. */
  readonly frameMinutes: number
  /** What service does to a sound train. None by default. */
  readonly service: readonly Service[]
}

export const ALL_POINTS = Object.keys(POINTS)
const UNITS = { temperature: 'Cel', vibration: 'm/s2', impact: 'dB' } as const

export function runningGearPlant(changes: Partial<RunningGearSettings> = {}): Plant {
  const settings = { points: ALL_POINTS, frameMinutes: 1, service: [], ...changes }
  return {
    topology: 'running-gear',
    faultSizes: FAULT_SIZES,
    components: [
      ...settings.points,
      ...settings.points.flatMap((point) => Object.keys(UNITS).map((quantity) => `${point}.${quantity}`)),
    ],
    partsOf,
    simulate: (run) => ({
      frames: framesOf(run, settings),
      truth: () => partsOf(run.cars).flatMap((part) => truthOf(run, part)),
    }),
    demo: {
      cars: 2,
      durationMicros: 4 * DAY_MICROS,
      baselineMicros: DAY_MICROS,
      faults: [{ part: 'car2/bogie1', condition: 'wear', component: 'A3', onsetMicros: 32 * HOUR_MICROS, size: 2.4 }],
    },
  }
}

export const plant: Plant = runningGearPlant()

function partsOf(cars: number): string[] {
  return Array.from({ length: 2 * cars }, (_, index) => `car${(index >> 1) + 1}/bogie${(index % 2) + 1}`)
}

function* framesOf(run: TrainRun, { points, frameMinutes, service }: RunningGearSettings): Generator<Frame> {
  const shared = journey(run.startMicros, run.random.fork('journey'))
  const bogies = partsOf(run.cars).map((part) => bogieOf(run, part, points, service))
  const totalMinutes = Math.floor(run.durationMicros / MINUTE_MICROS)
  // A block holds whole frames and whole slow steps.
  const blockMinutes = frameMinutes * SLOW_STEP_MINUTES
  for (let elapsed = 0; elapsed < totalMinutes; elapsed += blockMinutes) {
    const end = Math.min(blockMinutes, totalMinutes - elapsed)
    const length = Math.ceil(end / SLOW_STEP_MINUTES) * SLOW_STEP_MINUTES
    const minutes = Array.from({ length }, () => shared.next().value)
    const blocks = bogies.map((record) => record(minutes, elapsed * MINUTE_MICROS))
    for (let from = 0; from < end; from += frameMinutes) {
      for (const block of blocks) yield sliceFrame(block, from, Math.min(end, from + frameMinutes))
    }
  }
}

/** Returns a function that records a block of minutes as one frame. */
function bogieOf(
  run: TrainRun,
  part: string,
  points: readonly string[],
  service: readonly Service[],
): (minutes: readonly Minute[], elapsedMicros: number) => Frame {
  const faults = run.faults.filter((fault) => fault.part === part)
  const wearing = faults.filter((fault) => fault.condition === 'wear')
  const spoilers = faults
    .filter((fault) => fault.condition !== 'wear')
    .map((fault) => failingSensor(fault, run.startMicros))
  const fitted = points.map((point) => ({
    names: Object.keys(UNITS).map((quantity) => `${point}.${quantity}`),
    bearing: new Bearing(POINTS[point], run.random.fork(`${part}/${point}`)),
    own: wearing.find((fault) => pointOf(fault) === point),
    neighbours: wearing.find((fault) => pointOf(fault) === POINTS[point].neighbour),
  }))
  const load = loadOn(run, part, service)
  return (shared, elapsedMicros) => {
    const minutes =
      service.length === 0 ? shared : shared.map((minute, index) => load(minute, elapsedMicros + index * MINUTE_MICROS))
    const channels: Channel[] = [
      { name: 'speed', unit: 'km/h', samples: new Float32Array(minutes.map((minute) => minute.speedKmh)) },
      { name: 'ambient', unit: 'Cel', samples: new Float32Array(minutes.map((minute) => minute.ambientCelsius)) },
    ]
    for (const { names, bearing, own, neighbours } of fitted) {
      const [temperature, vibration, impact] = names.map(() => new Float32Array(minutes.length))
      const readings = { temperature, vibration, impact }
      for (let first = 0; first < minutes.length; first += SLOW_STEP_MINUTES) {
        const atMicros = elapsedMicros + first * MINUTE_MICROS
        bearing.run(minutes, first, wearAt(own, atMicros), wearAt(neighbours, atMicros), readings)
      }
      channels.push(
        { name: names[0], unit: UNITS.temperature, samples: temperature },
        { name: names[1], unit: UNITS.vibration, samples: vibration },
        { name: names[2], unit: UNITS.impact, samples: impact },
      )
    }
    const start = run.startMicros + elapsedMicros
    const frame = { train: run.train, part, start, durationMicros: minutes.length * MINUTE_MICROS, channels }
    for (const spoil of spoilers) spoil(frame)
    return asLogged(frame, service)
  }
}
