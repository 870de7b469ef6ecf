const NEIGHBOURS = 6
const GAP_FACTOR = 4

/**
 * Whether each point follows a gap: a step far longer than is usual on both sides of it. The steps nearby are the
 * measure, since a history is thinned more with age.
 */
export function gapsIn(x: readonly number[]): boolean[] {
  const steps = x.slice(1).map((value, at) => value - x[at])
  const medianOf = (some: number[]): number => some.sort((a, b) => a - b)[some.length >> 1] ?? 0
  return x.map((_, at) => {
    if (at === 0) return false
    const before = medianOf(steps.slice(Math.max(0, at - 1 - NEIGHBOURS), at - 1))
    const usual = Math.max(before, medianOf(steps.slice(at, at + NEIGHBOURS)))
    return usual > 0 && steps[at - 1] > GAP_FACTOR * usual
  })
}
