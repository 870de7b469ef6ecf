// No train depends on another, so a fleet can be worked through a few trains at a time.
import type { TimedSource } from './framing/merge.ts'
import type { Upcoming } from './framing/part-frames.ts'

/** About one train's. Their state then fits the processor's cache, and starting a group costs little beside them. */
const LEAST_PARTS = 16

/** One part of a table, or a whole log of frames. */
export interface FrameSource extends TimedSource<Upcoming> {
  readonly trains: ReadonlySet<string>
}

export interface SourceGroup {
  readonly trains: ReadonlySet<string>
  /** In the order in which they were given. */
  readonly sources: readonly FrameSource[]
}

/** Each train is in exactly one group. */
export function groupByTrain(sources: readonly FrameSource[]): SourceGroup[] {
  // A log keeps its own order, so the trains that share one cannot be taken apart.
  const bound = new Set(sources.flatMap(({ trains }) => (trains.size > 1 ? [...trains] : [])))
  const byTrain = Map.groupBy(sources, ({ trains: [train] }) => (bound.has(train) ? undefined : train))
  const groups: FrameSource[][] = [[]]
  for (const own of byTrain.values()) {
    if (groups.at(-1)!.length >= LEAST_PARTS) groups.push([])
    groups.at(-1)!.push(...own)
  }
  return groups.map((group) => ({ trains: new Set(group.flatMap(({ trains }) => [...trains])), sources: group }))
}
