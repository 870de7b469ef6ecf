import * as avro from '../../schemas/avro.ts'
import { type Channel, FRAME_LIMITS, type Frame, sampleCountOf, samplesOf, sliceFrame } from '../../schemas/frame.ts'
import { type SensorReport, touches } from '../item.ts'
import { type Context, keyedStep, type Step } from '../step.ts'
import { type InputSpec, perLayout, type SensorRules, specOf } from './input-spec.ts'
import { type Change, inspect, newWatch, type Watch, watchSchema } from './sensor-watch.ts'

const sensorsSchema = avro.record('Sensors', { watches: avro.map('WatchedChannel', watchSchema) })

interface Checked {
  readonly rules: SensorRules
  readonly presence: 'required' | 'optional'
}

/** Blanks what a failed sensor says, and reports its failure and its recovery. */
export function checkSensors(input: InputSpec): Step<Frame, Frame> {
  const checkOf = (name: string): Checked | undefined => {
    const spec = specOf(input, name)
    const rules = spec ? spec.sensor : input.otherChannels
    return rules && { rules, presence: spec?.presence ?? 'optional' }
  }
  const planOf = perLayout((channels) => {
    const names = channels.map(({ name }) => name)
    const lacking = input.channels
      .filter(({ name, presence }) => presence === 'required' && !names.includes(String(name)))
      .map(({ name, unit }) => ({ name: String(name), unit }))
    const all = [...names, ...lacking.map(({ name }) => name)]
    return { lacking, names: new Set(all), checks: all.map(checkOf) }
  })

  return keyedStep<Frame, Frame, avro.Infer<typeof sensorsSchema>>({
    name: 'sensors',
    scope: 'part',
    lanes: 'separate',
    state: { schema: sensorsSchema, version: 1, maxBytes: 256 * 1024, initial: () => ({ watches: new Map() }) },
    onData({ watches }, frame, context) {
      const { lacking, names, checks } = planOf(frame)
      let { channels } = frame
      if (lacking.length > 0) channels = [...channels, ...lacking.map(({ name, unit }) => blank(frame, name, unit))]
      const reports: SensorReport[] = []
      let watched = 0
      for (let index = 0; index < channels.length; index++) {
        const check = checks[index]
        if (!check) continue
        const channel = channels[index]
        let watch = watches.get(channel.name)
        if (!watch) watches.set(channel.name, (watch = newWatch()))
        watched++
        const samples = judge(watch, check, channel, frame, reports)
        if (samples !== channel.samples) channels = channels.with(index, { ...channel, samples })
      }
      if (watches.size > watched) {
        for (const [name, watch] of watches) {
          if (names.has(name)) continue
          const check = checkOf(name)
          if (!check || watches.size > FRAME_LIMITS.channels) watches.delete(name)
          else judge(watch, check, blank(frame, name, ''), frame, reports)
        }
      }
      emitInOrder(channels === frame.channels ? frame : { ...frame, channels }, reports, context)
    },
    onRenewal({ watches }, { cause, component }) {
      if (cause !== 'part-replaced') return
      for (const name of watches.keys()) if (touches(component, name)) watches.delete(name)
    },
  })
}

/** Cuts the frame at each report, so that no report overtakes the samples before it. */
function emitInOrder(frame: Frame, reports: SensorReport[], context: Context<Frame>): void {
  if (reports.length === 0) return context.emit(frame)
  const count = sampleCountOf(frame)
  let sent = 0
  for (const report of reports.sort((a, b) => a.timeMicros - b.timeMicros)) {
    const index = Math.round(((report.timeMicros - frame.start) * count) / frame.durationMicros)
    if (index > sent) context.emit(sliceFrame(frame, sent, index))
    sent = index
    context.send('sensor', report)
  }
  if (sent < count) context.emit(sliceFrame(frame, sent, count))
}

function blank(frame: Frame, name: string, unit: string): Channel {
  return { name, unit, samples: new Float32Array(sampleCountOf(frame)).fill(Number.NaN) }
}

function judge(watch: Watch, check: Checked, channel: Channel, frame: Frame, reports: SensorReport[]): Float32Array {
  const { rules, presence } = check
  const { samples } = channel
  const activity = rules.stuck?.while && samplesOf(frame, rules.stuck.while.channel)
  const stretch = {
    samples,
    startMicros: frame.start,
    periodMicros: frame.durationMicros / samples.length,
    activity,
    presence,
  }
  const changes: Change[] = []
  const believed = inspect(watch, rules, stretch, changes)
  for (const { change, problem, value, sinceMicros, timeMicros } of changes) {
    const reading = `${Number(value.toPrecision(4))} ${channel.unit}`.trim()
    const detail = {
      missing: 'gives no readings',
      impossible: `gives impossible readings, such as ${reading}`,
      stuck: `is stuck at ${reading}`,
      saturated: 'is clipping at the end of its range',
    }[problem]
    reports.push({ change, channel: channel.name, problem, detail, sinceMicros, timeMicros })
  }
  return believed
}
