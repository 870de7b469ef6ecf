// The stretches of time that a part has already sent, in order and without overlap.
import * as avro from '../../schemas/avro.ts'

const MAX_SPANS = 64
/** A frame that is only a little late falls in one of the newest holes, however small they are. */
const NEWEST_HOLES_KEPT = 16
/** The channel set of a span that was merged from unlike ones. It conflicts with nothing. */
const MIXED = 0

export const spanSchema = avro.record('Span', { fromMicros: avro.long, toMicros: avro.long, channelSet: avro.int })
export type Span = avro.Infer<typeof spanSchema>

export interface Samples {
  readonly startMicros: number
  readonly periodMicros: number
  readonly count: number
  /** A hash of the channels' names. */
  readonly channelSet: number
}

/**
 * The runs of sample indices that no span covers, as [from, to). A sample is covered when its midpoint is, so jitter
 * of under half a period repeats nothing.
 */
export function unseenRuns(spans: readonly Span[], samples: Samples): [number, number][] | 'conflict' {
  const { startMicros, periodMicros, count, channelSet } = samples
  const firstAtOrAfter = (micros: number): number =>
    Math.min(count, Math.max(0, Math.ceil((micros - startMicros) / periodMicros - 0.5)))
  const runs: [number, number][] = []
  let next = 0
  for (const span of spans) {
    const from = firstAtOrAfter(span.fromMicros)
    const to = firstAtOrAfter(span.toMicros)
    if (from === to) continue
    if (span.channelSet !== channelSet && span.channelSet !== MIXED) return 'conflict'
    if (from > next) runs.push([next, from])
    next = to
  }
  if (next < count) runs.push([next, count])
  return runs
}

/** Adds a span, joining it to like neighbours within `slackMicros`. */
export function addSpan(spans: Span[], added: Span, slackMicros: number): void {
  let index = spans.length
  while (index > 0 && spans[index - 1].fromMicros > added.fromMicros) index--
  spans.splice(index, 0, added)
  const holeAfter = (at: number): number => spans[at + 1].fromMicros - spans[at].toMicros
  for (let at = Math.min(index, spans.length - 2); at >= Math.max(0, index - 1); at--) {
    if (holeAfter(at) < slackMicros && spans[at].channelSet === spans[at + 1].channelSet) join(spans, at)
  }
}

/**
 * Past the cap, closes the smallest hole, whose samples would from then on count as repeats. It spares the newest holes,
 * and those beside the span that a backlog has reached, since they shrink as it fills them.
 */
export function capSpans(spans: Span[], backlogEndMicros: number): void {
  if (spans.length <= MAX_SPANS) return
  const backlog = spans.findLastIndex(({ fromMicros }) => fromMicros < backlogEndMicros)
  let smallest = 0
  let smallestMicros = Infinity
  for (let at = 0; at < spans.length - 1 - NEWEST_HOLES_KEPT; at++) {
    const holeMicros = spans[at + 1].fromMicros - spans[at].toMicros
    if (holeMicros >= smallestMicros || at === backlog || at === backlog - 1) continue
    smallest = at
    smallestMicros = holeMicros
  }
  join(spans, smallest)
}

function join(spans: Span[], at: number): void {
  const [second] = spans.splice(at + 1, 1)
  spans[at].toMicros = Math.max(spans[at].toMicros, second.toMicros)
  if (spans[at].channelSet !== second.channelSet) spans[at].channelSet = MIXED
}

export function forgetSpansBefore(spans: Span[], micros: number): void {
  while (spans.length > 0 && spans[0].toMicros < micros) spans.shift()
}
