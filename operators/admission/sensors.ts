import * as avro from '../../schemas/avro.ts'
import { type Channel, FRAME_LIMITS, type Frame, sampleCountOf, samplesOf, sliceFrame } from '../../schemas/frame.ts'
import { printedUnitOf } from '../../schemas/units.ts'
import { type SensorReport, touches } from '../item.ts'
import { type Context, keyedStep, type Step } from '../step.ts'
import { type InputSpec, perLayout, type SensorRules, specOf } from './input-spec.ts'
import {
  type Bounds,
  boundsOf,
  type Change,
  inspect,
  newWatch,
  skipOrdinary,
  type Watch,
  watchSchema,
} from './sensor-watch.ts'

const sensorsSchema = avro.record('Sensors', { watches: avro.array(watchSchema) })

interface Checked {
  readonly rules: SensorRules
  readonly bounds: Bounds
  readonly presence: 'required' | 'optional'
}

/** `raw` is set where samples were blanked. It has the same channels, as they were sent. */
type CheckedFrame = Frame & { readonly raw?: Frame }

/** A frame from this step, with what its failed sensors said. Limits judge that too. */
export function rawOf(frame: CheckedFrame): Frame {
  return frame.raw ?? frame
}

/** Blanks what a failed sensor says, and reports its failure and its recovery. */
export function checkSensors(input: InputSpec): Step<Frame, Frame> {
  const checkOf = (name: string): Checked | undefined => {
    const spec = specOf(input, name)
    const rules = spec ? spec.sensor : input.otherChannels
    return rules && { rules, bounds: boundsOf(rules), presence: spec?.presence ?? 'optional' }
  }
  const planOf = perLayout((channels) => {
    const names = channels.map(({ name }) => name)
    const lacking = input.channels
      .filter(({ name, presence }) => presence === 'required' && !names.includes(String(name)))
      .map(({ name, unit = '1' }) => ({ name: String(name), unit }))
    return { lacking, checks: [...names, ...lacking.map(({ name }) => name)].map(checkOf) }
  })

  return keyedStep<Frame, Frame, avro.Infer<typeof sensorsSchema>>({
    name: 'sensors',
    scope: 'part',
    lanes: 'separate',
    state: { schema: sensorsSchema, version: 1, maxBytes: 256 * 1024, initial: () => ({ watches: [] }) },
    onData({ watches }, frame, context) {
      const { lacking, checks } = planOf(frame)
      let { channels } = frame
      if (lacking.length > 0) channels = [...channels, ...lacking.map(({ name, unit }) => blank(frame, name, unit))]
      const sent = channels
      const reports: SensorReport[] = []
      let watched = 0
      for (let index = 0; index < channels.length; index++) {
        const check = checks[index]
        if (!check) continue
        const channel = channels[index]
        const samples = judge(watchAt(watches, watched++, channel.name), check, channel, frame, reports, context)
        if (samples !== channel.samples) channels = channels.with(index, { ...channel, samples })
      }
      if (watches.length > FRAME_LIMITS.channels) watches.length = Math.max(watched, FRAME_LIMITS.channels)
      // What is left over are channels that have stopped coming.
      for (; watched < watches.length; watched++) {
        const watch = watches[watched]
        const check = checkOf(watch.channel)
        if (check) judge(watch, check, blank(frame, watch.channel, ''), frame, reports, context)
      }
      const raw = sent === frame.channels ? frame : { ...frame, channels: sent }
      const checked = channels === sent ? raw : { ...frame, channels, raw }
      emitInOrder(checked, reports, context, (report) => context.send('sensor', report))
    },
    onRenewal(state, { cause, component }) {
      if (cause !== 'part-replaced') return
      state.watches = state.watches.flatMap((watch) => {
        const { channel, problem, changes, longestRunSamples } = watch
        if (!touches(component, channel)) return [watch]
        // A new bearing often keeps its old probe, which would pass for a constant channel if all were forgotten.
        return problem === 'stuck' ? [{ ...newWatch(channel), changes, longestRunSamples }] : []
      })
    },
  })
}

/** Watches are kept in the order of the last frame's channels, so that finding one seldom takes a search. */
function watchAt(watches: Watch[], position: number, channel: string): Watch {
  if (watches[position]?.channel !== channel) {
    const found = watches.findIndex((watch) => watch.channel === channel)
    watches.splice(position, 0, found < 0 ? newWatch(channel) : watches.splice(found, 1)[0])
  }
  // A restored name is an equal string, but only the same string compares at no cost.
  watches[position].channel = channel
  return watches[position]
}

/** Cuts the frame at each report, so that no report overtakes the samples before it. */
export function emitInOrder<Report extends { readonly timeMicros: number }>(
  frame: CheckedFrame,
  reports: Report[],
  context: Context<Frame>,
  send: (report: Report) => void,
): void {
  if (reports.length === 0) return context.emit(frame)
  const count = sampleCountOf(frame)
  const slice = (from: number, to: number): CheckedFrame => ({
    ...sliceFrame(frame, from, to),
    raw: frame.raw && sliceFrame(frame.raw, from, to),
  })
  let sent = 0
  for (const report of reports.sort((a, b) => a.timeMicros - b.timeMicros)) {
    const index = Math.round(((report.timeMicros - frame.start) * count) / frame.durationMicros)
    if (index > sent) context.emit(slice(sent, index))
    sent = index
    send(report)
  }
  if (sent < count) context.emit(sent === 0 ? frame : slice(sent, count))
}

function blank(frame: Frame, name: string, unit: string): Channel {
  return { name, unit, samples: new Float32Array(sampleCountOf(frame)).fill(Number.NaN) }
}

function judge(
  watch: Watch,
  check: Checked,
  channel: Channel,
  frame: Frame,
  reports: SensorReport[],
  context: Context<never>,
): Float32Array {
  const { rules, bounds, presence } = check
  const { samples } = channel
  const from = skipOrdinary(watch, bounds, samples, 0)
  if (from === samples.length) return samples
  const activity = rules.stuck?.while && samplesOf(frame, rules.stuck.while.channel)
  const stretch = {
    samples,
    from,
    bounds,
    startMicros: frame.start,
    periodMicros: frame.durationMicros / samples.length,
    activity,
    presence,
    context,
  }
  const changes: Change[] = []
  const believed = inspect(watch, rules, stretch, changes)
  for (const { change, problem, value, sinceMicros, timeMicros } of changes) {
    const reading = `${Number(value.toPrecision(4))} ${printedUnitOf(channel.unit)}`.trim()
    const detail = {
      missing: 'gives no readings',
      impossible: `gives impossible readings, such as ${reading}`,
      stuck: `is stuck at ${reading}`,
      saturated: `is clipping at the end of its range, ${reading}`,
    }[problem]
    const danger = problem === 'saturated' ? rules.saturation?.danger : undefined
    const suspect = danger && value >= danger.fromMagnitude ? danger.suspect : undefined
    reports.push({ change, channel: channel.name, problem, detail, suspect, reading: value, sinceMicros, timeMicros })
  }
  return believed
}
