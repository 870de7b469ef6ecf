// Frames at a steady rate, from records that are sent only when a value changes.
import { LRUCache } from 'lru-cache'
import { HeldValues, type HoldRule, rowNumberAt, rowStartMicros, valueAt } from '../../ingest/framing/held-values.ts'
import { FILE_LIMITS } from '../../ingest/limits.ts'
import { quoted } from '../../ingest/tables/table.ts'
import { type Frame, sampleCountOf } from '../../schemas/frame.ts'
import { EARLIEST_MICROS, formatInstant, MAX_AHEAD_MICROS } from '../../schemas/time.ts'
import type { FittedChannels } from './fitted-channels.ts'
import type { Outcome } from './joiner.ts'

interface HeldPart {
  readonly train: string
  readonly part: string
  readonly values: HeldValues
}

export class Holder {
  readonly #rule: HoldRule
  readonly #fitted: FittedChannels
  readonly #parts = new LRUCache<string, HeldPart>({ max: FILE_LIMITS.parts })
  readonly #changed = new Set<HeldPart>()

  constructor(rule: HoldRule, fitted: FittedChannels) {
    this.#rule = rule
    this.#fitted = fitted
  }

  /** Takes changes in time order, and adds to `frames` those that are complete. */
  add(change: Frame, nowMicros: number, frames: Frame[], onOutcome: (outcome: Outcome) => void): void {
    const { train, part, start } = change
    // A wrong clock would make every later change look late.
    if (start < EARLIEST_MICROS || start > nowMicros + MAX_AHEAD_MICROS) {
      return onOutcome({
        code: 'bad-clock',
        reason: `The time ${formatInstant(start)} is before 2000 or in the future. Check the sender's clock.`,
      })
    }
    if (sampleCountOf(change) > 1) {
      return onOutcome({ code: 'bad-row', reason: 'A list of samples cannot be held. Bridge it without "onChange".' })
    }
    const own = this.#partOf(change)
    const { values } = own
    for (let row = values.nextRowBefore(start); row !== undefined; row = values.nextRowBefore(start))
      this.#emit(own, row, frames)
    for (const { name, samples } of change.channels) {
      if (!this.#fitted.unitsOf(train, part).has(name)) continue
      const held = values.channel(name)
      if (start === held.timeMicros && Object.is(samples[0], held.value)) onOutcome('repeat')
      else if (start <= held.timeMicros) {
        const reason = `${quoted(name)} of ${quoted(part)} already has a value from ${formatInstant(held.timeMicros)}. Send changes in order, or raise --wait.`
        onOutcome({ code: start < held.timeMicros ? 'too-late' : 'conflicting-row', reason })
      } else {
        values.set(held, samples[0], start)
        this.#changed.add(own)
        onOutcome('new')
      }
    }
  }

  /** Adds the frames that hold the newest changes, so that those do not wait for the next. */
  flush(frames: Frame[]): void {
    for (const own of this.#changed) {
      const row = own.values.newestRow()
      if (row !== undefined) this.#emit(own, row, frames)
    }
    this.#changed.clear()
  }

  /** Takes each channel's newest change from before a restart. The frames up to those have been sent. */
  restore(changes: readonly Frame[]): void {
    for (const change of changes) {
      const { values } = this.#partOf(change)
      for (const { name, samples } of change.channels) values.restore(values.channel(name), samples[0], change.start)
    }
  }

  #partOf({ train, part }: Frame): HeldPart {
    const key = `${train}\n${part}`
    let own = this.#parts.get(key)
    if (!own) this.#parts.set(key, (own = { train, part, values: new HeldValues(this.#rule) }))
    return own
  }

  #emit({ train, part, values }: HeldPart, start: number, frames: Frame[]): void {
    const { periodMicros } = this.#rule
    const durationMicros = rowStartMicros(rowNumberAt(start, periodMicros) + 1, periodMicros) - start
    const channels = Array.from(this.#fitted.unitsOf(train, part), ([name, unit]) => {
      return { name, unit, samples: Float32Array.of(valueAt(values.channel(name), start)) }
    })
    if (channels.length > 0) frames.push({ train, part, start, durationMicros, channels })
  }
}
