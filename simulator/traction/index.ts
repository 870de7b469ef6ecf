import type { Random } from '../../algorithms/random.ts'
import type { Frame } from '../../schemas/frame.ts'
import type { Label } from '../../schemas/label.ts'
import { MINUTE_MICROS, SECOND_MICROS } from '../../schemas/time.ts'
import { mergeByStart } from '../fleet.ts'
import type { InjectedFault, Plant, TrainRun } from '../plant.ts'
import { CAPTURE_SECONDS, type Scenario, simulateCapture } from './capture.ts'
import { SWITCHES, type SwitchName } from './circuit.ts'
import { scatteredDrive } from './drive.ts'
import { heatAfter, relativeLosses, statorCelsiusOf, WARM } from './heat.ts'

export const CAPTURE_EVERY_MICROS = 5 * SECOND_MICROS
export const CAPTURE_MICROS = CAPTURE_SECONDS * SECOND_MICROS

/** Between two stations, over and over. A slip of null coasts. */
const DUTY = [
  { seconds: 180, fromHz: 20, toHz: 138, slipHz: 1.9 },
  { seconds: 240, fromHz: 138, toHz: 122, slipHz: 0.7 },
  { seconds: 60, fromHz: 122, toHz: 115, slipHz: null },
  { seconds: 120, fromHz: 115, toHz: 20, slipHz: -1.6 },
]
const DUTY_SECONDS = DUTY.reduce((total, { seconds }) => total + seconds, 0)

export const plant: Plant = {
  topology: 'traction',
  faultSizes: {
    'igbt-open': 'none: the IGBT ignores its gate, and its diode still conducts',
    'igbt-short': 'none: the inverter trips, and sends nothing after its trip record',
  },
  components: SWITCHES,
  /** Every second car is a motor car. */
  partsOf: (cars) =>
    Array.from({ length: Math.max(1, cars >> 1) }, (_, index) => `car${Math.min(cars, 2 * index + 2)}/inverter1`),
  simulate(run) {
    const labels: Label[] = []
    // A fault may name an inverter that `partsOf` lacks, as in the demo's short train. That inverter is simulated too.
    const parts = new Set([...plant.partsOf(run.cars), ...run.faults.map(({ part }) => part)])
    const inverters = [...parts].map((part) => runInverter(run, part, labels))
    return { frames: mergeByStart(inverters), truth: () => labels }
  },
  demo: {
    cars: 2,
    durationMicros: 4 * MINUTE_MICROS,
    faults: [
      {
        part: 'car2/inverter1',
        condition: 'igbt-open',
        component: 'b.lower',
        onsetMicros: 2 * MINUTE_MICROS,
        size: null,
      },
      {
        part: 'car1/inverter1',
        condition: 'igbt-short',
        component: 'c.upper',
        onsetMicros: 3 * MINUTE_MICROS,
        size: null,
      },
    ],
  },
}

/** Adds its labels when it ends. */
function* runInverter(run: TrainRun, part: string, labels: Label[]): Generator<Frame> {
  const { train, startMicros } = run
  const random = run.random.fork(part)
  const drive = scatteredDrive(random.fork('motor'))
  const control = run.random.fork('control').pick(['open-loop', 'field-oriented'] as const)
  const dutyStartSeconds = run.random.fork('duty').uniform(0, DUTY[0].seconds / 2)
  const faults = run.faults.filter((fault) => fault.part === part)
  const switchOf = ({ component }: InjectedFault): SwitchName =>
    SWITCHES.find((name) => name === component) ?? SWITCHES[0]
  const firstSeenMicros = new Map<InjectedFault, number>()
  let heat = WARM
  let endMicros = run.durationMicros
  for (let offset = 0; offset + CAPTURE_MICROS <= endMicros; offset += CAPTURE_EVERY_MICROS) {
    const point = pointAt(dutyStartSeconds + offset / SECOND_MICROS, random)
    const present = faults.filter(({ onsetMicros }) => onsetMicros <= offset)
    const open = present.filter(({ condition }) => condition === 'igbt-open')
    // A short trips nothing until its partner fires.
    const short =
      point.manoeuvre.kind === 'coast' ? undefined : present.find(({ condition }) => condition === 'igbt-short')
    for (const fault of short ? [...open, short] : open)
      firstSeenMicros.set(fault, firstSeenMicros.get(fault) ?? (fault === short ? offset : fault.onsetMicros))
    const scenario = { ...point, control, open: open.map(switchOf), shorted: short ? switchOf(short) : null }
    const { channels, truth } = simulateCapture(drive, scenario, 'all', random, random.fork('offsets'))
    channels.push({
      name: 'stator.temperature',
      unit: 'Cel',
      samples: Float32Array.of(statorCelsiusOf(heat) + 0.2 * random.normal()),
    })
    heat = heatAfter(heat, relativeLosses(drive, truth), CAPTURE_EVERY_MICROS / SECOND_MICROS)
    if (short) endMicros = offset + CAPTURE_MICROS
    yield { train, part, start: startMicros + offset, durationMicros: CAPTURE_MICROS, channels }
  }
  const span = { train, part, group: train, toMicros: startMicros + endMicros }
  const healthyMicros = Math.min(endMicros, ...firstSeenMicros.values())
  if (healthyMicros > 0) {
    labels.push({
      ...span,
      fromMicros: startMicros,
      toMicros: startMicros + healthyMicros,
      condition: null,
      component: null,
      status: 'healthy',
    })
  }
  for (const [fault, micros] of firstSeenMicros) {
    labels.push({
      ...span,
      fromMicros: startMicros + micros,
      condition: fault.condition,
      component: switchOf(fault),
      status: 'faulty',
    })
  }
}

function pointAt(seconds: number, random: Random): Pick<Scenario, 'frequencyHz' | 'slipHz' | 'manoeuvre'> {
  let left = seconds % DUTY_SECONDS
  let stage = 0
  while (left >= DUTY[stage].seconds) left -= DUTY[stage++].seconds
  const { fromHz, toHz, slipHz } = DUTY[stage]
  const frequencyHz = fromHz + ((toHz - fromHz) * left) / DUTY[stage].seconds
  if (slipHz === null) return { frequencyHz, slipHz: 0, manoeuvre: { kind: 'coast' } }
  const notch = {
    kind: 'torque-step',
    atSeconds: random.uniform(0, CAPTURE_SECONDS),
    slipHz: slipHz * random.uniform(0.3, 1.1),
  } as const
  return {
    frequencyHz,
    slipHz: slipHz * random.uniform(0.9, 1.05),
    manoeuvre: random.next() < 0.1 ? notch : { kind: 'steady' },
  }
}
