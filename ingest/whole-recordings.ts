// A part's windows wait until a later frame shows who its siblings are. Where each part's whole recording is one frame,
// none would come, and nothing would be assessed. So such a frame's last sample is sent on its own, after the others.
import { type Frame, sampleCountOf, sliceFrame } from '../schemas/frame.ts'
import type { Input } from '../schemas/input.ts'
import { SECOND_MICROS } from '../schemas/time.ts'
import type { PartSummary } from './part-list.ts'

/** Nothing waits on less. A shorter frame may be a capture, which must stay whole. */
const LEAST_MICROS = 15 * SECOND_MICROS

export function trainsRecordedWhole(parts: readonly PartSummary[]): Set<string> {
  const isLong = ({ firstMicros, lastMicros, channels }: PartSummary): boolean =>
    lastMicros - firstMicros > LEAST_MICROS &&
    channels.some(({ periodMicros }) => periodMicros < lastMicros - firstMicros)
  const whole = [...Map.groupBy(parts, ({ train }) => train)].filter(
    ([, own]) => own.every(({ onlyStartMicros }) => onlyStartMicros !== undefined) && own.some(isLong),
  )
  return new Set(whole.map(([train]) => train))
}

export function* withEndsApart(inputs: Iterable<Input>, trains: ReadonlySet<string>): Generator<Input> {
  const ends: Input[] = []
  for (const input of inputs) {
    const pieces = input.kind === 'frame' && trains.has(input.frame.train) ? cutOffEnd(input.frame) : undefined
    if (input.kind !== 'frame' || !pieces) {
      yield input
      continue
    }
    ends.push({ ...input, frame: pieces.end })
    yield { ...input, frame: pieces.rest }
  }
  yield* ends
}

/** Cuts where the slowest channel's last sample begins. A lone reading stands for both pieces. */
function cutOffEnd(frame: Frame): { rest: Frame; end: Frame } | undefined {
  const lengths = frame.channels.map(({ samples }) => samples.length).filter((length) => length > 1)
  if (lengths.length === 0 || frame.durationMicros <= LEAST_MICROS) return undefined
  const count = sampleCountOf(frame)
  const cut = count - Math.floor(count / Math.min(...lengths))
  const end = sliceFrame(frame, cut, count)
  // Copied, or each end would keep its whole recording in memory.
  const channels = end.channels.map(({ name, unit, samples }) => ({ name, unit, samples: samples.slice() }))
  return { rest: sliceFrame(frame, 0, cut), end: { ...end, channels } }
}
