import { type Channel, FRAME_LIMITS } from '../../schemas/frame.ts'
import { FILE_LIMITS } from '../../ingest/limits.ts'

/**
 * The channels that each part has had. One that never reads is not fitted, and one that stops is sent as missing.
 * Forgetting them is harmless, since admission also counts a channel that has stopped coming as missing.
 */
export class FittedChannels {
  readonly #ranks: ReadonlyMap<string, number>
  /** Units by train, part and channel. */
  readonly #trains = new Map<string, Map<string, Map<string, string>>>()
  #partCount = 0

  /** Channels keep the order of `names`, and any others follow by name. */
  constructor(names: readonly string[]) {
    this.#ranks = new Map(names.map((name, index) => [name, index - names.length]))
  }

  partsOf(train: string): string[] {
    return [...(this.#trains.get(train)?.keys() ?? [])]
  }

  unitsOf(train: string, part: string): ReadonlyMap<string, string> {
    return this.#trains.get(train)?.get(part) ?? new Map()
  }

  add(train: string, part: string, { name, unit }: Pick<Channel, 'name' | 'unit'>): void {
    const known = this.#trains.get(train)?.get(part)
    if (known?.get(name) === unit) return
    if (!known && ++this.#partCount > FILE_LIMITS.parts) {
      this.#trains.clear()
      this.#partCount = 1
    }
    const rankOf = (each: string): number => this.#ranks.get(each) ?? 0
    const kept = known && known.size < FRAME_LIMITS.channels ? [...known] : []
    const all = [...kept, [name, unit] as const].sort(
      ([a], [b]) => rankOf(a) - rankOf(b) || (a < b ? -1 : Number(a > b)),
    )
    this.#trains.set(train, (this.#trains.get(train) ?? new Map<string, Map<string, string>>()).set(part, new Map(all)))
  }
}
