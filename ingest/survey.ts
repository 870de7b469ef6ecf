// What each sensor's data looks like, before anything is concluded from it.
import type { Channel, Frame } from '../schemas/frame.ts'
import { noProgress, type Progress } from '../schemas/progress.ts'
import { SECOND_MICROS } from '../schemas/time.ts'
import { conversionBetween } from '../schemas/units.ts'
import { knownChannel } from './known-channels.ts'
import { type Losses, lostShareOf, NO_LOSSES } from './losses.ts'
import type { OpenedFiles } from './open-files.ts'
import type { ChannelSummary, PartSummary } from './part-list.ts'

/** Fewer equal samples in a row are ordinary for a coarse sensor. */
const FLAT_SAMPLES = 30
const GAP_PERIODS = 3
const MAX_SPANS = 4096
const EXAMPLE_REJECTIONS = 5

export interface Stretches {
  count: number
  totalMicros: number
  longestMicros: number
}

export interface SensorSurvey {
  readonly train: string
  readonly part: string
  readonly channel: string
  readonly unit: string
  readonly firstMicros: number
  readonly lastMicros: number
  readonly rateHz: number
  readonly samples: number
  /** Samples that are not finite. */
  readonly missing: number
  /** Of the part, whose channels travel together: rows of tables and frames of containers that came before. */
  readonly repeats: number
  readonly gaps: Stretches
  readonly flat: Stretches
  /** Null without a finite sample. */
  readonly range: { readonly least: number; readonly most: number } | null
  /** Why the unit looks wrong. */
  readonly unitProblem: string | null
}

export interface Survey {
  readonly sensors: readonly SensorSurvey[]
  readonly frames: number
  readonly rejected: number
  /** Of the readings. */
  readonly lostShare: number
  readonly firstRejected: readonly { readonly source: string; readonly position: number; readonly reason: string }[]
}

const noStretches = (): Stretches => ({ count: 0, totalMicros: 0, longestMicros: 0 })

function addStretch(stretches: Stretches, micros: number): void {
  stretches.count++
  stretches.totalMicros += micros
  stretches.longestMicros = Math.max(stretches.longestMicros, micros)
}

export async function surveyFiles(
  files: Pick<OpenedFiles, 'parts' | 'batches'> & { readonly losses?: Losses },
  progress: Progress = noProgress,
): Promise<Survey> {
  const parts = new Map(files.parts.map((part) => [`${part.train}\n${part.part}`, new PartWatch(part)]))
  const firstRejected: Survey['firstRejected'][number][] = []
  let [frames, rejected] = [0, 0]
  for await (const batch of files.batches) {
    for (const input of batch) {
      if (input.kind === 'frame') {
        frames++
        parts.get(`${input.frame.train}\n${input.frame.part}`)?.add(input.frame)
      } else if (input.kind === 'unreadable' && rejected++ < EXAMPLE_REJECTIONS) {
        firstRejected.push({ source: input.origin.source, position: input.origin.position, reason: input.reason })
      }
    }
    progress('Surveying frames', frames)
  }
  const lostShare = lostShareOf(files.losses ?? NO_LOSSES, { used: frames, rejected })
  return { sensors: [...parts.values()].flatMap((part) => part.finish()), frames, rejected, lostShare, firstRejected }
}

class PartWatch {
  readonly #summary: PartSummary
  readonly #sensors: Map<string, SensorWatch>
  /** Unbroken stretches of data, in time order. A container may fill a gap later, so the recent ones stay open. */
  readonly #spans: { from: number; to: number; periodMicros: number }[] = []
  readonly #gaps = noStretches()
  #repeats: number

  constructor(summary: PartSummary) {
    this.#summary = summary
    this.#repeats = summary.repeatedRows
    this.#sensors = new Map(summary.channels.map((channel) => [channel.name, new SensorWatch(channel)]))
  }

  add(frame: Frame): void {
    const [from, to] = [frame.start, frame.start + frame.durationMicros]
    const spans = this.#spans
    const index = spans.findLastIndex((span) => span.from <= (from + to) / 2)
    if (index >= 0 && (from + to) / 2 < spans[index].to) {
      this.#repeats++
      return
    }
    let samples = 1
    for (const channel of frame.channels) {
      samples = Math.max(samples, channel.samples.length)
      this.#sensors.get(channel.name)?.add(channel, frame.durationMicros)
    }
    const periodMicros = frame.durationMicros / samples
    if (index >= 0 && from - spans[index].to < periodMicros / 2) Object.assign(spans[index], { to, periodMicros })
    else spans.splice(index + 1, 0, { from, to, periodMicros })
    if (spans.length > MAX_SPANS) this.#closeGaps(MAX_SPANS / 2)
  }

  #closeGaps(count: number): void {
    for (let index = 0; index < count; index++) {
      const { to, periodMicros } = this.#spans[index]
      const holeMicros = this.#spans[index + 1].from - to
      if (holeMicros > GAP_PERIODS * periodMicros) addStretch(this.#gaps, holeMicros)
    }
    this.#spans.splice(0, count)
  }

  finish(): SensorSurvey[] {
    this.#closeGaps(this.#spans.length - 1)
    const { train, part, firstMicros, lastMicros } = this.#summary
    const shared = { firstMicros, lastMicros, repeats: this.#repeats, gaps: this.#gaps }
    return [...this.#sensors.values()].map((sensor) => ({ train, part, ...sensor.finish(), ...shared }))
  }
}

class SensorWatch {
  readonly #channel: ChannelSummary
  /** In the channel's own unit. */
  readonly #plausible: readonly number[]
  readonly #flat = noStretches()
  #samples = 0
  #missing = 0
  #implausible = 0
  #least = Infinity
  #most = -Infinity
  #runValue = NaN
  #runMicros = 0

  constructor(channel: ChannelSummary) {
    this.#channel = channel
    const known = knownChannel(channel.name)
    const conversion = known && conversionBetween(known.unit, channel.unit)
    this.#plausible = conversion
      ? known.plausible.map((end) => end * conversion.scale + conversion.offset)
      : [-Infinity, Infinity]
  }

  add({ samples }: Channel, durationMicros: number): void {
    const [low, high] = this.#plausible
    const periodMicros = durationMicros / samples.length
    this.#samples += samples.length
    for (const value of samples) {
      if (value !== this.#runValue) this.#endRun(value)
      if (!Number.isFinite(value)) {
        this.#missing++
        continue
      }
      this.#runMicros += periodMicros
      if (value < low || value > high) this.#implausible++
      if (value < this.#least) this.#least = value
      if (value > this.#most) this.#most = value
    }
  }

  #endRun(nextValue: number): void {
    if (this.#runMicros > (FLAT_SAMPLES - 0.5) * this.#channel.periodMicros)
      addStretch(this.#flat, Math.round(this.#runMicros))
    this.#runValue = nextValue
    this.#runMicros = 0
  }

  finish(): Pick<
    SensorSurvey,
    'channel' | 'unit' | 'rateHz' | 'samples' | 'missing' | 'flat' | 'range' | 'unitProblem'
  > {
    this.#endRun(NaN)
    const { name, unit, periodMicros } = this.#channel
    return {
      channel: name,
      unit,
      rateHz: SECOND_MICROS / periodMicros,
      samples: this.#samples,
      missing: this.#missing,
      flat: this.#flat,
      range: this.#least <= this.#most ? { least: this.#least, most: this.#most } : null,
      unitProblem: this.#unitProblem(),
    }
  }

  #unitProblem(): string | null {
    const { name, unit } = this.#channel
    const known = knownChannel(name)
    if (!known) return null
    const conversion = conversionBetween(unit, known.unit)
    if (!conversion) return `${unit} cannot be converted to ${known.unit}, so its frames will be rejected`
    const share = this.#implausible / (this.#samples - this.#missing)
    if (share > 0.1) {
      const [low, high] = this.#plausible.map((end) => Number(end.toPrecision(3)))
      return `${Math.round(100 * share)}% of readings lie outside ${low} to ${high} ${unit}: check the unit and the sensor`
    }
    const peak = this.#most * conversion.scale
    // A pipe that stays vented, as an emergency pilot does, reads noise on both sides of zero.
    const isNoise = this.#least < -this.#most / 10
    return known.unit === 'kPa' && peak > 1 && peak < 12 && !isNoise
      ? `it never passes ${peak.toPrecision(2)} kPa: is it in bar?`
      : null
  }
}
