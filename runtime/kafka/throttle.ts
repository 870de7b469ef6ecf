import { pause } from '../../kafka/waiting.ts'

/** Holds all the pipelines that share it to one rate of records. */
export class Throttle {
  /** A tenth of a second's worth, so that commits and signals never wait long. */
  readonly burstRecords: number
  readonly #recordMs: number
  #paidUntilMs = -Infinity

  constructor(recordsPerSecond: number) {
    this.burstRecords = Math.ceil(recordsPerSecond / 10)
    this.#recordMs = 1000 / recordsPerSecond
  }

  /** Waits for what is left of these records' time. Time spent idle earns no more than they cost. */
  async after(records: number, signal: AbortSignal): Promise<void> {
    const [nowMs, costMs] = [performance.now(), records * this.#recordMs]
    this.#paidUntilMs = Math.max(this.#paidUntilMs + costMs, nowMs)
    if (this.#paidUntilMs > nowMs) await pause(this.#paidUntilMs - nowMs, signal)
  }
}
