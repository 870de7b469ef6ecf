import type { Random } from '../../algorithms/random.ts'
import { type Frame, sliceFrame } from '../../schemas/frame.ts'
import type { Label } from '../../schemas/label.ts'
import { MINUTE_MICROS, SECOND_MICROS } from '../../schemas/time.ts'
import { mergeByStart } from '../fleet.ts'
import type { Plant, TrainRun } from '../plant.ts'
import { bogieOf, type Defect, type Motion, POINTS, RATE_HZ, simulateCapture } from './bogie.ts'

export const CAPTURE_EVERY_MICROS = 10 * MINUTE_MICROS
export const CAPTURE_SECONDS = 4

const IN_DB = "the RMS of its vibration in dB over the track's noise (default -10)"
const USUAL_SIZES: Record<string, number> = { 'wheel-flat': 30, anomaly: 15 }

const partsOf = (cars: number): string[] =>
  Array.from({ length: 2 * cars }, (_, index) => `car${(index >> 1) + 1}/bogie${(index & 1) + 1}`)

export const plant: Plant = {
  topology: 'vibration',
  faultSizes: {
    'outer-race': IN_DB,
    'inner-race': IN_DB,
    roller: IN_DB,
    'wheel-flat': 'its length in mm (default 30)',
    anomaly: "the RMS of a steady noise in dB over the track's (default 15)",
  },
  components: POINTS,
  partsOf,
  simulate: (run) => ({
    frames: mergeByStart(partsOf(run.cars).map((part) => runBogie(run, part))),
    truth: () => partsOf(run.cars).flatMap((part) => truthOf(run, part)),
  }),
  demo: {
    cars: 1,
    durationMicros: 3 * CAPTURE_EVERY_MICROS,
    faults: [
      {
        part: 'car1/bogie1',
        condition: 'outer-race',
        component: 'A2',
        onsetMicros: 2 * CAPTURE_EVERY_MICROS,
        size: -6,
      },
      {
        part: 'car1/bogie2',
        condition: 'wheel-flat',
        component: 'A3',
        onsetMicros: 2 * CAPTURE_EVERY_MICROS,
        size: 40,
      },
    ],
  },
}

/** In service, anywhere from 40 to 300 km/h. Half of the captures are taken while it speeds up or brakes. */
export function motionOf(random: Random, kmh = random.uniform(40, 300)): Motion {
  const most = Math.min(0.8, 60 / kmh)
  return { kmh, metresPerSecondSquared: random.next() < 0.5 ? 0 : random.uniform(-0.6, most), seconds: CAPTURE_SECONDS }
}

/** In frames of a second, which fit Kafka's default limit on a record. */
export function* runBogie(run: Omit<TrainRun, 'cars'>, part: string, kmh?: number): Generator<Frame> {
  const random = run.random.fork(part)
  const bogie = bogieOf(random)
  const durationMicros = CAPTURE_SECONDS * SECOND_MICROS
  for (let offset = 0; offset + durationMicros <= run.durationMicros; offset += CAPTURE_EVERY_MICROS) {
    const defects = run.faults
      .filter((fault) => fault.part === part && fault.onsetMicros <= offset)
      .map(({ component, condition, size }): Defect => ({
        point: component ?? POINTS[0],
        condition,
        size: size ?? USUAL_SIZES[condition] ?? -10,
      }))
    const channels = simulateCapture(bogie, motionOf(run.random.fork(offset), kmh), defects, random.fork(offset))
    const capture = { train: run.train, part, start: run.startMicros + offset, durationMicros, channels }
    for (let second = 0; second < CAPTURE_SECONDS; second++)
      yield sliceFrame(capture, second * RATE_HZ, (second + 1) * RATE_HZ)
  }
}

function truthOf({ train, startMicros, durationMicros, faults }: TrainRun, part: string): Label[] {
  const own = faults.filter((fault) => fault.part === part)
  const span = { train, part, group: train, fromMicros: startMicros, toMicros: startMicros + durationMicros }
  const healthyMicros = Math.min(durationMicros, ...own.map(({ onsetMicros }) => onsetMicros))
  const healthy: Label = {
    ...span,
    toMicros: startMicros + healthyMicros,
    condition: null,
    component: null,
    status: 'healthy',
  }
  const faulty = own.map(({ condition, component, onsetMicros }): Label => ({
    ...span,
    fromMicros: startMicros + onsetMicros,
    condition,
    component: component ?? POINTS[0],
    status: 'faulty',
  }))
  return healthyMicros > 0 ? [healthy, ...faulty] : faulty
}
