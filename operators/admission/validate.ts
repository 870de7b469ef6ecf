import { type Channel, FRAME_LIMITS, type Frame, sampleCountOf } from '../../schemas/frame.ts'
import {
  DAY_MICROS,
  EARLIEST_MICROS,
  formatDuration,
  formatInstant,
  MAX_AHEAD_MICROS,
  SECOND_MICROS,
} from '../../schemas/time.ts'
import { conversionBetween } from '../../schemas/units.ts'
import type { Rejection } from '../item.ts'
import { mapStep, type Step } from '../step.ts'
import { type ChannelSpec, conversionTo, type InputSpec, isNamed, perLayout, specOf } from './input-spec.ts'

const MAX_DURATION_MICROS = 7 * DAY_MICROS
/** Leaves room for a drifting clock, and for a duration rounded to microseconds. */
const RATE_TOLERANCE = 0.98

interface KeptChannel {
  readonly index: number
  readonly unit: string
  readonly scale: number
  readonly offset: number
  readonly leastRateHz: number
  readonly tooFast?: ChannelSpec['tooFast']
}

type Plan =
  | { readonly kind: 'refuse'; readonly rejection: Rejection }
  | { readonly kind: 'as-is' | 'convert'; readonly kept: readonly KeptChannel[] }

/** Rejects frames that cannot be used, and gives the rest the topology's channels in the topology's units. */
export function validateFrames(input: InputSpec): Step<Frame, Frame> {
  const planOf = perLayout((channels) => planChannels(input, channels))
  return mapStep('validate', (frame, context) => {
    const early = problemWithShape(frame) ?? problemWithClock(frame, context.input.origin.receivedMicros)
    if (early) return context.send('rejected', early)
    const plan = planOf(frame)
    if (plan.kind === 'refuse') return context.send('rejected', plan.rejection)
    const slow = problemWithRates(frame, plan.kept)
    if (slow) return context.send('rejected', slow)
    if (plan.kind === 'as-is') return context.emit(frame)
    context.emit({ ...frame, channels: plan.kept.map((kept) => convert(frame.channels[kept.index], kept)) })
  })
}

function badFrame(reason: string): Rejection {
  return { code: 'bad-frame', reason }
}

function problemWithName(field: string, name: string): Rejection | undefined {
  if (name.length > 0 && name.length <= FRAME_LIMITS.nameLength) return undefined
  return badFrame(`${field} has ${name.length} characters. Give it 1 to ${FRAME_LIMITS.nameLength}.`)
}

function problemWithShape(frame: Frame): Rejection | undefined {
  const { durationMicros, channels } = frame
  if (channels.length > FRAME_LIMITS.channels) {
    return badFrame(`The frame has ${channels.length} channels, over the limit of ${FRAME_LIMITS.channels}.`)
  }
  const count = sampleCountOf(frame)
  if (count > FRAME_LIMITS.samples) {
    return badFrame(`A channel has ${count} samples, over the limit of ${FRAME_LIMITS.samples}. Send shorter frames.`)
  }
  if (
    !Number.isInteger(durationMicros) ||
    durationMicros < Math.max(count, 1) ||
    durationMicros > MAX_DURATION_MICROS
  ) {
    return badFrame(
      `durationMicros is ${durationMicros}. Give whole microseconds: at least one a sample, at most 7 days.`,
    )
  }
  return problemWithName('train', frame.train) ?? problemWithName('part', frame.part)
}

function problemWithClock({ start, durationMicros }: Frame, receivedMicros: number): Rejection | undefined {
  const latestMicros = receivedMicros + MAX_AHEAD_MICROS
  if (Number.isInteger(start) && start >= EARLIEST_MICROS && start + durationMicros <= latestMicros) return undefined
  const guesses = { nanoseconds: 1e-3, milliseconds: 1e3, seconds: 1e6 }
  const unit = Object.entries(guesses).find(([, by]) => start * by >= EARLIEST_MICROS && start * by <= latestMicros)
  let reason = `start is ${start}, which is not a time since 2000. Send whole microseconds since 1970, UTC.`
  if (unit) reason = `start is ${start}, which looks like ${unit[0]}. Send microseconds since 1970, UTC.`
  else if (Number.isSafeInteger(start) && start >= EARLIEST_MICROS) {
    const ahead = formatDuration(start + durationMicros - receivedMicros)
    reason = `start is ${formatInstant(start)}, so the frame ends ${ahead} after it arrived. Set the sender's clock to UTC.`
  }
  return { code: 'bad-clock', reason }
}

function problemWithRates({ channels, durationMicros }: Frame, kept: readonly KeptChannel[]): Rejection | undefined {
  for (const { index, leastRateHz, tooFast } of kept) {
    const { name, samples } = channels[index]
    if (samples.length === 0) return badFrame(`Channel ${name} has no samples. Send NaN for a missing reading.`)
    const rateHz = (samples.length * SECOND_MICROS) / durationMicros
    if (rateHz < leastRateHz * RATE_TOLERANCE) {
      const reason = `Channel ${name} is sampled at ${Number(rateHz.toPrecision(4))} Hz. Send at least ${leastRateHz} Hz.`
      return { code: 'slow-channel', reason }
    }
    if (tooFast && samples.length > 1 && rateHz > tooFast.aboveHz) {
      const reason = `Channel ${name} is sampled at ${Number(rateHz.toPrecision(4))} Hz. ${tooFast.remedy}`
      return { code: 'fast-channel', reason }
    }
  }
  return undefined
}

function planChannels(input: InputSpec, channels: readonly Channel[]): Plan {
  const refuse = (code: string, reason: string): Plan => ({ kind: 'refuse', rejection: { code, reason } })
  const kept: KeptChannel[] = []
  for (const [index, { name, unit }] of channels.entries()) {
    const rejection = problemWithName("A channel's name", name) ?? problemWithName(`The unit of ${name}`, unit || '1')
    if (rejection) return { kind: 'refuse', rejection }
    if (channels.findIndex((other) => other.name === name) < index) {
      return refuse('bad-frame', `Channel ${name} comes twice. Give each channel its own name.`)
    }
    const spec = specOf(input, name)
    const limits = input.alsoKept?.filter((other) => isNamed(other.name, name)) ?? []
    const unfit = limits.find((limit) => limit.unit && !conversionBetween(spec?.unit ?? unit, limit.unit))
    if (unfit) {
      const remedy = 'Send it in that unit, or change the unit of the limit.'
      return refuse('bad-unit', `Channel ${name} is in "${unit}", and a limit on it is in "${unfit.unit}". ${remedy}`)
    }
    if (spec) {
      const conversion = conversionTo(spec, unit)
      const units = [spec.unit, ...Object.keys(spec.nominalScales ?? {})].join(' or ')
      if (!conversion) return refuse('bad-unit', `Channel ${name} is in "${unit}". Send it in ${units}.`)
      kept.push({ index, leastRateHz: spec.leastRateHz ?? 0, tooFast: spec.tooFast, ...conversion })
    } else if (input.otherChannels || limits.length > 0) kept.push({ index, unit, leastRateHz: 0, scale: 1, offset: 0 })
  }
  if (kept.length === 0) {
    const sent = channels.slice(0, 5).map(({ name }) => name)
    const wanted = input.channels.slice(0, 8).map(({ name }) => String(name))
    const reason = `This topology reads none of the frame's channels (${sent.join(', ')}). It takes ${wanted.join(', ')}.`
    return refuse('no-channels', reason)
  }
  const unchanged = kept.length === channels.length && kept.every(({ index, unit }) => channels[index].unit === unit)
  return { kind: unchanged ? 'as-is' : 'convert', kept }
}

function convert({ name, samples }: Channel, { unit, scale, offset }: KeptChannel): Channel {
  if (scale === 1 && offset === 0) return { name, unit, samples }
  const converted = new Float32Array(samples.length)
  for (let index = 0; index < samples.length; index++) converted[index] = samples[index] * scale + offset
  return { name, unit, samples: converted }
}
