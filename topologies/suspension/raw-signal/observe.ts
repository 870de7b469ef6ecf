// The steps before the raw-signal networks, which need a car's two signals on one grid at 250 Hz.
import { standardDeviation } from '../../../algorithms/statistics.ts'
import type { Chain } from '../../../operators/chain.ts'
import { resample } from '../../../operators/kit/resample.ts'
import { type Member, pairSiblings } from '../../../operators/kit/siblings.ts'
import { cutWindows, type SignalWindow, windowSchema } from '../../../operators/kit/window.ts'
import { batchStep } from '../../../operators/step.ts'
import type { Frame } from '../../../schemas/frame.ts'
import { type Observation, WAITING } from '../observe.ts'
import { DEFAULT_OPTIONS, type SuspensionOptions } from '../options.ts'
import { type Reading, vibrationMeter } from '../reading.ts'
import { MOVING_ABOVE_KMH } from '../tuning.ts'
import { align, type Alignment, bandLevelsDb, RATE_HZ, WINDOW_SAMPLES } from './features.ts'
import { CHANCE_AGREEMENT, STEADY_WITHIN_KMH } from './tuning.ts'

export interface RawReading extends Reading {
  readonly signal: Float32Array
  /** In the bands by which a network knows its training data. */
  readonly levelsDb: Float32Array
  readonly rms: number
}

export interface RawObservation extends Observation {
  readonly own: RawReading
  readonly sibling: RawReading | null
  /** Null unless the two show the same track. `place` is this bogie's place in the alignment. */
  readonly aligned: (Alignment & { readonly place: number }) | null
}

const NO_CARS = new Map<string, Reading[]>()

type Car = readonly Member<SignalWindow>[]

export type Sampled = Reading & { readonly signal: Float32Array }

/** Turns each car's windows of one time into its bogies' observations, in the same order. */
export async function observeSignals(cars: readonly (readonly Sampled[])[]): Promise<RawObservation[][]> {
  const levelsDb = await bandLevelsDb(cars.flat().map(({ signal }) => signal))
  const pairs = cars.filter((car) => car.length === 2)
  const alignments = await align(pairs.map(([first, second]) => [first.signal, second.signal]))
  let [windows, paired] = [0, 0]
  return cars.map((car) => {
    const readings = car.map((own) => ({ ...own, levelsDb: levelsDb[windows++], rms: standardDeviation(own.signal) }))
    if (readings.length !== 2)
      return readings.map((own) => ({ own, sibling: null, aligned: null, delay: null, cars: NO_CARS }))
    const found = alignments[paired++]
    return readings.map((own, place) => ({
      own,
      sibling: readings[1 - place],
      delay: found ? { delaySeconds: found.delaySeconds, deviations: found.agreement / CHANCE_AGREEMENT } : null,
      cars: NO_CARS,
      aligned: found
        ? { delaySeconds: found.delaySeconds, agreement: found.agreement, views: found.views, place }
        : null,
    }))
  })
}

/** As `observeSignals`, for windows that have not been measured. */
export function carObserver(options: SuspensionOptions): (cars: readonly Car[]) => Promise<RawObservation[][]> {
  const measure = vibrationMeter(options)
  const read = ({ part, value: { endMicros, signal, companion } }: Member<SignalWindow>): Sampled => ({
    part,
    endMicros,
    signal,
    speedKmh: Math.abs(companion.mean),
    speedChangeKmh: Math.abs(companion.change),
    ...measure(signal, 0),
  })
  return (cars) => observeSignals(cars.map((car) => car.map(read)))
}

/** Resamples, cuts windows, pairs a car's two bogies and measures them. Training takes its examples from these same steps. */
export function observeRaw(frames: Chain<Frame>, options = DEFAULT_OPTIONS): Chain<RawObservation> {
  const observeCars = carObserver(options)
  return frames
    .pipe(resample({ name: 'resample', rateHz: RATE_HZ, signal: 'lateral', companion: 'speed' }))
    .pipe(cutWindows({ name: 'window', rateHz: RATE_HZ, samples: WINDOW_SAMPLES }))
    .pipe(
      pairSiblings<SignalWindow>({
        name: 'pair',
        scope: 'car',
        fullGroup: 2,
        schema: windowSchema,
        version: 1,
        endMicrosOf: (window) => window.endMicros,
        ...WAITING,
        maxStateBytes: 2 << 20,
      }),
    )
    .pipe(
      batchStep('measure', async (windows) => {
        // A car's bogies come together and are given the same array, so its work is done once.
        const isNewCar = (index: number): boolean => index === 0 || windows[index].group !== windows[index - 1].group
        const observations = await observeCars(windows.filter((_, index) => isNewCar(index)).map(({ group }) => group))
        let car = -1
        return windows.map(({ own, group }, index) => {
          if (isNewCar(index)) car++
          return observations[car][group.findIndex(({ value }) => value === own)]
        })
      }),
    )
}

export function isSteady({ speedKmh, speedChangeKmh }: Reading): boolean {
  return speedKmh > MOVING_ABOVE_KMH && speedChangeKmh <= STEADY_WITHIN_KMH
}
