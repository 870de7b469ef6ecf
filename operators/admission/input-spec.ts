import { LRUCache } from 'lru-cache'
import type { Channel, Frame } from '../../schemas/frame.ts'
import { type Conversion, conversionBetween } from '../../schemas/units.ts'
import type { Suspect } from '../item.ts'

/** Holds while another channel shows that the part is at work. It always holds in a frame without that channel. */
export interface Activity {
  readonly channel: string
  readonly magnitudeAbove: number
}

/** When to stop believing a channel. From then until it recovers, its samples reach the detectors as NaN. */
export interface SensorRules {
  /** Least and greatest physically possible reading. Any other sample becomes NaN at once. */
  readonly possible?: readonly [number, number]
  /** This much time of missing or impossible samples fails the sensor. */
  readonly failAfterMicros: number
  /** Slow logs have holes. An optional channel that is read this seldom fails as missing only after this longer time. */
  readonly slowLog?: { readonly fromPeriodMicros: number; readonly missingAfterMicros: number }
  /** This much unbroken good data restores it. Ten times `failAfterMicros` by default. */
  readonly recoverAfterMicros?: number
  readonly stuck?: {
    /** Of identical samples, counted only while active. */
    readonly afterMicros: number
    readonly leastSamples: number
    readonly while?: Activity
    /**
     * `always` for a quantity that cannot stand still. `if-it-varied` for one that may be constant or coarsely rounded:
     * a run must then also be ten times as long as any before it, on a channel that has changed at least 20 times.
     * `if-it-was-noisy` counts only changes that are noise, for a quantity that rests between moves: a quiet, coarsely
     * rounded sensor of it stands still when sound.
     */
    readonly expectChange: 'always' | 'if-it-varied' | 'if-it-was-noisy'
  }
  /** For oscillating signals, whose samples pile up on a rail when clipped. */
  readonly saturation?: {
    /** A rail is at least this far from zero, which tells it from a coarsely rounded small signal. */
    readonly leastMagnitude: number
    /** The sensor fails when over 2% of a block of this many samples equal its extreme. */
    readonly blockSamples: number
    /** If a sound part never reaches a rail this high, clipping there is reported as this fault of the part. */
    readonly danger?: { readonly fromMagnitude: number; readonly suspect: Suspect }
  }
}

export interface ChannelSpec {
  readonly name: string | RegExp
  /** Other units are converted to this one, or refused. Without it, any unit is kept. */
  readonly unit?: string
  /**
   * For a channel that may measure something else, such as a demand in percent: what one of each such unit counts as
   * in `unit`. The channel then reaches the detector in `nominalUnit(unit)`.
   */
  readonly nominalScales?: Readonly<Record<string, number>>
  /** A frame without a required channel gets it filled with NaN. Only a plain name can be required. */
  readonly presence: 'required' | 'optional'
  /** A frame in which it is slower is refused. */
  readonly leastRateHz?: number
  /** For a summary, such as an RMS. A frame in which it is faster holds something else, and is refused with the remedy. */
  readonly tooFast?: { readonly aboveHz: number; readonly remedy: string }
  /** Absent for a channel that needs no checks, such as a flag. */
  readonly sensor?: SensorRules
}

/** What a topology takes, and how its input is checked. */
export interface InputSpec {
  readonly channels: readonly ChannelSpec[]
  /** Checks for channels that match none of those, which keep their units. Without it such channels are left out. */
  readonly otherChannels?: SensorRules
  /** Channels that are kept for limits alone. One that cannot be converted to `unit` is refused. */
  readonly alsoKept?: readonly { readonly name: string | RegExp; readonly unit?: string }[]
  /**
   * What can be replaced, besides each channel's sensor and each point, such as `A1` for `A1.temperature`. If this is
   * given, a replacement that names anything else is rejected.
   */
  readonly components?: readonly string[]
  /**
   * A frame that follows a hole of up to this length waits for the part's next frame, which may fill the hole.
   * Leave it out where holes are ordinary, since the last frame before a silence could wait for ever.
   */
  readonly maxReorderMicros?: number
  /** A part is silent once its siblings have sent this much data, while active, and it has sent none. */
  readonly silence?: { readonly afterMicros: number; readonly while?: Activity; readonly channel: string | null }
  /** Whether new wheel profiles are a renewal for this topology. They are ignored by default. */
  readonly reprofiling?: 'renews' | 'ignored'
}

export function nominalUnit(unit: string): string {
  return `nominal ${unit}`
}

/** How a channel in this unit reaches the detector. Undefined if it cannot. */
export function conversionTo(spec: ChannelSpec, from: string): (Conversion & { readonly unit: string }) | undefined {
  if (spec.unit === undefined) return { scale: 1, offset: 0, unit: from }
  const exact = conversionBetween(from, spec.unit)
  if (exact) return { ...exact, unit: spec.unit }
  for (const [other, scale] of Object.entries(spec.nominalScales ?? {})) {
    const conversion = conversionBetween(from.toLowerCase(), other)
    if (conversion) return { scale: conversion.scale * scale, offset: 0, unit: nominalUnit(spec.unit) }
  }
  return undefined
}

export function specOf(input: InputSpec, channelName: string): ChannelSpec | undefined {
  return input.channels.find(({ name }) => isNamed(name, channelName))
}

export function isNamed(name: string | RegExp, channelName: string): boolean {
  return typeof name === 'string' ? name === channelName : name.test(channelName)
}

const MAX_REMEMBERED_LAYOUTS = 1000

/** Works something out once for each list of channel names and units, since a fleet has very few. */
export function perLayout<T>(derive: (channels: readonly Channel[]) => T): (frame: Frame) => T {
  const known = new LRUCache<string, { readonly derived: T }>({ max: MAX_REMEMBERED_LAYOUTS })
  let lastNames: string[] = []
  let lastUnits: string[] = []
  let last: T | undefined
  const isLast = (channels: readonly Channel[]): boolean => {
    if (channels.length !== lastNames.length) return false
    for (let index = 0; index < channels.length; index++) {
      if (channels[index].name !== lastNames[index] || channels[index].unit !== lastUnits[index]) return false
    }
    return true
  }
  return ({ channels }) => {
    if (last !== undefined && isLast(channels)) return last
    lastNames = channels.map(({ name }) => name)
    lastUnits = channels.map(({ unit }) => unit)
    const key = JSON.stringify([lastNames, lastUnits])
    if (!known.has(key)) known.set(key, { derived: derive(channels) })
    last = known.get(key)!.derived
    return last
  }
}
