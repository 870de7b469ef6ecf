// What must be known of a part before its frames can be cut: its span, its channels' rates, and its labels.
import type { Label } from '../../schemas/label.ts'
import { formatInstant, SECOND_MICROS } from '../../schemas/time.ts'
import type { ChannelName } from '../rows/channels.ts'
import type { Truth } from '../rows/row-labels.ts'
import { Span } from '../span.ts'
import { quoted } from '../tables/table.ts'
import { type Cadence, ChannelSteps } from './cadence.ts'
import { PartChannels, PartRows, type StoredPart } from './part-rows.ts'
import type { Rejections, RowPlace } from './rejections.ts'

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

interface RowsTaken {
  readonly rows: number
  readonly oldestRow: RowPlace
  readonly newestRow: RowPlace
}

export interface PartPlan extends RowsTaken {
  readonly channels: readonly PlannedChannel[]
  /** The first column that was left out for being empty throughout. */
  readonly unfitted: string | undefined
  /** Of the fastest channel. */
  readonly periodMicros: number
  readonly firstRowMicros: number
  /** Of its first and last credible rows. */
  readonly firstMicros: number
  readonly lastMicros: number
  readonly labels: readonly Label[]
  readonly repeatedRows: number
}

export function planPart(stored: StoredPart, receivedMicros: number, rejections: Rejections): PartPlan {
  const { train, part } = stored
  const known = PartChannels.of(stored)
  let repeatedRows = 0
  const rows = new PartRows(stored, known, READ_BYTES, (row, conflicting) => {
    if (conflicting) rejectConflict(row, conflicting, stored, rejections)
    else repeatedRows++
  })
  const steps = new ChannelSteps(known.all.length)
  const span = new Span(receivedMicros)
  const changes: { timeMicros: number; truth: string }[] = []
  const { lastRowMicros, ...taken } = readThrough(rows, steps, span, changes)

  const cadences = steps.cadences()
  const fastest = Math.min(...cadences.map((cadence) => cadence?.periodMicros ?? Infinity))
  const periodMicros = Number.isFinite(fastest) ? fastest : LONE_READING.periodMicros
  const all = known.all.map(({ name, unit }, index): PlannedChannel => {
    const cadence = cadences[index] ?? LONE_READING
    return cadence.shortMicros > 1.5 * periodMicros && steps.wasRead(index)
      ? { name, unit, index, periodMicros: cadence.periodMicros, holdMicros: cadence.longMicros }
      : { name, unit, index, periodMicros, holdMicros: 0 }
  })
  // A column that is empty throughout is a sensor that this part does not have.
  const fitted = all.filter(({ index }) => known.written[index])
  const labels = changes.flatMap(({ timeMicros: fromMicros, truth }, index) => {
    const toMicros = changes[index + 1]?.timeMicros ?? lastRowMicros + Math.ceil(periodMicros)
    return truth === '' ? [] : { train, part, fromMicros, toMicros, ...(JSON.parse(truth) as Truth) }
  })
  return {
    channels: fitted.length > 0 ? fitted : all,
    unfitted: fitted.length > 0 ? all.find(({ index }) => !known.written[index])?.name : undefined,
    periodMicros,
    firstRowMicros: changes[0].timeMicros,
    ...span.ends(),
    ...taken,
    labels,
    repeatedRows,
  }
}

function readThrough(
  rows: PartRows,
  steps: ChannelSteps,
  span: Span,
  changes: { timeMicros: number; truth: string }[],
): RowsTaken & { lastRowMicros: number } {
  let lastRowMicros = NaN
  let count = 0
  let oldestRow: RowPlace | undefined
  const newestRow = { source: '', position: 0 }
  let lastTruth: string | undefined
  while (rows.next()) {
    const { timeMicros, truth } = rows
    steps.add(timeMicros, rows.channels, rows.count)
    span.include(timeMicros, timeMicros)
    if (truth !== lastTruth && timeMicros !== lastRowMicros) changes.push({ timeMicros, truth: (lastTruth = truth) })
    lastRowMicros = timeMicros
    count++
    newestRow.source = rows.source
    newestRow.position = rows.position
    oldestRow ??= { ...newestRow }
  }
  return { lastRowMicros, rows: count, oldestRow: oldestRow!, newestRow }
}

function rejectConflict(
  row: PartRows,
  channel: ChannelName,
  { train, part }: StoredPart,
  rejections: Rejections,
): void {
  const time = formatInstant(row.timeMicros)
  const reason =
    `Another row gives ${quoted(channel.name)} of ${quoted(part)} a different value at ${time}. If the rows are of ` +
    'different parts, name the part; if times are too coarse, give "time.rateHz" in a mapping; if the clocks went ' +
    'back, export in UTC.'
  const values = Array.from(row.storedValues(), (value) => Number(value.toPrecision(7)))
  const owner = { train, part, timeMicros: row.timeMicros }
  rejections.add(row.position, row.source, 'conflicting-row', reason, [time, ...values].join(), owner)
}
