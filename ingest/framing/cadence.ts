// How often a channel is read, from the steps between its readings.

export interface Cadence {
  /** The usual step, leaving gaps out. */
  readonly periodMicros: number
  /** The lower quartile. It stays at the true rate when many readings are missing. */
  readonly shortMicros: number
  /** The longest step that is only jitter. */
  readonly longMicros: number
}

/** A histogram in bins of about 2%, so it is small however many steps it takes. */
export class StepCounts {
  readonly #bins = new Map<number, { count: number; totalMicros: number; longestMicros: number }>()
  #stepMicros = 0
  #repeats = 0

  add(stepMicros: number): void {
    if (stepMicros !== this.#stepMicros) {
      this.#settle()
      this.#stepMicros = stepMicros
    }
    this.#repeats++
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
    }
  }
}
