import type { Slot } from './state-slot.ts'

/** State that is opened less often than this rests in between. */
const REST_AFTER_SECONDS = 30

/** Resting saves memory and costs time, which slows a large backlog until still more of its state seems rarely used. */
export type Scarce = 'memory' | 'time'

/** Puts one store's rarely used state to rest. It goes by the wall clock, which decides nothing else. */
export class Resting {
  readonly #slots: () => Iterable<Slot>
  /** Until `beginBatch` is first called, nothing is put to rest. */
  #nowSeconds: number | undefined
  #rarelyOpened: Slot[] = []
  #idleSweptSeconds = 0

  constructor(slots: () => Iterable<Slot>) {
    this.#slots = slots
  }

  /** Call it before a batch, and `endBatch` after, in a task that lives long. */
  beginBatch(nowSeconds: number): void {
    this.#nowSeconds = nowSeconds
  }

  noteOpened(slot: Slot): void {
    if (this.#nowSeconds === undefined) return
    if (this.#nowSeconds - slot.openedSeconds > REST_AFTER_SECONDS) this.#rarelyOpened.push(slot)
    slot.openedSeconds = this.#nowSeconds
  }

  /** State rests at once, so that a whole fleet's is never awake together and its objects die young. */
  endBatch(scarce: Scarce): void {
    const rarelyOpened = this.#rarelyOpened
    this.#rarelyOpened = []
    if (scarce === 'time') return
    for (const slot of rarelyOpened) slot.rest()
    const nowSeconds = this.#nowSeconds!
    if (nowSeconds - this.#idleSweptSeconds < REST_AFTER_SECONDS) return
    this.#idleSweptSeconds = nowSeconds
    for (const slot of this.#slots()) if (nowSeconds - slot.openedSeconds > REST_AFTER_SECONDS) slot.rest()
  }
}
