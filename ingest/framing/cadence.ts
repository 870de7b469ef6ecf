// How often a channel is read, from the steps between its readings.

export interface Cadence {
  /** The usual step, leaving gaps out. */
  readonly periodMicros: number
  /** The lower quartile. It stays at the true rate when many readings are missing. */
  readonly shortMicros: number
  /** The longest step that is only jitter. */
  readonly longMicros: number
  /** Steps that are longer than that. */
  readonly holeCount: number
}

/** A histogram in bins of about 2%, so it is small however many steps it takes. */
class StepCounts {
  readonly #bins = new Map<number, { count: number; totalMicros: number; longestMicros: number }>()
  #stepMicros = NaN
  #repeats = 0

  add(stepMicros: number, repeats: number): void {
    if (stepMicros !== this.#stepMicros) {
      this.#settle()
      this.#stepMicros = stepMicros
    }
    this.#repeats += repeats
  }

  #settle(): void {
    if (this.#repeats === 0) return
    const key = Math.round(Math.log(this.#stepMicros) * 50)
    let bin = this.#bins.get(key)
    if (!bin) this.#bins.set(key, (bin = { count: 0, totalMicros: 0, longestMicros: 0 }))
    bin.count += this.#repeats
    bin.totalMicros += this.#repeats * this.#stepMicros
    bin.longestMicros = Math.max(bin.longestMicros, this.#stepMicros)
    this.#repeats = 0
  }

  /** Undefined without a step. */
  cadence(): Cadence | undefined {
    this.#settle()
    const bins = [...this.#bins.values()].toSorted((a, b) => a.longestMicros - b.longestMicros)
    if (bins.length === 0) return undefined
    const total = bins.reduce((count, bin) => count + bin.count, 0)
    const stepAt = (fraction: number): number => {
      let seen = 0
      return bins.find((bin) => (seen += bin.count) >= fraction * total)!.longestMicros
    }
    const longestUsualMicros = 1.5 * stepAt(0.5)
    const usual = bins.filter((bin) => bin.longestMicros <= longestUsualMicros)
    return {
      periodMicros:
        usual.reduce((sum, bin) => sum + bin.totalMicros, 0) / usual.reduce((sum, bin) => sum + bin.count, 0),
      shortMicros: stepAt(0.25),
      longMicros: usual.at(-1)!.longestMicros,
      holeCount: total - usual.reduce((sum, bin) => sum + bin.count, 0),
    }
  }
}

/** The steps of each of a part's channels. */
export class ChannelSteps {
  readonly #steps: StepCounts[]
  readonly #previousMicros: Float64Array
  /** Most tables have every channel in every row, at one step. Such a stretch is counted once for all channels. */
  #fullRowMicros = NaN
  #stepMicros = NaN
  #repeats = 0

  constructor(width: number) {
    this.#steps = Array.from({ length: width }, () => new StepCounts())
    this.#previousMicros = new Float64Array(width).fill(NaN)
  }

  /** Takes a row in which the first `count` of `channels` were read. */
  add(timeMicros: number, channels: Int32Array, count: number): void {
    const previousMicros = this.#previousMicros
    const isFull = count === previousMicros.length
    const stepMicros = timeMicros - this.#fullRowMicros
    if (isFull && stepMicros === this.#stepMicros) this.#repeats++
    else {
      if (this.#repeats > 0) this.#settle()
      for (let index = 0; index < count; index++) {
        const channel = channels[index]
        if (timeMicros > previousMicros[channel]) this.#steps[channel].add(timeMicros - previousMicros[channel], 1)
        previousMicros[channel] = timeMicros
      }
      this.#stepMicros = stepMicros
    }
    this.#fullRowMicros = isFull ? timeMicros : NaN
  }

  wasRead(channel: number): boolean {
    return !Number.isNaN(this.#previousMicros[channel])
  }

  cadences(): (Cadence | undefined)[] {
    if (this.#repeats > 0) this.#settle()
    return this.#steps.map((steps) => steps.cadence())
  }

  #settle(): void {
    for (const steps of this.#steps) steps.add(this.#stepMicros, this.#repeats)
    this.#previousMicros.fill(this.#fullRowMicros)
    this.#repeats = 0
  }
}
