import type { Random } from '../../algorithms/random.ts'
import { clamp } from '../../algorithms/statistics.ts'
import { type Channel, type Frame, sliceFrame } from '../../schemas/frame.ts'
import type { Label } from '../../schemas/label.ts'
import { HOUR_MICROS, MINUTE_MICROS, SECOND_MICROS } from '../../schemas/time.ts'
import type { InjectedFault, Plant, TrainRun } from '../plant.ts'
import { type Application, commandsOf, drawApplication, type DutyMix, LIGHTEST_LOAD, SERVICE_KPA } from './duty.ts'
import { transduce } from './transducer.ts'
import { BENCH_LEAK_MM2, BENCH_VALVE, choked, manufacture, type Pressure, respond, type ValveDesign } from './valve.ts'

export interface BrakeSettings {
  readonly design: ValveDesign
  /** A whole number. */
  readonly rateHz: number
  /** `load` is the pressure of the car's air springs. */
  readonly channels: readonly (Pressure | 'load')[]
  /** The recorder rounds pressures to this step. 0 keeps them as they are. */
  readonly stepKpa: number
  /** A demand in percent is that of full service, before the car's load scales it. */
  readonly demandUnit: 'kPa' | '%'
  /** Each car's load lies between this share of full load and all of it. */
  readonly lightestLoad: number
  /** What the weather adds to the offset of every valve, at a time after the start of the run. */
  readonly weatherKpa: (elapsedMicros: number) => number
  /** Sensor noise, as a multiple of the bench's. */
  readonly noise: number
  /** Deviation of the valve's offset from one application to the next, and the correlation of neighbours. */
  readonly frictionKpa: number
  readonly frictionCorrelation: number
  readonly mix: DutyMix
  /** One application falls in each such span. At least a minute. */
  readonly spacingMicros: number
  /** The recorder keeps at least this much before each command and after each release. */
  readonly leadSeconds: number
  readonly tailSeconds: number
  /** How long a leak takes to reach its size. */
  readonly leakGrowthMicros: number
}

export const SERVICE_SETTINGS: BrakeSettings = {
  design: BENCH_VALVE,
  rateHz: 100,
  channels: ['demand', 'cv1', 'cv2', 'bc', 'reservoir'],
  stepKpa: 0,
  demandUnit: 'kPa',
  lightestLoad: LIGHTEST_LOAD,
  weatherKpa: () => 0,
  noise: 1,
  frictionKpa: 0.3,
  frictionCorrelation: 0,
  mix: { stepped: 0.05, emergency: 0.01, 'wheel-slide': 0.02 },
  spacingMicros: 2 * MINUTE_MICROS,
  leadSeconds: 2,
  tailSeconds: 5,
  leakGrowthMicros: 0,
}

/** What a train's control system logs, in the duty of a metro. */
export const TRAIN_LOG = {
  rateHz: 2,
  channels: ['demand', 'bc'],
  stepKpa: 5,
  lightestLoad: 0.75,
  mix: { stepped: 0.15, emergency: 0.01, 'wheel-slide': 0.02, 'light-slide': 0.02, blended: 0.35, 'closed-loop': 0.3 },
  tailSeconds: 10,
} as const satisfies Partial<BrakeSettings>

/** Commands do not wait for a slow recorder, so the valve is followed at this rate or more. */
const LEAST_SIMULATED_HZ = 100
const LADEN_SPRING_KPA = 500
const ZERO_ERROR_KPA = 0.3
const USUAL_SIZES: Readonly<Record<string, number>> = {
  'internal-leak': BENCH_LEAK_MM2.internal,
  'external-leak': BENCH_LEAK_MM2.external,
  'low-pressure': 10,
  'slow-release': 2,
  dragging: 30,
  sensor: -1,
}

export function brakePlant(changes: Partial<BrakeSettings> = {}): Plant {
  const settings = { ...SERVICE_SETTINGS, ...changes }
  return {
    topology: 'brake',
    faultSizes: {
      'internal-leak': `orifice from reservoir to cylinder in mm², usually ${BENCH_LEAK_MM2.internal}`,
      'external-leak': `orifice from cylinder to air in mm², usually ${BENCH_LEAK_MM2.external}`,
      'low-pressure': `shortfall of the cylinder in kPa, usually ${USUAL_SIZES['low-pressure']}`,
      'slow-release': `how many times as long a release takes, usually ${USUAL_SIZES['slow-release']}`,
      dragging: `pressure that stays in the released cylinder in kPa, usually ${USUAL_SIZES.dragging}`,
      sensor: `drift of the zero of bc, or of the named channel, in kPa an hour, usually ${USUAL_SIZES.sensor}`,
    },
    components: ['bc', 'cv1'],
    partsOf,
    simulate: (run) => ({ frames: framesOf(run, settings), truth: () => truthOf(run) }),
    demo: {
      cars: 2,
      durationMicros: 3.5 * HOUR_MICROS,
      faults: [
        {
          part: 'car1/valve2',
          condition: 'external-leak',
          component: null,
          onsetMicros: 2.75 * HOUR_MICROS,
          size: null,
        },
        { part: 'car2/valve1', condition: 'internal-leak', component: null, onsetMicros: 3 * HOUR_MICROS, size: null },
      ],
    },
  }
}

export const plant: Plant = brakePlant()

function partsOf(cars: number): string[] {
  return Array.from({ length: 2 * cars }, (_, index) => `car${(index >> 1) + 1}/valve${(index % 2) + 1}`)
}

function* framesOf(run: TrainRun, settings: BrakeSettings): Generator<Frame> {
  const duty = run.random.fork('duty')
  const recorders = partsOf(run.cars).map((part) => recorderOf(part, run, settings))
  for (let slotMicros = 0; ; slotMicros += settings.spacingMicros) {
    const application = drawApplication(settings.mix, duty)
    const loads = Array.from({ length: run.cars }, () => duty.uniform(settings.lightestLoad, 1))
    const commandSeconds = settings.leadSeconds + duty.next()
    const seconds = Math.ceil(commandSeconds + application.holdSeconds + settings.tailSeconds)
    const spareSeconds = Math.max(0, settings.spacingMicros / SECOND_MICROS - seconds)
    const elapsedMicros = slotMicros + duty.integer(spareSeconds / 2) * SECOND_MICROS
    const recordedSeconds = Math.min(seconds, Math.floor((run.durationMicros - elapsedMicros) / SECOND_MICROS))
    if (recordedSeconds <= 0) return
    const recordings = recorders.map((record, index) =>
      record({ application, load: loads[index >> 1], elapsedMicros, commandSeconds, seconds }),
    )
    for (let second = 0; second < recordedSeconds; second++) {
      for (const whole of recordings) yield sliceFrame(whole, second * settings.rateHz, (second + 1) * settings.rateHz)
    }
  }
}

interface Recording {
  readonly application: Application
  readonly load: number
  /** The recording's start, after that of the run. */
  readonly elapsedMicros: number
  readonly commandSeconds: number
  readonly seconds: number
}

/** One valve with its sensors. Returns a function that records an application as a single frame. */
function recorderOf(part: string, run: TrainRun, settings: BrakeSettings): (recording: Recording) => Frame {
  const random: Random = run.random.fork(part)
  const valve = manufacture(settings.design, random)
  // Each sensor has its own stream, so leaving a channel out does not change the others.
  const sensors = settings.channels.map((name) => {
    const noise = random.fork(name)
    return { name, noise, zeroKpa: ZERO_ERROR_KPA * noise.normal() }
  })
  const faults = run.faults.filter((fault) => fault.part === part)
  const { rateHz, stepKpa, frictionCorrelation, leakGrowthMicros } = settings
  const simulatedHz = Math.max(rateHz, LEAST_SIMULATED_HZ)
  let friction = random.normal()

  return ({ application, load, elapsedMicros, commandSeconds, seconds }) => {
    const total = (condition: string, share: (fault: InjectedFault, ageMicros: number) => number): number =>
      faults
        .filter((fault) => fault.condition === condition && fault.onsetMicros <= elapsedMicros)
        .reduce((sum, fault) => sum + sizeOf(fault) * share(fault, elapsedMicros - fault.onsetMicros), 0)
    const leakMm2 = (condition: string): number =>
      total(condition, (_, ageMicros) => (leakGrowthMicros > 0 ? clamp(ageMicros / leakGrowthMicros, 0, 1) : 1))
    const driftKpa = (name: string): number =>
      total('sensor', (fault, ageMicros) => (componentOf(fault) === name ? ageMicros / HOUR_MICROS : 0))

    friction = frictionCorrelation * friction + Math.sqrt(1 - frictionCorrelation ** 2) * random.normal()
    const condition = {
      reservoirKpa: application.reservoirKpa,
      frictionKpa:
        settings.frictionKpa * friction + settings.weatherKpa(elapsedMicros) - total('low-pressure', () => 1),
      trappedKpa: total('dragging', () => 1),
      internalLeakMm2: leakMm2('internal-leak'),
      externalLeakMm2: leakMm2('external-leak'),
    }
    const worn = choked(valve, total('slow-release', () => 1) || 1)
    const commands = commandsOf(application, load, commandSeconds)
    const pressures = respond(worn, condition, commands, seconds * simulatedHz, simulatedHz)
    const channels = sensors.map(({ name, noise, zeroKpa }): Channel => {
      const samples = new Float32Array(seconds * rateHz)
      for (let index = 0; index < samples.length; index++) {
        samples[index] =
          name === 'load' ? load * LADEN_SPRING_KPA : pressures[name][Math.floor((index * simulatedHz) / rateHz)]
      }
      // The demand is the controller's own number, and has no sensor.
      if (name !== 'demand') transduce(samples, zeroKpa + driftKpa(name), settings.noise, rateHz, noise)
      else if (settings.demandUnit === '%')
        return { name, unit: '%', samples: samples.map((kpa) => Math.round((100 * kpa) / load / SERVICE_KPA.full)) }
      return {
        name,
        unit: 'kPa',
        samples: stepKpa > 0 ? samples.map((kpa) => stepKpa * Math.round(kpa / stepKpa)) : samples,
      }
    })
    const start = run.startMicros + elapsedMicros
    return { train: run.train, part, start, durationMicros: seconds * SECOND_MICROS, channels }
  }
}

function sizeOf(fault: InjectedFault): number {
  return fault.size ?? USUAL_SIZES[fault.condition]
}

function componentOf(fault: InjectedFault): string | null {
  return fault.condition === 'sensor' ? (fault.component ?? 'bc') : null
}

function truthOf({ train, cars, startMicros, durationMicros, faults }: TrainRun): Label[] {
  return partsOf(cars).flatMap((part) => {
    const own = faults.filter((fault) => fault.part === part && fault.onsetMicros < durationMicros)
    const soundMicros = Math.min(durationMicros, ...own.map((fault) => fault.onsetMicros))
    const whole = { train, part, group: train, fromMicros: startMicros, toMicros: startMicros + durationMicros }
    const labels = own.map((fault): Label => ({
      ...whole,
      fromMicros: startMicros + fault.onsetMicros,
      condition: fault.condition,
      component: componentOf(fault),
      status: fault.condition === 'sensor' ? 'unknown' : 'faulty',
    }))
    const sound: Label = {
      ...whole,
      toMicros: startMicros + soundMicros,
      condition: null,
      component: null,
      status: 'healthy',
    }
    return soundMicros > 0 ? [sound, ...labels] : labels
  })
}
