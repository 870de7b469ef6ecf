// What must be known of a part before its frames can be cut: its span, its channels' rates, and its labels.
import type { Label } from '../../schemas/label.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import type { ChannelName } from '../rows/channels.ts'
import type { Truth } from '../rows/row-labels.ts'
import { Span } from '../span.ts'
import { type Cadence, StepCounts } from './cadence.ts'
import type { OnRepeat, PartRows } from './part-rows.ts'

/** For a channel with a single reading. */
const LONE_READING: Cadence = { periodMicros: SECOND_MICROS, shortMicros: SECOND_MICROS, longMicros: SECOND_MICROS }
const READ_BYTES = 8 * 1024 * 1024

export interface PlannedChannel extends ChannelName {
  /** Its place in the part's rows. */
  readonly index: number
  readonly periodMicros: number
  /** How long a reading stands in for the rows after it. Zero unless the channel is slower than the part. */
  readonly holdMicros: number
}

export interface PartPlan {
  readonly rows: PartRows
  readonly channels: readonly PlannedChannel[]
  /** Of the fastest channel. */
  readonly periodMicros: number
  readonly firstRowMicros: number
  readonly span: Span
  readonly labels: readonly Label[]
}

/** `truths` is indexed by the number that each row was stored with. */
export function planPart(
  rows: PartRows,
  truths: readonly (Truth | undefined)[],
  receivedMicros: number,
  onRepeat: OnRepeat,
): PartPlan {
  const steps = rows.channels.map(() => new StepCounts())
  const previousMicros = new Float64Array(steps.length).fill(NaN)
  const span = new Span(receivedMicros)
  const changes: { timeMicros: number; truth: number }[] = []
  let lastRowMicros = NaN
  for (const { stored, count, channels } of rows.rows(READ_BYTES, onRepeat)) {
    const { timeMicros, truth } = stored
    for (let index = 0; index < count; index++) {
      const channel = channels[index]
      if (timeMicros > previousMicros[channel]) steps[channel].add(timeMicros - previousMicros[channel])
      previousMicros[channel] = timeMicros
    }
    span.include(timeMicros, timeMicros)
    if (truth !== changes.at(-1)?.truth && timeMicros !== lastRowMicros) changes.push({ timeMicros, truth })
    lastRowMicros = timeMicros
  }

  const cadences = steps.map((each) => each.cadence())
  const fastest = Math.min(...cadences.map((cadence) => cadence?.periodMicros ?? Infinity))
  const periodMicros = Number.isFinite(fastest) ? fastest : LONE_READING.periodMicros
  const all = rows.channels.map((channel, index) => {
    const cadence = cadences[index] ?? LONE_READING
    const isSlower = cadence.shortMicros > 1.5 * periodMicros && !Number.isNaN(previousMicros[index])
    return isSlower
      ? { ...channel, index, periodMicros: cadence.periodMicros, holdMicros: cadence.longMicros }
      : { ...channel, index, periodMicros, holdMicros: 0 }
  })
  // A column that is empty throughout is a sensor that this part does not have.
  const fitted = all.filter((channel) => rows.written[channel.index])
  const labels = changes.flatMap(({ timeMicros: fromMicros, truth }, index) => {
    const toMicros = changes[index + 1]?.timeMicros ?? lastRowMicros + Math.ceil(periodMicros)
    return truths[truth] ? { train: rows.train, part: rows.part, fromMicros, toMicros, ...truths[truth] } : []
  })
  return {
    rows,
    channels: fitted.length > 0 ? fitted : all,
    periodMicros,
    firstRowMicros: changes[0].timeMicros,
    span,
    labels,
  }
}
