/** A part never keeps more health records than this. */
export const MAX_HISTORY = 480
/** Thinning goes well below the limit, so that it is seldom needed. */
const THINNED_HISTORY = 320
const ALWAYS_KEPT = 40
const FINEST_RESOLUTION = 160

export interface HistoryPoint {
  readonly time: number
  readonly status: string
}

/**
 * Chooses what to drop from a history, given newest first. Time is cut into buckets that widen with the square root of
 * their age, and each keeps its newest record of every status. So a year still shows its whole trend and today in
 * detail, and no faulty or unknown spell is thinned into a healthy one.
 */
export function chooseDropped<T extends HistoryPoint>(points: readonly T[]): T[] {
  const newest = points[0].time
  const spanMicros = newest - points.at(-1)!.time
  const candidates = points.slice(ALWAYS_KEPT, -1)
  for (let resolution = FINEST_RESOLUTION; ; resolution *= 0.75) {
    const taken = new Set<string>()
    const dropped = candidates.filter(({ time, status }) => {
      // Widths are powers of two on a fixed grid, so buckets only ever merge and repeated thinning does not erode.
      const exponent = Math.ceil(Math.log2(Math.sqrt((newest - time) * spanMicros) / resolution))
      const bucket = `${exponent} ${Math.floor(time / 2 ** exponent)} ${status}`
      return taken.size === taken.add(bucket).size
    })
    if (points.length - dropped.length <= THINNED_HISTORY) return dropped
  }
}
