import { thirdOrderBandPass } from '../../algorithms/signal/butterworth.ts'
import type { Chain } from '../../operators/chain.ts'
import { resample } from '../../operators/kit/resample.ts'
import { type Member, pairSiblings } from '../../operators/kit/siblings.ts'
import { batchStep } from '../../operators/step.ts'
import { cutWindows, type SignalWindow, windowSchema } from '../../operators/kit/window.ts'
import type { Frame } from '../../schemas/frame.ts'
import { align, type Alignment, bandLevelsDb, RATE_HZ, tonalityOf, WINDOW_SAMPLES } from './features.ts'
import { HUNTING_BAND_HZ, MOVING_ABOVE_KMH, SIBLING_WAIT_MICROS, STEADY_WITHIN_KMH } from './tuning.ts'

/** One bogie over one window. */
export interface Reading {
  readonly part: string
  readonly endMicros: number
  readonly signal: Float32Array
  readonly speedKmh: number
  readonly speedChangeKmh: number
  readonly levelsDb: Float32Array
  /** In m/s², of all frequencies and of the hunting band. */
  readonly rms: number
  readonly huntingRms: number
  /** Of the hunting band, from 0 to 1. */
  readonly tonality: number
}

export interface Observation {
  readonly own: Reading
  readonly sibling: Reading | null
  /** Null unless the two show the same track. `place` is this bogie's place in the alignment. */
  readonly aligned: (Alignment & { readonly place: number }) | null
}

export type Band = readonly [lowHz: number, highHz: number]

type Car = readonly Member<SignalWindow>[]

/** Returns the function that turns each car's windows of one time into its bogies' observations, in the same order. */
export function carObserver([lowHz, highHz]: Band): (cars: readonly Car[]) => Promise<Observation[][]> {
  const bandPass = thirdOrderBandPass(lowHz, highHz, RATE_HZ)
  const read = (
    { part, value: { endMicros, signal, companion } }: Member<SignalWindow>,
    levelsDb: Float32Array,
  ): Reading => {
    const { level, rms } = momentsOf(signal)
    bandPass(filtered, signal, level)
    return {
      part,
      endMicros,
      signal,
      speedKmh: Math.abs(companion.mean),
      speedChangeKmh: Math.abs(companion.change),
      levelsDb,
      rms,
      huntingRms: momentsOf(filtered).rms,
      tonality: tonalityOf(filtered, lowHz),
    }
  }
  return async (cars) => {
    const levelsDb = await bandLevelsDb(cars.flat().map(({ value }) => value.signal))
    const pairs = cars.filter((car) => car.length === 2)
    const alignments = await align(pairs.map(([first, second]) => [first.value.signal, second.value.signal]))
    let [windows, paired] = [0, 0]
    return cars.map((car) => {
      const readings = car.map((member) => read(member, levelsDb[windows++]))
      if (readings.length !== 2) return readings.map((own) => ({ own, sibling: null, aligned: null }))
      const found = alignments[paired++]
      return readings.map((own, place) => ({
        own,
        sibling: readings[1 - place],
        aligned: found
          ? { delaySeconds: found.delaySeconds, agreement: found.agreement, views: found.views, place }
          : null,
      }))
    })
  }
}

const filtered = new Float32Array(WINDOW_SAMPLES)

/** The mean, and the RMS about it. One pass over pairs takes a quarter of the time of `standardDeviation`. */
function momentsOf(window: Float32Array): { level: number; rms: number } {
  let total = 0
  let squares = 0
  for (let index = 0; index < WINDOW_SAMPLES; index += 2) {
    total += window[index] + window[index + 1]
    squares += window[index] * window[index] + window[index + 1] * window[index + 1]
  }
  const level = total / WINDOW_SAMPLES
  return { level, rms: Math.sqrt(Math.max(0, squares / WINDOW_SAMPLES - level * level)) }
}

/** Resamples, cuts windows, pairs a car's two bogies and measures them. Training takes its examples from these same steps. */
export function observe(frames: Chain<Frame>, huntingBand: Band = HUNTING_BAND_HZ): Chain<Observation> {
  const observeCars = carObserver(huntingBand)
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
        maxWaitMicros: SIBLING_WAIT_MICROS,
        // Ten minutes, for senders whose frames are that long.
        maxWaitingPerPart: 128,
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

/** The distance between the bogies that this speed and the measured delay imply. */
export function spacingM({ delaySeconds }: Alignment, speedKmh: number): number {
  return (Math.abs(delaySeconds) * speedKmh) / 3.6
}
