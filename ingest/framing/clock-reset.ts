// Finds a clock that fell back by years in the middle of a file, as one does without its battery or at a GPS rollover.
import { InputError } from '../../schemas/errors.ts'
import { DAY_MICROS, EARLIEST_MICROS, formatInstant } from '../../schemas/time.ts'
import type { Rows } from './part-rows.ts'

/** A shorter jump that overlaps nothing looks the same as exports that were joined out of order. */
const LEAST_JUMP_MICROS = 366 * DAY_MICROS

/** Takes a part's rows in time order. Those after the reset then come first, and would be taken for its baseline. */
export class ClockResetWatch {
  readonly #receivedMicros: number
  #source = ''
  #position = 0
  #timeMicros = NaN
  /** False in a file that has its newest rows first. */
  #isForward = true

  constructor(receivedMicros: number) {
    this.#receivedMicros = receivedMicros
  }

  add({ source, position, timeMicros }: Rows): void {
    // These rows are rejected for their clock.
    if (timeMicros < EARLIEST_MICROS || timeMicros > this.#receivedMicros) return
    const isBack = source === this.#source && position < this.#position
    if (isBack && this.#isForward && timeMicros - this.#timeMicros > LEAST_JUMP_MICROS) {
      throw new InputError(
        'clock-reset',
        `${source}: the time jumps back by over a year. Row ${position} is at ${formatInstant(timeMicros)}, and row ` +
          `${this.#position} at ${formatInstant(this.#timeMicros)}. If a clock was reset, correct or remove the rows ` +
          'that it stamped. If the times are right, sort the rows by time.',
      )
    }
    this.#isForward = !isBack
    this.#source = source
    this.#position = position
    this.#timeMicros = timeMicros
  }
}
