import { butterworthBandPass, filterInPlace } from '../../algorithms/signal/butterworth.ts'
import { mean, standardDeviation } from '../../algorithms/statistics.ts'
import type { Chain } from '../../operators/chain.ts'
import { resample } from '../../operators/resample.ts'
import { type Member, pairSiblings } from '../../operators/siblings.ts'
import { mapStep } from '../../operators/step.ts'
import { cutWindows, type SignalWindow, windowSchema } from '../../operators/window.ts'
import type { Frame } from '../../schemas/frame.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import { align, type Alignment, bandLevelsDb, RATE_HZ, tonalityOf, WINDOW_SAMPLES } from './features.ts'

/** One bogie over one window. */
export interface Reading {
  readonly part: string
  readonly endMicros: number
  readonly signal: Float32Array
  readonly speedKmh: number
  readonly speedChangeKmh: number
  readonly levelsDb: Float32Array
  /** In m/s². */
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
export const HUNTING_BAND: Band = [3, 10]

/** Returns the function that turns a car's windows of one time into each bogie's observation, in the same order. */
export function carObserver([lowHz, highHz]: Band): (group: readonly Member<SignalWindow>[]) => Observation[] {
  const bandPass = butterworthBandPass(3, lowHz, highHz, RATE_HZ)
  const filtered = new Float64Array(WINDOW_SAMPLES)
  const read = ({ part, value: { endMicros, signal, companion } }: Member<SignalWindow>): Reading => {
    const level = mean(signal)
    for (let index = 0; index < WINDOW_SAMPLES; index++) filtered[index] = signal[index] - level
    filterInPlace(bandPass, filtered)
    const speed = { speedKmh: Math.abs(companion.mean), speedChangeKmh: Math.abs(companion.change) }
    return {
      part,
      endMicros,
      signal,
      ...speed,
      levelsDb: bandLevelsDb(signal),
      huntingRms: standardDeviation(filtered),
      tonality: tonalityOf(filtered, lowHz),
    }
  }
  return (group) => {
    const readings = group.map(read)
    if (readings.length !== 2) return readings.map((own) => ({ own, sibling: null, aligned: null }))
    const alignment = align(readings[0].signal, readings[1].signal)
    return readings.map((own, place) => ({
      own,
      sibling: readings[1 - place],
      aligned: alignment ? { ...alignment, place } : null,
    }))
  }
}

/** From admitted frames to observations. Training takes its examples from these same steps. */
export function observe(frames: Chain<Frame>, huntingBand: Band = HUNTING_BAND): Chain<Observation> {
  const observeCar = carObserver(huntingBand)
  // Both bogies are given the same array, so the car's work is done once.
  const done = new WeakMap<object, Observation[]>()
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
        maxWaitMicros: 15 * SECOND_MICROS,
        // Ten minutes, for senders whose frames are that long.
        maxWaitingPerPart: 128,
        maxStateBytes: 2 << 20,
      }),
    )
    .pipe(
      mapStep('measure', ({ group }, context) => {
        if (!done.has(group)) done.set(group, observeCar(group))
        context.emit(done.get(group)!.find(({ own }) => own.part === context.part.name)!)
      }),
    )
}

export const MOVING_ABOVE_KMH = 20
const STEADY_WITHIN_KMH = 4

export function isSteady({ speedKmh, speedChangeKmh }: Reading): boolean {
  return speedKmh > MOVING_ABOVE_KMH && speedChangeKmh <= STEADY_WITHIN_KMH
}

/** The distance between the bogies that this speed and the measured delay imply. */
export function spacingM({ delaySeconds }: Alignment, speedKmh: number): number {
  return (Math.abs(delaySeconds) * speedKmh) / 3.6
}
