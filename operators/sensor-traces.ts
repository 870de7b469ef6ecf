// Gives every sensor fault a plot of what the sensor read, whichever check failed it.
//
// Detectors run after admission and see no failed sensor's readings. So `tapReadings` sends a few readings past them as
// signals, and `traceSensors` keeps those and adds the plot to each report.
import * as avro from '../schemas/avro.ts'
import type { Plot } from '../schemas/evidence.ts'
import { FRAME_LIMITS, type Frame, sampleCountOf } from '../schemas/frame.ts'
import type { InputSpec } from './admission/input-spec.ts'
import { emitInOrder, rawOf } from './admission/sensors.ts'
import type { Readings, SensorReport } from './item.ts'
import { sampleAt } from './limits/plan.ts'
import { keyedStep, mapStep, type Step } from './step.ts'

/** Readings are taken this many times within the shortest time in which a sensor can fail. */
const POINTS_TO_FAIL = 4
/** A plot has this many points at each spacing, and each spacing is twice the one after it. */
const POINTS_PER_SPACING = 6
const SPACINGS = 5
/** A frame with more points is cut, which bounds the state. Others reach the detector whole. */
const POINTS_PER_SIGNAL = 128
/** A detector may report a little after the readings came. Thinning lags by this much, so frame lengths change no plot. */
const THINNING_LAG_POINTS = 4
const MAX_REFERENCES = 3
/** A stuck sensor's plot starts this many times its flat stretch earlier. In a longer one, that stretch is too short to see. */
const STUCK_LEAD = 5
/** State holds no NaN. */
const ABSENT = -(2 ** 127)

const traceSchema = avro.record('SensorTrace', {
  channels: avro.array(avro.record('TracedChannel', { name: avro.string, unit: avro.string })),
  /** Each point's place among all that the part has had. */
  serials: avro.array(avro.double),
  timesMicros: avro.array(avro.double),
  /** A row for each point, and a column for each channel. */
  values: avro.float32Array,
})
type Trace = avro.Infer<typeof traceSchema>

export function tapReadings({ channels, otherChannels }: InputSpec): Step<Frame, Frame> {
  const rules = [otherChannels, ...channels.map(({ sensor }) => sensor)]
  const everyMicros = Math.min(...rules.map((each) => each?.failAfterMicros ?? Infinity)) / POINTS_TO_FAIL
  return mapStep<Frame, Frame>('readings', (frame, context) => {
    const signals = context.lane === 'live' && everyMicros < Infinity ? readingsIn(rawOf(frame), everyMicros) : []
    emitInOrder(frame, signals, context, (readings) => context.send('readings', readings))
  })
}

/** The samples that are nearest to whole multiples of `everyMicros`. */
function readingsIn(frame: Frame, everyMicros: number): Readings[] {
  const count = sampleCountOf(frame)
  const periodMicros = frame.durationMicros / count
  // Just under a half, so that rounding never decides which of two samples is nearer.
  const originMicros = frame.start - 0.499 * periodMicros
  const signals: (Readings & { indices: number[] })[] = []
  for (let from = 0; ;) {
    const dueMicros = Math.ceil((originMicros + from * periodMicros) / everyMicros) * everyMicros
    const index = Math.max(from, Math.floor((dueMicros - originMicros) / periodMicros))
    if (!(index < count)) return signals
    const last = signals.at(-1)
    if (last && last.indices.length < POINTS_PER_SIGNAL) last.indices.push(index)
    else signals.push({ frame, timeMicros: frame.start + (last ? index * periodMicros : 0), indices: [index] })
    from = index + 1
  }
}

export function traceSensors<T>(): Step<T, T> {
  return keyedStep<T, T, Trace>({
    name: 'sensor-traces',
    scope: 'part',
    lanes: 'shared',
    state: {
      schema: traceSchema,
      version: 1,
      maxBytes: 256 * 1024,
      initial: () => ({ channels: [], serials: [], timesMicros: [], values: new Float32Array() }),
    },
    onData: (_, value, context) => context.emit(value),
    onReadings(trace, readings) {
      append(trace, readings)
      return 'taken'
    },
    onSensor(trace, report, context) {
      const plot = report.change === 'failed' && !report.plot && context.lane === 'live' && plotOf(trace, report)
      context.send('sensor', plot ? { ...report, plot } : report)
      return 'taken'
    },
    // The old sensor's readings are what a new one is compared with.
    onRenewal() {},
  })
}

/** Older points are shown more sparsely. One that is left out is never shown later. */
function isShown(serial: number, newestSerial: number): boolean {
  const level = 31 - Math.clz32(1 + Math.max(0, newestSerial - serial) / POINTS_PER_SPACING)
  return level < SPACINGS && serial % (1 << level) === 0
}

function append(trace: Trace, { frame, indices }: Readings): void {
  const { channels, serials, timesMicros, values } = trace
  const oldWidth = channels.length
  const columns = frame.channels.map(({ name, unit }, at) => {
    const known = channels[at]?.name === name ? at : channels.findIndex((each) => each.name === name)
    return known >= 0 || channels.length >= FRAME_LIMITS.channels ? known : channels.push({ name, unit }) - 1
  })
  const width = channels.length
  const next = (serials.at(-1) ?? -1) + 1
  const kept = [...serials.keys()].filter((row) => isShown(serials[row], next - 1 - THINNING_LAG_POINTS))
  const count = sampleCountOf(frame)
  trace.serials = [...kept.map((row) => serials[row]), ...indices.map((_, at) => next + at)]
  trace.timesMicros = [
    ...kept.map((row) => timesMicros[row]),
    ...indices.map((index) => Math.round(frame.start + (index * frame.durationMicros) / count)),
  ]
  const rows = new Float32Array(trace.serials.length * width).fill(ABSENT)
  for (let row = 0; row < kept.length; row++) {
    for (let at = 0; at < oldWidth; at++) rows[row * width + at] = values[kept[row] * oldWidth + at]
  }
  for (const [row, index] of indices.entries()) {
    for (let at = 0; at < columns.length; at++) {
      const sample = sampleAt(frame.channels[at].samples, index, count)
      if (columns[at] >= 0 && Number.isFinite(sample)) rows[(kept.length + row) * width + columns[at]] = sample
    }
  }
  trace.values = rows
}

/** The sensor beside its neighbours of the same unit. A whole part that fell silent is shown by its first channel. */
function plotOf({ channels, serials, timesMicros, values }: Trace, report: SensorReport): Plot | undefined {
  const own = channels.findIndex(({ name }) => name === (report.channel ?? name))
  const valueAt = (row: number, column: number): number => values[row * channels.length + column]
  const newest = timesMicros.findLastIndex((micros) => micros < report.timeMicros)
  const { problem, reading, sinceMicros, timeMicros } = report
  const fromMicros = problem === 'stuck' ? sinceMicros - STUCK_LEAD * (timeMicros - sinceMicros) : -Infinity
  const rows = [...serials.keys()]
    .filter(
      (row) => own >= 0 && row <= newest && isShown(serials[row], serials[newest]) && valueAt(row, own) !== ABSENT,
    )
    .filter((row) => row === newest || timesMicros[row] >= fromMicros)
  if (rows.length === 0) return undefined
  const { name, unit } = channels[own]
  // The points may all have missed a reading that comes and goes. No neighbour has one at that time.
  const isMissed = Number.isFinite(reading) && rows.every((row) => valueAt(row, own) !== reading)
  const references = (isMissed ? [] : [...channels.keys()])
    .filter((at) => at !== own && channels[at].unit === unit && rows.every((row) => valueAt(row, at) !== ABSENT))
    .sort((a, b) => Math.abs(a - own) - Math.abs(b - own))
    .slice(0, MAX_REFERENCES)
  return {
    title: `Spot readings of ${name}`,
    xLabel: 'time',
    yLabel: `${name} [${unit}]`,
    x: [...rows.map((row) => timesMicros[row]), ...(isMissed ? [Math.round(timeMicros)] : [])],
    series: [own, ...references].map((column) => ({
      name: channels[column].name,
      role: column === own ? 'observed' : 'reference',
      y: [...rows.map((row) => valueAt(row, column)), ...(isMissed ? [reading!] : [])],
    })),
  }
}
