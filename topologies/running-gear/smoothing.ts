// Despikes and smooths the channels that go to T² and S².
import { clamp } from '../../algorithms/statistics.ts'
import { touches } from '../../operators/item.ts'
import { keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { entryOf, forget } from './by-name.ts'
import { type LaidOutChannel, type Layout, layoutOf, MISSING } from './channels.ts'
import type { Compared } from './own-baseline.ts'
import { type Pace, paceOf } from './pace.ts'

/** Each new value's share in the mean, which therefore spans about ten windows. */
export const SMOOTHING = 0.1
const SCATTER_SMOOTHING = 0.01
const WILD_DEVIATIONS = 5
const VALUES_TO_SETTLE = 5
/** A channel is left out when it has been quiet for this many of its usual intervals. */
const STALE_INTERVALS = 5

const filterSchema = avro.record('Filter', {
  older: avro.double,
  newer: avro.double,
  smoothed: avro.double,
  /** The mean square of values about the smoothed one. */
  scatter: avro.double,
  values: avro.double,
  windows: avro.double,
  quietWindows: avro.double,
})
const stateSchema = avro.record('Smoothing', { filters: avro.map('ChannelFilter', filterSchema) })
type Filter = avro.Infer<typeof filterSchema>

export interface Smoothed {
  readonly channel: LaidOutChannel
  /** The newest level, unfiltered. */
  readonly raw: number
  /** Missing while the filter settles, and for a channel that has gone quiet. */
  readonly smoothed: number
  /** Of `smoothed`, since the window before. */
  readonly change: number
}

export interface WithSmoothed {
  readonly compared: Compared
  readonly smoothed: readonly Smoothed[]
}

/** A temperature comes here too where nothing says what it ought to be. */
export function monitoredChannels(
  { others, pointChannels, speed, ambient }: Layout,
  pace: Pace,
): readonly LaidOutChannel[] {
  if (pace === 'fleet' && (speed || ambient)) return others
  return [...others, ...pointChannels.filter(({ quantity }) => quantity === 'temperature')]
}

export function smoothOthers(): Step<Compared, WithSmoothed> {
  return keyedStep<Compared, WithSmoothed, avro.Infer<typeof stateSchema>>({
    name: 'smoothing',
    scope: 'part',
    lanes: 'separate',
    state: { schema: stateSchema, version: 1, maxBytes: 256 * 1024, initial: () => ({ filters: new Map() }) },
    onData({ filters }, compared, context) {
      const { layout, lengthMicros, levels, motion } = compared.reading
      const smoothed = monitoredChannels(layoutOf(layout), paceOf(lengthMicros)).map((channel): Smoothed => {
        if (motion !== 'running') return { channel, raw: MISSING, smoothed: MISSING, change: 0 }
        const filter = entryOf(filters, channel.name, newFilter)
        const change = advance(filter, levels[channel.index])
        const isFresh = filter.quietWindows * filter.values <= STALE_INTERVALS * filter.windows
        const isUsable = isFresh && filter.newer !== MISSING && filter.values >= VALUES_TO_SETTLE
        return { channel, raw: filter.newer, smoothed: isUsable ? filter.smoothed : MISSING, change }
      })
      context.emit({ compared, smoothed })
    },
    onGap({ filters }) {
      for (const filter of filters.values()) filter.older = filter.newer = MISSING
    },
    onRenewal({ filters }, { component }) {
      forget(filters, (name) => touches(component, name))
    },
    onSensor({ filters }, { channel }) {
      if (channel !== null) filters.delete(channel)
    },
  })
}

function newFilter(): Filter {
  return { older: MISSING, newer: MISSING, smoothed: 0, scatter: 0, values: 0, windows: 0, quietWindows: 0 }
}

/** An exponential mean. A wild value gives way to the median of three: a spike is lost, and a real step is one window late. */
function advance(filter: Filter, level: number): number {
  if (level === MISSING) {
    filter.quietWindows++
    return 0
  }
  const { older, newer } = filter
  filter.older = newer
  filter.newer = level
  if (older === MISSING) return 0
  filter.windows += filter.quietWindows + 1
  filter.quietWindows = 0
  const isWild = (level - filter.smoothed) ** 2 > WILD_DEVIATIONS ** 2 * filter.scatter
  const despiked = isWild ? clamp(level, Math.min(older, newer), Math.max(older, newer)) : level
  const change = Math.max(SMOOTHING, 1 / ++filter.values) * (despiked - filter.smoothed)
  filter.smoothed += change
  filter.scatter +=
    Math.max(SCATTER_SMOOTHING, 1 / filter.values) * ((despiked - filter.smoothed) ** 2 - filter.scatter)
  return change
}
