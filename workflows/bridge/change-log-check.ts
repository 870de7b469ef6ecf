// Stops a bridge whose topic is a log of changes and whose mapping does not say so. Its sensors would all look broken.
import { onChangeSetting, studyChangeLog } from '../../ingest/framing/change-log.ts'
import { InputError } from '../../schemas/errors.ts'
import type { Frame } from '../../schemas/frame.ts'
import { HOUR_MICROS } from '../../schemas/time.ts'

/** The check is made each time the readings since the start have doubled, between these counts. */
const READINGS = { first: 100, last: 100_000 }
const SUGGESTED_HOLD_MICROS = 26 * HOUR_MICROS

export class ChangeLogCheck {
  readonly #periodMicros: number
  #frames: Frame[] = []
  #readingCount = 0
  #nextCheck = READINGS.first

  constructor(periodMicros: number) {
    this.#periodMicros = periodMicros
  }

  /** Throws if most parts log on change. One faulty part must not stop a fleet's bridge. */
  add(frames: readonly Frame[]): void {
    if (this.#readingCount >= READINGS.last) return
    for (const frame of frames) {
      if (this.#readingCount >= READINGS.last || frame.channels.some(({ samples }) => samples.length > 1)) continue
      this.#frames.push(frame)
      this.#readingCount += frame.channels.length || 1
    }
    if (this.#readingCount < Math.min(this.#nextCheck, READINGS.last)) return
    this.#nextCheck = 2 * this.#readingCount
    const parts = Map.groupBy(
      this.#frames.sort((a, b) => a.start - b.start),
      ({ train, part }) => `${train}\n${part}`,
    )
    if (this.#readingCount >= READINGS.last) this.#frames = []
    const logs = [...parts.values()].map((own) =>
      studyChangeLog((take) => {
        for (const { start, channels } of own) for (const { name, samples } of channels) take(name, samples[0], start)
      }, this.#periodMicros),
    )
    const evident = logs.filter(({ isEvident }) => isEvident)
    if (2 * evident.length <= logs.length) return
    // What has been seen so far may not include a night at rest, so the hold is not taken from it.
    const silenceMicros = evident.reduce((most, log) => Math.max(most, log.silenceMicros), 0)
    throw new InputError(
      'needs-on-change',
      'The records seem to be sent only when a value changes, so their sensors would look missing. Add ' +
        `"${onChangeSetting({ holdMicros: SUGGESTED_HOLD_MICROS, silenceMicros })}" to the mapping, which holds each ` +
        'value until the next. If they are samples with holes, add "onChange: false".',
    )
  }
}
