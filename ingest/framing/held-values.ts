// Turns one part's log of changes into rows at a steady rate. Files and the bridge both use it.
import { InputError } from '../../schemas/errors.ts'
import { HOUR_MICROS, parseDurationMicros } from '../../schemas/time.ts'
import type { Mapping } from '../mapping/schema.ts'

const DEFAULT_SILENCE_MICROS = 2 * HOUR_MICROS
/** Limits the rows that one change can give rise to. */
export const MAX_PERIODS_IN_SILENCE = 100_000
/** A change that is stamped this share of a period early still belongs to the row that follows. */
const EARLY_SHARE = 1 / 8

export interface HoldRule {
  readonly periodMicros: number
  /** A value that is older than this is missing. */
  readonly holdMicros: number
  /** For channels with a hold of their own, by name. */
  readonly channelHoldsMicros: ReadonlyMap<string, number>
  /** After this long with no value of the part, there are no rows and nothing is held. */
  readonly silenceMicros: number
}

/** Undefined unless the mapping has `onChange`. */
export function statedHoldRule({ onChange, channels = {} }: Mapping, periodMicros: number): HoldRule | undefined {
  if (!onChange) return undefined
  const holdMicros = parseDurationMicros(onChange.hold)
  const longestMicros = MAX_PERIODS_IN_SILENCE * periodMicros
  const silenceMicros = onChange.silence
    ? parseDurationMicros(onChange.silence)
    : Math.min(holdMicros, DEFAULT_SILENCE_MICROS, longestMicros)
  if (silenceMicros > longestMicros) {
    const problem = `"onChange.silence" is over the limit of ${MAX_PERIODS_IN_SILENCE} periods`
    throw new InputError('bad-mapping', `${problem}. Shorten it, or give a longer "time.period".`)
  }
  const own = Object.entries(channels).flatMap(([name, { hold }]) =>
    hold ? [[name, parseDurationMicros(hold)] as const] : [],
  )
  return { periodMicros, holdMicros, channelHoldsMicros: new Map(own), silenceMicros }
}

/** Rows are numbered from 1970, so that they fall at the same times wherever reading begins. */
export function rowNumberAt(timeMicros: number, periodMicros: number): number {
  return Math.floor(timeMicros / periodMicros + EARLY_SHARE)
}

export function rowStartMicros(row: number, periodMicros: number): number {
  return Math.round(row * periodMicros)
}

export interface HeldValue {
  readonly name: string
  /** NaN where the log has said that the reading is missing. */
  value: number
  timeMicros: number
  readonly holdMicros: number
}

/** For each change in time order: call `nextRowBefore` until it gives nothing, then `set`. */
export class HeldValues {
  readonly #rule: HoldRule
  readonly #channels = new Map<string, HeldValue>()
  #nextRow = -Infinity
  #newestMicros = -Infinity
  /** Whether a value has been set since the last row. */
  #hasChanged = false

  constructor(rule: HoldRule) {
    this.#rule = rule
  }

  channel(name: string): HeldValue {
    let held = this.#channels.get(name)
    if (!held) {
      const holdMicros = this.#rule.channelHoldsMicros.get(name) ?? this.#rule.holdMicros
      this.#channels.set(name, (held = { name, value: NaN, timeMicros: -Infinity, holdMicros }))
    }
    return held
  }

  /** The start of the next row that is complete, given that the next change comes at this time. */
  nextRowBefore(timeMicros: number): number | undefined {
    const { periodMicros, silenceMicros } = this.#rule
    const row = rowNumberAt(timeMicros, periodMicros)
    if (row <= this.#nextRow) return undefined
    const isAfterSilence = timeMicros - this.#newestMicros > Math.max(silenceMicros, 2 * periodMicros)
    if (this.#hasChanged || !isAfterSilence) return this.#takeRow()
    for (const held of this.#channels.values()) held.value = NaN
    this.#nextRow = row
    return undefined
  }

  /** The start of the row that holds the newest change, unless it has been given. Later changes go into the next. */
  newestRow(): number | undefined {
    const isDue = this.#hasChanged && this.#nextRow <= rowNumberAt(this.#newestMicros, this.#rule.periodMicros)
    return isDue ? this.#takeRow() : undefined
  }

  set(held: HeldValue, value: number, timeMicros: number): void {
    held.value = value
    held.timeMicros = timeMicros
    this.#newestMicros = Math.max(this.#newestMicros, timeMicros)
    this.#hasChanged = true
  }

  /** As `set`, for a change whose row has already been given. */
  restore(held: HeldValue, value: number, timeMicros: number): void {
    this.set(held, value, timeMicros)
    this.#nextRow = rowNumberAt(this.#newestMicros, this.#rule.periodMicros) + 1
    this.#hasChanged = false
  }

  #takeRow(): number {
    this.#hasChanged = false
    return rowStartMicros(this.#nextRow++, this.#rule.periodMicros)
  }
}

export function valueAt({ value, timeMicros, holdMicros }: HeldValue, rowMicros: number): number {
  return rowMicros - timeMicros <= holdMicros ? value : NaN
}
