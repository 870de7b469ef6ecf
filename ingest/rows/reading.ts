// What a row is turned into, whether it comes from a file or a topic.
import type { ChannelColumn } from './channels.ts'
import type { Truth } from './row-labels.ts'

/**
 * Stands for a cell that says its reading is missing, or that cannot be read. An empty cell is NaN, and says nothing:
 * in a log of changes the value before it still holds. This is the least 32-bit float, so it can be stored as one.
 */
export const MARKED_MISSING = -3.4028234663852886e38

/** As a part's name, it stands for every part of the train. No part can have this name. */
export const EVERY_PART = ''

/** One part's values at one time. A row gives one or several. The reader reuses it for the next. */
export interface Reading {
  train: string
  part: string
  timeMicros: number
  channels: readonly ChannelColumn[]
  /** One for each channel. */
  readonly values: Float64Array
  /** By channel, where any cell holds a list of samples. */
  lists: (Float32Array | undefined)[] | undefined
  truth: Truth | undefined
}

/** As much as is known of whose readings were rejected. */
export interface RowOwner {
  readonly train: string
  readonly part: string
  readonly timeMicros: number | undefined
  /** Set where only one cell was rejected. */
  readonly channel?: string
}

export type Problem =
  | { readonly code: 'bad-row'; readonly reason: string; readonly owner: RowOwner | undefined }
  | { readonly code: 'bad-cell'; readonly reason: string; readonly owner: RowOwner; readonly cell: unknown }

export interface ReadingSink {
  take(reading: Reading): void
  /** A bad cell is told before its reading, which is taken without it. */
  reject(problem: Problem): void
}
