// `while` and `unless`: other channels that say when a limit applies.
import { type Frame, samplesOf } from '../../schemas/frame.ts'
import { MINUTE_MICROS } from '../../schemas/time.ts'
import { sampleAt } from './plan.ts'
import type { Gate, Limit } from './settings.ts'
import type { Watch } from './watch.ts'

/** An `unless` channel that is logged slowly stands for this long between its readings. */
const EXCUSE_MICROS = 10 * MINUTE_MICROS
const NO_READING = Float32Array.of(Number.NaN)

/** A gate's channel must be believed. So `while` fails, and `unless` soon excuses nothing, where it is absent or has failed. */
export class Gates {
  readonly #limit: Limit
  readonly #needed: Float32Array[]
  readonly #excusing: Float32Array[]

  constructor(limit: Limit, frame: Frame) {
    const samplesFor = ({ channel }: Gate): Float32Array => samplesOf(frame, channel) ?? NO_READING
    this.#limit = limit
    this.#needed = limit.while.map(samplesFor)
    this.#excusing = limit.unless.map(samplesFor)
  }

  /** Whether every `while` holds at sample `index` of `count`. */
  isNeeded(index: number, count: number): boolean {
    const needed = this.#needed
    for (let at = 0; at < needed.length; at++)
      if (!holds(this.#limit.while[at], sampleAt(needed[at], index, count))) return false
    return true
  }

  /** The first sample from `index` on at which the first `while` may hold. */
  closedUntil(index: number, count: number): number {
    const [[gate], [samples]] = [this.#limit.while, this.#needed]
    if (!gate) return index
    let own = Math.floor((index * samples.length) / count)
    while (own < samples.length && !holds(gate, samples[own])) own++
    return Math.ceil((own * count) / samples.length)
  }

  /** Whether any `unless` holds. The watch remembers the last reading of each. */
  isExcused({ excusedMicros }: Watch, timeMicros: number, index: number, count: number): boolean {
    let isExcused = false
    for (let at = 0; at < this.#excusing.length; at++) {
      const sample = sampleAt(this.#excusing[at], index, count)
      if (Number.isNaN(sample)) excusedMicros[at] ??= 0
      else excusedMicros[at] = holds(this.#limit.unless[at], sample) ? timeMicros : 0
      isExcused ||= timeMicros < excusedMicros[at] + EXCUSE_MICROS
    }
    return isExcused
  }

  /** Whether `isExcused` at this sample needs none of the frame's earlier ones. */
  areReadAt(index: number, count: number): boolean {
    return this.#excusing.every((samples) => samples === NO_READING || !Number.isNaN(sampleAt(samples, index, count)))
  }
}

function holds({ above, below }: Gate, sample: number): boolean {
  return sample > above && sample < below
}
