// Labels hunting from the wheelsets' own motion, which the detectors' sensors do not measure.
import { SECOND_MICROS } from '../../schemas/time.ts'

/** Ten full swings from flange to flange. Rough track alone throws a stable wheelset across only now and then. */
const HUNTING = { crossings: 20, withinSeconds: 5 }

/** From the start of the run. */
interface Spell {
  readonly fromMicros: number
  toMicros: number
}

/** Finds the spells in which either wheelset of one bogie beats between its flanges. */
export class HuntingWatch {
  readonly spells: Spell[] = []
  /** Both wheelsets' totals at the last few whole seconds, oldest first. */
  readonly #totals: (readonly [number, number])[] = [[0, 0]]
  #seconds = 0

  afterSecond(crossings: Int32Array, bogie: number): void {
    const now = [crossings[2 * bogie], crossings[2 * bogie + 1]] as const
    const [before] = this.#totals
    const fromMicros = (++this.#seconds - this.#totals.length) * SECOND_MICROS
    if (this.#totals.push(now) > HUNTING.withinSeconds) this.#totals.shift()
    if (Math.max(now[0] - before[0], now[1] - before[1]) < HUNTING.crossings) return
    const toMicros = this.#seconds * SECOND_MICROS
    const last = this.spells.at(-1)
    if (last && last.toMicros >= fromMicros) last.toMicros = toMicros
    else this.spells.push({ fromMicros, toMicros })
  }
}
