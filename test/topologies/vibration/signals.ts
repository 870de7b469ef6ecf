// One axle box as noise and decaying sines, made without the simulator and at a low rate, so that many captures are quick.
import { Random } from '../../../algorithms/random.ts'
import { type Frame, sliceFrame } from '../../../schemas/frame.ts'
import { MINUTE_MICROS } from '../../../schemas/time.ts'
import { PLACE, START_MICROS } from './captures.ts'

const [RATE_HZ, SECONDS] = [8000, 4]

export interface Signal {
  readonly kmh?: number
  /** The noise's RMS in m/s2. */
  readonly rms?: number
  readonly unit?: string
  /** Each strikes once in so many metres, with a peak of so many times the noise's RMS. */
  readonly impacts?: readonly (readonly [metres: number, peak: number])[]
}

export const metresOf = (order: number, wheelMm = 920): number => (Math.PI * wheelMm) / 1000 / order

export function signal(index: number, { kmh = 100, rms = 15, unit = 'm/s2', impacts = [] }: Signal = {}): Frame {
  const random = new Random(3).fork(index)
  const samples = Float32Array.from({ length: SECONDS * RATE_HZ }, () => rms * random.normal())
  for (const [metres, peak] of impacts) {
    const period = (RATE_HZ * metres) / (kmh / 3.6)
    for (let at = random.next() * period; at < samples.length; at += period) {
      const size = rms * peak * (1 + 0.15 * random.normal())
      for (let sample = Math.ceil(at); sample < Math.min(samples.length, at + 80); sample++)
        samples[sample] += size * Math.exp((at - sample) / 12) * Math.sin(1.7 * (sample - at))
    }
  }
  const channels = [
    { name: 'A1.acceleration', unit, samples },
    { name: 'speed', unit: 'km/h', samples: new Float32Array(10 * SECONDS).fill(kmh) },
  ]
  return { ...PLACE, start: START_MICROS + index * 10 * MINUTE_MICROS, durationMicros: SECONDS * 1e6, channels }
}

export const signals = (from: number, to: number, own: Signal = {}): Frame[] =>
  Array.from({ length: to - from }, (_, index) => signal(from + index, own))

export const inSeconds = (frames: Frame[]): Frame[] =>
  frames.flatMap((frame) =>
    Array.from({ length: SECONDS }, (_, second) => sliceFrame(frame, second * RATE_HZ, (second + 1) * RATE_HZ)),
  )
