import type { ChannelName } from '../rows/channels.ts'
import { type HeldValue, HeldValues, type HoldRule, valueAt } from './held-values.ts'
import type { PartRows, Rows } from './part-rows.ts'

/** A stored log of changes, as rows at a steady rate. Each has the place of the newest change in it. */
export class HeldRows implements Rows {
  timeMicros = NaN
  position = 0
  source = ''
  readonly count: number
  readonly channels: Int32Array
  readonly values: Float32Array
  readonly #changes: PartRows
  readonly #held: HeldValues
  readonly #byChannel: readonly HeldValue[]
  #hasChange: boolean

  constructor(changes: PartRows, channels: readonly ChannelName[], rule: HoldRule) {
    this.count = channels.length
    this.channels = Int32Array.from(channels.keys())
    this.values = new Float32Array(channels.length)
    this.#changes = changes
    this.#held = new HeldValues(rule)
    this.#byChannel = channels.map(({ name }) => this.#held.channel(name))
    this.#hasChange = changes.next()
  }

  next(): boolean {
    const [held, changes, byChannel] = [this.#held, this.#changes, this.#byChannel]
    let startMicros: number | undefined
    while (this.#hasChange && (startMicros = held.nextRowBefore(changes.timeMicros)) === undefined) {
      const { timeMicros, channels, values, marked } = changes
      for (let at = 0; at < changes.markedCount; at++) held.set(byChannel[marked[at]], NaN, timeMicros)
      for (let at = 0; at < changes.count; at++) held.set(byChannel[channels[at]], values[at], timeMicros)
      this.position = changes.position
      this.source = changes.source
      this.#hasChange = changes.next()
    }
    startMicros ??= held.newestRow()
    if (startMicros === undefined) return false
    this.timeMicros = startMicros
    for (let channel = 0; channel < this.count; channel++)
      this.values[channel] = valueAt(byChannel[channel], startMicros)
    return true
  }
}
