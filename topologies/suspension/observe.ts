// Brings together the windows that a train's bogies have of one time, and measures the delay within each car.
import { DelayFinder } from '../../algorithms/signal/delay.ts'
import type { Chain } from '../../operators/chain.ts'
import { carOf } from '../../operators/item.ts'
import { pairSiblings, type WithSiblings } from '../../operators/kit/siblings.ts'
import { batchStep } from '../../operators/step.ts'
import type { Frame } from '../../schemas/frame.ts'
import { OUTLINE_RATE_HZ, OUTLINE_SAMPLES, type OutlinedReading, outlinedSchema, readWindows } from './read-windows.ts'
import type { SuspensionOptions } from './options.ts'
import type { Reading } from './reading.ts'
import type { Speeds } from './running.ts'
import { WINDOW_MICROS, WINDOW_SECONDS } from './spectra.ts'
import { DELAY_BANDS, DELAY_EVERY_WINDOWS, SIBLING_WAIT_MICROS, SPEED_SENSOR } from './tuning.ts'

export interface Pair {
  readonly own: Reading
  readonly sibling: Reading | null
}

/** Between a car's two bogies. It is measured, so neither their names nor the direction of travel need be known. */
export interface Delay {
  /** Positive if the bogie whose name sorts first leads. */
  readonly delaySeconds: number
  /** Their correlation at that delay, in standard deviations of that of unrelated signals. */
  readonly deviations: number
}

export interface Observation extends Pair {
  readonly delay: Delay | null
  /** This bogie's signal and its sibling's, on one grid. */
  readonly outlines?: readonly [Float32Array, Float32Array]
  /** By car, the bogies that have this window. */
  readonly cars: ReadonlyMap<string, readonly Reading[]>
}

/** The distance between the bogies that this speed and the measured delay imply. */
export function spacingM({ delaySeconds }: Pick<Delay, 'delaySeconds'>, speedKmh: number): number {
  return (Math.abs(delaySeconds) * speedKmh) / 3.6
}

export const WAITING = {
  maxWaitMicros: SIBLING_WAIT_MICROS,
  // Ten minutes, for senders whose frames are that long.
  maxWaitingPerPart: 128,
}

type Car = readonly OutlinedReading[]

class DelayMeter {
  readonly finder: DelayFinder
  readonly #chance: number

  constructor([lowHz, highHz]: readonly [number, number]) {
    const band = [lowHz / OUTLINE_RATE_HZ, highHz / OUTLINE_RATE_HZ] as const
    this.finder = new DelayFinder({ length: OUTLINE_SAMPLES, band, leastSamples: 8, mostSamples: 220 })
    // Each frequency adds a cosine of random phase. The taper leaves about three quarters of them independent.
    this.#chance = 1 / Math.sqrt(2 * 0.75 * (highHz - lowHz) * WINDOW_SECONDS)
  }

  async measure(cars: readonly Car[], delays: Map<Car, Delay>): Promise<void> {
    if (cars.length === 0) return
    const found = await this.finder.find(cars.map(([first, second]) => [first.outline, second.outline]))
    for (const [index, { samples, agreement }] of found.entries())
      delays.set(cars[index], {
        delaySeconds: samples / OUTLINE_RATE_HZ,
        deviations: Math.abs(agreement) / this.#chance,
      })
  }
}

const slowMeter = new DelayMeter(DELAY_BANDS.slowHz)
const fastMeter = new DelayMeter(DELAY_BANDS.fastHz)

/** Fails where the ONNX runtime does not load, so that a topology fails when it is built and not at its first window. */
export async function loadDelayMeters(): Promise<void> {
  for (const { finder } of [slowMeter, fastMeter]) await finder.load()
}

/** The speed check needs every delay while the two speeds differ. */
function isDue([first, second]: Car): boolean {
  const isTurn = (first.endMicros / WINDOW_MICROS) % DELAY_EVERY_WINDOWS === 1
  return isTurn || Math.abs(first.speedKmh - second.speedKmh) > SPEED_SENSOR.tolerance.kmh
}

async function observeAll(windows: readonly WithSiblings<OutlinedReading>[]): Promise<Observation[]> {
  // A train's bogies are given the same array, so its work is done once.
  const trains = new Map<unknown, Map<string, Car>>()
  const [slow, fast]: Car[][] = [[], []]
  for (const { group } of windows) {
    if (trains.has(group)) continue
    const cars = Map.groupBy(
      group.map(({ value }) => value),
      ({ part }) => carOf(part),
    )
    trains.set(group, cars)
    for (const car of cars.values()) {
      if (car.length !== 2) continue
      if (Math.max(car[0].speedKmh, car[1].speedKmh) < DELAY_BANDS.fastFromKmh) slow.push(car)
      else if (isDue(car)) fast.push(car)
    }
  }
  const delays = new Map<Car, Delay>()
  await slowMeter.measure(slow, delays)
  await fastMeter.measure(fast, delays)
  return windows.map(({ own, group }) => {
    const cars = trains.get(group)!
    const car = cars.get(carOf(own.part))!
    const sibling = car.length === 2 ? car[Number(car[0] === own)] : null
    const outlines = sibling?.densities && own.densities ? ([own.outline, sibling.outline] as const) : undefined
    return { own, sibling, delay: delays.get(car) ?? null, outlines, cars }
  })
}

export function observe(frames: Chain<Frame>, options: SuspensionOptions, signalSpeeds?: Speeds): Chain<Observation> {
  return frames
    .pipe(readWindows(options, signalSpeeds))
    .pipe(
      pairSiblings<OutlinedReading>({
        name: 'join',
        scope: 'train',
        schema: outlinedSchema,
        version: 1,
        endMicrosOf: (reading) => reading.endMicros,
        ...WAITING,
        maxStateBytes: 32 << 20,
      }),
    )
    .pipe(batchStep('delay', observeAll))
}
