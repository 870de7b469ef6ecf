import type { Slot } from './state-slot.ts'

/** State that is opened less often than this is compressed in between. */
const IDLE_AFTER_SECONDS = 30

/** Compression saves memory and costs time. In a large backlog, that delay would make still more state look idle. */
export type Priority = 'memory' | 'speed'

/** Compresses one store's rarely used state. It goes by the wall clock, which never affects results. */
export class IdleCompression {
  readonly #slots: () => Iterable<Slot>
  /** Until `beginBatch` is first called, nothing is compressed. */
  #nowSeconds: number | undefined
  #rarelyOpened: Slot[] = []
  #lastScanSeconds = 0

  constructor(slots: () => Iterable<Slot>) {
    this.#slots = slots
  }

  /** Call it before a batch, and `endBatch` after, in a long-running task. */
  beginBatch(nowSeconds: number): void {
    this.#nowSeconds = nowSeconds
  }

  noteOpened(slot: Slot): void {
    if (this.#nowSeconds === undefined) return
    if (this.#nowSeconds - slot.openedSeconds > IDLE_AFTER_SECONDS) this.#rarelyOpened.push(slot)
    slot.openedSeconds = this.#nowSeconds
  }

  /** Compresses right after use, so that a whole fleet's state is never decoded at once and is cheap to collect. */
  endBatch(priority: Priority): void {
    const rarelyOpened = this.#rarelyOpened
    this.#rarelyOpened = []
    if (priority === 'speed') return
    for (const slot of rarelyOpened) slot.compress()
    const nowSeconds = this.#nowSeconds!
    if (nowSeconds - this.#lastScanSeconds < IDLE_AFTER_SECONDS) return
    this.#lastScanSeconds = nowSeconds
    for (const slot of this.#slots()) if (nowSeconds - slot.openedSeconds > IDLE_AFTER_SECONDS) slot.compress()
  }
}
