import type { Part } from '../operators/item.ts'
import type { Slot } from './state-slot.ts'

/**
 * A part that remembers the last of its states that was opened on the way down the chain. That one knows which came
 * next the time before, which spares each step a search by name through memory that has left the processor's cache.
 */
export class PartTrail implements Part {
  readonly train: string
  readonly name: string
  #last: Slot | undefined

  constructor(train: string, name: string) {
    this.train = train
    this.name = name
  }

  /** Only a guess: it may be another step's, or have been dropped. */
  get likelyNext(): Slot | undefined {
    return this.#last?.next
  }

  pass(slot: Slot): void {
    if (this.#last && this.#last.next !== slot) this.#last.next = slot
    this.#last = slot
  }
}
