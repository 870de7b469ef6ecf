const TWO_TO_MINUS_32 = 2 ** -32

/** Seeded pseudo-random numbers (xoshiro128**). The same seed gives the same stream on every machine. */
export class Random {
  readonly #seed: string
  readonly #words = new Int32Array(4)
  #spareNormal = Number.NaN

  constructor(seed: number | string) {
    this.#seed = String(seed)
    for (let word = 0; word < 4; word++) this.#words[word] = hash32(`${word}:${this.#seed}`)
  }

  /** An independent stream that depends on the seed and the name alone, not on what has been drawn so far. */
  fork(name: number | string): Random {
    return new Random(`${this.#seed}/${name}`)
  }

  /** Uniform in [0, 1). */
  next(): number {
    const words = this.#words
    const result = Math.imul(rotateLeft(Math.imul(words[1], 5), 7), 9)
    const shifted = words[1] << 9
    words[2] ^= words[0]
    words[3] ^= words[1]
    words[1] ^= words[2]
    words[0] ^= words[3]
    words[2] ^= shifted
    words[3] = rotateLeft(words[3], 11)
    return (result >>> 0) * TWO_TO_MINUS_32
  }

  uniform(low: number, high: number): number {
    return low + (high - low) * this.next()
  }

  /** A whole number from 0 to `count - 1`. */
  integer(count: number): number {
    return Math.floor(this.next() * count)
  }

  /** Standard normal, by Marsaglia's polar method. */
  normal(): number {
    const spare = this.#spareNormal
    if (!Number.isNaN(spare)) {
      this.#spareNormal = Number.NaN
      return spare
    }
    for (;;) {
      const u = 2 * this.next() - 1
      const v = 2 * this.next() - 1
      const radiusSquared = u * u + v * v
      if (radiusSquared >= 1 || radiusSquared === 0) continue
      const scale = Math.sqrt((-2 * Math.log(radiusSquared)) / radiusSquared)
      this.#spareNormal = v * scale
      return u * scale
    }
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.integer(choices.length)]
  }

  /** Shuffles in place. */
  shuffle<T extends { length: number; [index: number]: unknown }>(items: T): T {
    for (let index = items.length - 1; index > 0; index--) {
      const other = this.integer(index + 1)
      const held = items[index]
      items[index] = items[other]
      items[other] = held
    }
    return items
  }
}

/** FNV-1a with MurmurHash3's finaliser, so that similar texts give unrelated numbers. Not for secrets. */
export function hash32(text: string): number {
  let hash = 0x811c9dc5
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193)
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b)
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35)
  return hash ^ (hash >>> 16)
}

function rotateLeft(word: number, bits: number): number {
  return (word << bits) | (word >>> (32 - bits))
}
