const MAX_NOTES = 20

/** What was assumed or passed over, each once. */
export class Notes {
  readonly #texts = new Set<string>()

  readonly #onNew: ((text: string) => void) | undefined

  constructor(onNew?: (text: string) => void) {
    this.#onNew = onNew
  }

  readonly add = (given: string): void => {
    const text = this.#texts.size < MAX_NOTES || this.#texts.has(given) ? given : 'And more.'
    if (!this.#texts.has(text)) this.#onNew?.(text)
    this.#texts.add(text)
  }

  list(): string[] {
    return [...this.#texts]
  }
}
