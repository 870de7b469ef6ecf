// What must be known of a part before its frames can be cut: its span, its channels' rates, and its labels.
import type { Label } from '../../schemas/label.ts'
import { formatInstant, SECOND_MICROS } from '../../schemas/time.ts'
import type { Mapping } from '../mapping/schema.ts'
import type { ChannelName } from '../rows/channels.ts'
import type { Truth } from '../rows/row-labels.ts'
import { MARKED_MISSING } from '../rows/reading.ts'
import { periodMicrosOf } from '../rows/times.ts'
import { Span } from '../span.ts'
import { quoted } from '../tables/table.ts'
import { type Cadence, ChannelSteps } from './cadence.ts'
import { type ReadingWalk, studyChangeLog } from './change-log.ts'
import { ClockResetWatch } from './clock-reset.ts'
import { type HoldRule, rowNumberAt, rowStartMicros, statedHoldRule } from './held-values.ts'
import { OverlapWatch } from './overlap.ts'
import { PartChannels, PartRows, type StoredPart } from './part-rows.ts'
import type { Rejections, RowPlace } from './rejections.ts'

/** For a channel with a single reading. */
const LONE_READING: Cadence = {
  periodMicros: SECOND_MICROS,
  shortMicros: SECOND_MICROS,
  longMicros: SECOND_MICROS,
  holeCount: 0,
}
/** Where no channel has this many holes, the rows need not be studied as a log of changes. */
const LEAST_HOLES = 3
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
  /** By channel. */
  readonly readings: Float64Array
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
  /** Set where the rows are a log of changes. */
  readonly holdRule: HoldRule | undefined
}

export function planPart(
  stored: StoredPart,
  mapping: Mapping,
  receivedMicros: number,
  rejections: Rejections,
): PartPlan {
  const { train, part } = stored
  const known = PartChannels.of(stored)
  let repeatedRows = 0
  const overlaps = new OverlapWatch(stored)
  const resets = new ClockResetWatch(receivedMicros)
  const rows = new PartRows(stored, known, READ_BYTES, (row, conflicting) => {
    if (conflicting) {
      overlaps.add(row, known.all.indexOf(conflicting))
      rejectConflict(row, conflicting, stored, rejections)
    } else repeatedRows++
  })
  const steps = new ChannelSteps(known.all.length)
  const span = new Span(receivedMicros)
  const changes: { timeMicros: number; truth: string }[] = []
  const { lastRowMicros, ...taken } = readThrough(rows, steps, overlaps, resets, span, changes)

  const cadences = steps.cadences()
  const fastest = Math.min(...cadences.map((cadence) => cadence?.periodMicros ?? Infinity))
  const isSparse = taken.readings.some(
    (count, index) => count > 0 && count < taken.rows && (cadences[index]?.holeCount ?? 0) >= LEAST_HOLES,
  )
  const holdRule = holdRuleOf(stored, known, mapping, isSparse)
  const periodMicros = holdRule?.periodMicros ?? (Number.isFinite(fastest) ? fastest : LONE_READING.periodMicros)
  const onGrid = (micros: number): number =>
    holdRule ? rowStartMicros(rowNumberAt(micros, periodMicros), periodMicros) : micros
  const { firstMicros, lastMicros } = span.ends()
  const all = known.all.map(({ name, unit }, index): PlannedChannel => {
    const cadence = cadences[index] ?? LONE_READING
    return !holdRule && cadence.shortMicros > 1.5 * periodMicros && steps.wasRead(index)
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
    firstRowMicros: onGrid(changes[0].timeMicros),
    firstMicros: onGrid(firstMicros),
    lastMicros: onGrid(lastMicros),
    ...taken,
    labels,
    repeatedRows,
    holdRule,
  }
}

/** The mapping's rule, or else the one that the rows show. */
function holdRuleOf(
  stored: StoredPart,
  known: PartChannels,
  mapping: Mapping,
  isSparse: boolean,
): HoldRule | undefined {
  const periodMicros = periodMicrosOf(mapping.time ?? {})
  if (mapping.onChange && periodMicros !== undefined) return statedHoldRule(mapping, periodMicros)
  if (!(mapping.onChange ?? isSparse)) return undefined
  const walk: ReadingWalk = (take) => {
    for (const rows = new PartRows(stored, known, READ_BYTES); rows.next();) {
      const { timeMicros, channels, values, marked } = rows
      for (let at = 0; at < rows.markedCount; at++) take(known.all[marked[at]].name, NaN, timeMicros)
      for (let at = 0; at < rows.count; at++) take(known.all[channels[at]].name, values[at], timeMicros)
    }
  }
  const { isEvident, ...found } = studyChangeLog(walk, periodMicros)
  return statedHoldRule(mapping, found.periodMicros) ?? (isEvident ? found : undefined)
}

function readThrough(
  rows: PartRows,
  steps: ChannelSteps,
  overlaps: OverlapWatch,
  resets: ClockResetWatch,
  span: Span,
  changes: { timeMicros: number; truth: string }[],
): RowsTaken & { lastRowMicros: number } {
  let lastRowMicros = NaN
  let count = 0
  let fullRows = 0
  const readings = new Float64Array(rows.channels.length)
  let oldestRow: RowPlace | undefined
  const newestRow = { source: '', position: 0 }
  let lastTruth: string | undefined
  while (rows.next()) {
    const { timeMicros, truth } = rows
    steps.add(timeMicros, rows.channels, rows.count)
    if (rows.count > 0) overlaps.add(rows, rows.channels[0])
    resets.add(rows)
    if (rows.count === readings.length) fullRows++
    else for (let at = 0; at < rows.count; at++) readings[rows.channels[at]]++
    span.include(timeMicros, timeMicros)
    if (truth !== lastTruth && timeMicros !== lastRowMicros) changes.push({ timeMicros, truth: (lastTruth = truth) })
    lastRowMicros = timeMicros
    count++
    newestRow.source = rows.source
    newestRow.position = rows.position
    oldestRow ??= { ...newestRow }
  }
  return {
    lastRowMicros,
    rows: count,
    readings: readings.map((own) => own + fullRows),
    oldestRow: oldestRow!,
    newestRow,
  }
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
  const values = Array.from(row.storedValues(), (value) =>
    value === MARKED_MISSING ? NaN : Number(value.toPrecision(7)),
  )
  const owner = { train, part, timeMicros: row.timeMicros }
  rejections.add(row.position, row.source, 'conflicting-row', reason, [time, ...values].join(), owner)
}
