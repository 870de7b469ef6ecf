import type { Pace } from './pipeline.ts'

/** A routine checkpoint waits for this many times its size in input, so that state adds little to a broker's load. */
const INPUT_PER_CHECKPOINT_BYTE = 5
/** Far behind, it also waits for work of this many times its own time, which for a large fleet is seconds. */
const WORK_PER_CHECKPOINT_MS = 20
/** But no longer than this many checkpoint intervals, since a restore has to process that input again. */
const MOST_INTERVALS = 12

/** When one partition's state is next worth storing, going by what the last checkpoint cost. */
export class CheckpointSchedule {
  /** Since when the state has been ahead of its checkpoint. */
  #aheadSinceMs: number | undefined
  #unearnedBytes = 0
  #unearnedMs = 0

  makeDue(): void {
    this.#aheadSinceMs = -Infinity
  }

  noteWork(inputBytes: number, elapsedMs: number): void {
    this.#aheadSinceMs ??= performance.now()
    this.#unearnedBytes -= inputBytes
    this.#unearnedMs -= elapsedMs
  }

  noteCheckpoint(bytes: number, elapsedMs: number): void {
    this.#aheadSinceMs = undefined
    this.#unearnedBytes = INPUT_PER_CHECKPOINT_BYTE * bytes
    this.#unearnedMs = WORK_PER_CHECKPOINT_MS * elapsedMs
  }

  isDue(intervalMs: number, pace: Pace): boolean {
    const isEarned = this.#unearnedBytes <= 0 && (this.#unearnedMs <= 0 || pace === 'keeping-up')
    return performance.now() - (this.#aheadSinceMs ?? Infinity) >= intervalMs * (isEarned ? 1 : MOST_INTERVALS)
  }
}
