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

/** The same samples in longer frames: up to `most` contiguous frames of a part become one. */
export function joined(frames: readonly Frame[], most: number): Frame[] {
  const runs: Frame[][] = []
  const open = new Map<string, Frame[]>()
  for (const frame of frames) {
    const run = open.get(frame.part)
    const last = run?.at(-1)
    if (run && last && run.length < most && last.start + last.durationMicros === frame.start) run.push(frame)
    else open.set(frame.part, runs[runs.push([frame]) - 1])
  }
  return runs.map((run) => ({
    ...run[0],
    durationMicros: run.reduce((total, { durationMicros }) => total + durationMicros, 0),
    channels: run[0].channels.map((channel, index) => ({
      ...channel,
      samples: Float32Array.from(run.flatMap(({ channels }) => [...channels[index].samples])),
    })),
  }))
}
