// Which of a frame's channels each limit judges, worked out once for each layout.
import type { Channel } from '../../schemas/frame.ts'
import { conversionBetween } from '../../schemas/units.ts'
import { type InputSpec, specOf } from '../admission/input-spec.ts'
import type { Limit } from './settings.ts'

/** One channel under one limit. */
export interface Target {
  readonly index: number
  readonly channel: string
  /** Its key in state. */
  readonly key: string
  readonly component: string | null
  /** The limit's unit, and the conversion to it. */
  readonly unit: string
  readonly scale: number
  readonly offset: number
  /** The possible samples, before that conversion. */
  readonly least: number
  readonly greatest: number
}

export function targetsOf(limit: Limit, input: InputSpec, channels: readonly Channel[]): Target[] {
  return channels.flatMap(({ name, unit }, index) => {
    if (!limit.channels.test(name)) return []
    const spec = specOf(input, name)
    const rules = spec ? spec.sensor : input.otherChannels
    const [least, greatest] = rules?.possible ?? [-Number.MAX_VALUE, Number.MAX_VALUE]
    // Admission has refused a channel that cannot be converted, unless it filled that channel with NaN itself.
    const { scale, offset } = conversionBetween(unit, limit.unit ?? unit) ?? { scale: 1, offset: 0 }
    const component = limit.component === undefined ? name.replace(/(?<=.)\.[^.]*$/, '') : limit.component
    const key = `${limit.name} ${name}`
    return { index, channel: name, key, component, unit: limit.unit ?? unit, scale, offset, least, greatest }
  })
}

/** The sample at this share of the frame, in the limit's unit. NaN if it is missing or impossible. */
export function readingOf(target: Target, channels: readonly Channel[], index: number, count: number): number {
  const sample = sampleAt(channels[target.index].samples, index, count)
  return sample >= target.least && sample <= target.greatest ? sample * target.scale + target.offset : Number.NaN
}

/** The sample that stands at the time of sample `index` of `count`. */
export function sampleAt(samples: Float32Array, index: number, count: number): number {
  return samples[samples.length === count ? index : Math.floor((index * samples.length) / count)]
}

/** Admission must keep what the limits read, even channels that the detector has no use for. */
export function withLimitChannels(input: InputSpec, limits: readonly Limit[]): InputSpec {
  const gates = limits.flatMap((limit) => [...limit.while, ...limit.unless])
  return {
    ...input,
    alsoKept: [
      ...limits.map(({ channels, unit }) => ({ name: channels, unit })),
      ...gates.map(({ channel }) => ({ name: channel })),
    ],
  }
}
