import type { Lag } from './pipeline.ts'

/** A routine checkpoint waits for this many times its size in input, so that state adds little to a broker's load. */
const INPUT_PER_CHECKPOINT_BYTE = 5
/** In a backlog, it also waits for this many times its own duration in work. A large fleet's takes seconds. */
const WORK_PER_CHECKPOINT_MS = 20
/** But no longer than this many checkpoint intervals, since a restore has to process that input again. */
const MOST_INTERVALS = 12

/** When one partition's state is next worth storing, going by what the last checkpoint cost. */
export class CheckpointSchedule {
  /** Since when the state has been ahead of its checkpoint. */
  #aheadSinceMs: number | undefined
  #bytesUntilDue = 0
  #workMsUntilDue = 0

  makeDue(): void {
    this.#aheadSinceMs = -Infinity
  }

  noteWork(inputBytes: number, elapsedMs: number): void {
    this.#aheadSinceMs ??= performance.now()
    this.#bytesUntilDue -= inputBytes
    this.#workMsUntilDue -= elapsedMs
  }

  noteCheckpoint(bytes: number, elapsedMs: number): void {
    this.#aheadSinceMs = undefined
    this.#bytesUntilDue = INPUT_PER_CHECKPOINT_BYTE * bytes
    this.#workMsUntilDue = WORK_PER_CHECKPOINT_MS * elapsedMs
  }

  isDue(intervalMs: number, lag: Lag): boolean {
    const isWorthItsCost = this.#bytesUntilDue <= 0 && (this.#workMsUntilDue <= 0 || lag === 'keeping-up')
    return performance.now() - (this.#aheadSinceMs ?? Infinity) >= intervalMs * (isWorthItsCost ? 1 : MOST_INTERVALS)
  }
}
