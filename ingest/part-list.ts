import type { Frame } from '../schemas/frame.ts'
import type { PartPlan } from './framing/part-plan.ts'
import { FILE_LIMITS, overLimit } from './limits.ts'
import type { ChannelName } from './rows/channels.ts'
import { Span } from './span.ts'

export interface ChannelSummary extends ChannelName {
  /** Between readings, as a rule. */
  readonly periodMicros: number
}

export interface PartSummary {
  readonly train: string
  readonly part: string
  readonly channels: readonly ChannelSummary[]
  /** When its data begins and ends. */
  readonly firstMicros: number
  readonly lastMicros: number
  /** Rows of tables that were dropped as exact repeats. */
  readonly repeatedRows: number
}

interface Entry {
  readonly channels: Map<string, ChannelSummary>
  readonly span: Span
  repeatedRows: number
}

/** What the files hold, part by part. */
export class PartList {
  readonly #receivedMicros: number
  readonly #trains = new Map<string, Map<string, Entry>>()
  #count = 0

  constructor(receivedMicros: number) {
    this.#receivedMicros = receivedMicros
  }

  addFrame({ train, part, start, durationMicros, channels }: Frame, source: string): void {
    const entry = this.#entry(train, part)
    if (this.#count > FILE_LIMITS.parts || entry.channels.size > FILE_LIMITS.columns) {
      const problem = `it is over the limit of ${FILE_LIMITS.parts} parts, or of ${FILE_LIMITS.columns} channel names in one`
      throw overLimit(source, problem, 'Check how its frames are named')
    }
    entry.span.include(start, start + durationMicros)
    for (const { name, unit, samples } of channels) {
      if (!entry.channels.has(name))
        entry.channels.set(name, { name, unit, periodMicros: durationMicros / samples.length })
    }
  }

  addPlan(plan: PartPlan & { readonly repeatedRows: number }): void {
    const entry = this.#entry(plan.rows.train, plan.rows.part)
    const { firstMicros, lastMicros } = plan.span.ends()
    entry.span.include(firstMicros, lastMicros)
    entry.span.include(firstMicros, lastMicros + Math.ceil(plan.periodMicros))
    entry.repeatedRows = plan.repeatedRows
    for (const { name, unit, periodMicros } of plan.channels) entry.channels.set(name, { name, unit, periodMicros })
  }

  summaries(): PartSummary[] {
    return [...this.#trains].flatMap(([train, parts]) =>
      [...parts].map(([part, { channels, span, repeatedRows }]) => ({
        train,
        part,
        channels: [...channels.values()],
        ...span.ends(),
        repeatedRows,
      })),
    )
  }

  #entry(train: string, part: string): Entry {
    let parts = this.#trains.get(train)
    if (!parts) this.#trains.set(train, (parts = new Map()))
    let entry = parts.get(part)
    if (!entry) {
      parts.set(part, (entry = { channels: new Map(), span: new Span(this.#receivedMicros), repeatedRows: 0 }))
      this.#count++
    }
    return entry
  }
}

/** Spellings of one train and part, which were probably meant as one. */
export function lookalikesIn(parts: readonly PartSummary[]): string[] | undefined {
  const names = parts.map(({ train, part }) => `${train} ${part}`)
  const byLetters = Map.groupBy(names, (name) => name.toLowerCase().replaceAll(/\s/g, ''))
  return byLetters.values().find((spellings) => spellings.length > 1)
}
