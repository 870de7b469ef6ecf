import type { Random } from '../../algorithms/random.ts'
import { type Frame, sampleCountOf, sliceFrame } from '../../schemas/frame.ts'

/** The same samples in other frames: each is cut at random places. The result is in order of start. */
export function recut(frames: Iterable<Frame>, random: Random, mostSamples: number): Frame[] {
  const pieces: Frame[] = []
  for (const frame of frames) {
    const count = sampleCountOf(frame)
    for (let from = 0, to = 0; from < count; from = to) {
      to = Math.min(count, from + 1 + random.integer(mostSamples))
      pieces.push(sliceFrame(frame, from, to))
    }
  }
  return pieces.sort((a, b) => a.start - b.start)
}
