// Puts readings in order of event time, and joins those of one part and moment: a part's channels travel together.
import { LRUCache } from 'lru-cache'
import { type Channel, type Frame, FRAME_LIMITS, sampleCountOf } from '../../schemas/frame.ts'

const MAX_REMEMBERED_PARTS = 100_000

export interface Joined {
  /** In order for each train. */
  readonly frames: Frame[]
  /** The waiting readings that went too. */
  readonly taken: ReadonlySet<Frame>
  /** Readings that added nothing to what an earlier one had said. */
  readonly repeats: number
}

interface Slot {
  readonly readings: Frame[]
  readonly channels: Map<string, Channel>
  durationMicros: number
  sampleCount: number
  repeats: number
}

/** Leaves out the channels that have no reading at all. */
export function withoutBlanks(frame: Frame): Frame {
  const channels = frame.channels.filter(({ samples }) => samples.some((sample) => !Number.isNaN(sample)))
  return channels.length === frame.channels.length ? frame : { ...frame, channels }
}

export class Joiner {
  readonly #ranks: ReadonlyMap<string, number>
  /**
   * The channels that each part has had. One that never reads is not fitted, and one that stops is sent as missing.
   * Forgetting them is harmless, since admission also counts a channel that has stopped coming as missing.
   */
  readonly #fitted = new LRUCache<string, Map<string, string>>({
    maxSize: MAX_REMEMBERED_PARTS,
    sizeCalculation: () => 1,
  })

  /** Channels keep the order of `names`, and any others follow by name. */
  constructor(names: readonly string[]) {
    this.#ranks = new Map(names.map((name, index) => [name, index - names.length]))
  }

  /** A due reading takes along whatever of its train is no later, so that nothing is left to come out behind it. */
  join(due: readonly Frame[], waiting: readonly Frame[], nowMicros: number): Joined {
    const limits = new Map<string, number>()
    for (const { train, start } of due) {
      // A reading from the future is about to be rejected, and must hurry no other.
      if (start <= nowMicros && start > (limits.get(train) ?? -Infinity)) limits.set(train, start)
    }
    const limitOf = (train: string): number => limits.get(train) ?? -Infinity
    const near = new Set(waiting.filter(({ train, start, durationMicros }) => start <= limitOf(train) + durationMicros))
    const [frames, taken] = [[] as Frame[], new Set<Frame>()]
    let repeats = 0
    for (const slot of slotsOf([...due, ...near].sort(byStartAndPart))) {
      const [{ train, part, start }] = slot.readings
      if (start > limitOf(train) && slot.readings.every((reading) => near.has(reading))) continue
      for (const reading of slot.readings) if (near.has(reading)) taken.add(reading)
      repeats += slot.repeats
      const channels = this.#channelsOf(`${train}\n${part}`, slot)
      if (channels.length > 0) frames.push({ train, part, start, durationMicros: slot.durationMicros, channels })
    }
    return { frames, taken, repeats }
  }

  #channelsOf(key: string, { channels, sampleCount }: Slot): Channel[] {
    let units = this.#fitted.get(key) ?? new Map<string, string>()
    if (channels.keys().some((name) => !units.has(name))) {
      const rankOf = (name: string): number => this.#ranks.get(name) ?? 0
      const kept = units.size + channels.size > FRAME_LIMITS.channels ? [] : [...units]
      const all = [...kept, ...channels.values().map(({ name, unit }) => [name, unit] as const)]
      units = new Map(all.sort(([a], [b]) => rankOf(a) - rankOf(b) || (a < b ? -1 : Number(a > b))))
      this.#fitted.set(key, units)
    }
    return [...units].map(([name, unit]) => {
      return channels.get(name) ?? { name, unit, samples: new Float32Array(sampleCount).fill(Number.NaN) }
    })
  }
}

/** So that the order does not depend on which partition a reading came by. */
function byStartAndPart(a: Frame, b: Frame): number {
  return a.start - b.start || (a.part < b.part ? -1 : Number(a.part > b.part))
}

function slotsOf(inOrder: readonly Frame[]): Slot[] {
  const slots: Slot[] = []
  const newest = new Map<string, Slot>()
  for (const reading of inOrder) {
    const key = `${reading.train}\n${reading.part}`
    const sampleCount = Math.max(1, sampleCountOf(reading))
    let slot = newest.get(key)
    if (!slot || !belongs(reading, sampleCount, slot)) {
      slot = { readings: [], channels: new Map(), durationMicros: 0, sampleCount: 0, repeats: 0 }
      slots.push(slot)
      newest.set(key, slot)
    }
    const { channels } = slot
    const before = channels.size
    for (const channel of reading.channels) if (!channels.has(channel.name)) channels.set(channel.name, channel)
    if (channels.size === before && slot.readings.length > 0) slot.repeats++
    slot.readings.push(reading)
    slot.durationMicros = Math.max(slot.durationMicros, reading.durationMicros)
    slot.sampleCount = Math.max(slot.sampleCount, sampleCount)
  }
  return slots
}

/** It starts within half a sample, and joining would stretch no list. One sample is a reading for the whole frame. */
function belongs({ start, durationMicros }: Frame, sampleCount: number, slot: Slot): boolean {
  const isAsLong = sampleCount === 1 || slot.sampleCount === 1 || durationMicros === slot.durationMicros
  return isAsLong && start - slot.readings[0].start < slot.durationMicros / slot.sampleCount / 2
}
