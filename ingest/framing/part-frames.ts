import type { Channel } from '../../schemas/frame.ts'
import type { Input, RejectedRows } from '../../schemas/input.ts'
import { takeSamples } from '../../schemas/sample-blocks.ts'
import { EARLIEST_MICROS, MAX_AHEAD_MICROS } from '../../schemas/time.ts'
import { type Extent, extentFrom, SLOW_MICROS } from './frame-extent.ts'
import type { PartPlan, PlannedChannel } from './part-plan.ts'
import type { StoredPart } from './part-rows.ts'
import { RowWindow } from './row-window.ts'
import type { SpareRows } from './spare-rows.ts'

/**
 * An input that is made, once, when its turn comes. Frames that waited for the other parts would outlive collections,
 * and the runtime would then put every frame in its slow, old generation.
 */
export interface Upcoming {
  readonly timeMicros: number
  readonly make: () => Input
}

export interface TablePart {
  readonly stored: StoredPart
  readonly plan: PartPlan
  readonly rejectedRows: RejectedRows | undefined
}

/** A part's frames, in time order. Each has the same channels, and its origin is its first row. */
export function* framesOf(
  { stored, plan, rejectedRows }: TablePart,
  receivedMicros: number,
  bufferBytes: number,
  spares: SpareRows | undefined,
): Generator<Upcoming> {
  const { train, part } = stored
  const window = new RowWindow(stored, plan, bufferBytes)
  const spareRows = spares?.of(plan.channels)
  let first = 0
  let rows = 0
  const make = (): Input => {
    const extent = extentFrom(window, first, plan.periodMicros)
    const isSlowRow = extent.rows === 1 && extent.durationMicros >= SLOW_MICROS
    const spare = isSlowRow ? spareRows?.take(window.values, first * window.width) : undefined
    const channels =
      spare ??
      plan.channels.map((channel): Channel => ({
        name: channel.name,
        unit: channel.unit,
        samples: samplesOf(window, first, extent, channel),
      }))
    rows = extent.rows
    const input: Input = {
      kind: 'frame',
      frame: { train, part, start: window.times[first], durationMicros: extent.durationMicros, channels },
      origin: { source: window.sources[first], position: window.positions[first], receivedMicros },
    }
    if (!rejectedRows) return input
    // A time that is not credible would date the fault. Admission rejects such a frame.
    const [fromMicros, toMicros] = [window.times[first], window.times[first + rows - 1]]
    const isCredible = fromMicros >= EARLIEST_MICROS && toMicros <= receivedMicros + MAX_AHEAD_MICROS
    const isMarked =
      isCredible &&
      toMicros >= (rejectedRows.cells?.fromMicros ?? 0) &&
      (rejectedRows.place === 'throughout' || toMicros === plan.lastMicros)
    return isMarked ? { ...input, rejectedRows } : input
  }
  const upcoming = { timeMicros: 0, make }
  for (; window.reach(first); first = window.advanceTo(first + rows)) {
    upcoming.timeMicros = window.times[first]
    yield upcoming
  }
}

function samplesOf({ values, width }: RowWindow, first: number, extent: Extent, channel: PlannedChannel): Float32Array {
  const { rows } = extent
  const at = first * width + channel.index
  let count = rows
  if (channel.holdMicros > 0 && rows > 1) {
    // A slower channel goes at its own rate, unless here it was read more often than that.
    let changes = 0
    for (let row = 1; row < rows; row++)
      if (Math.abs(values[at + row * width] - values[at + (row - 1) * width]) > 0) changes++
    const due = Math.max(1, Math.round(extent.durationMicros / channel.periodMicros))
    if (changes <= due) count = Math.min(rows, due)
  }
  const samples = takeSamples(count)
  if (count === rows) {
    for (let row = 0; row < rows; row++) samples[row] = values[at + row * width]
    return samples
  }
  for (let sample = 0; sample < count; sample++) {
    const last = Math.ceil(((sample + 1) * rows) / count) - 1
    let row = Math.ceil((sample * rows) / count)
    while (row < last && Number.isNaN(values[at + row * width])) row++
    samples[sample] = values[at + row * width]
  }
  return samples
}
