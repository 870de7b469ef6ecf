// Shared by the server and the page, so it imports nothing that a browser lacks.

/** A part's status as the console judges it, from most to least pressing. `stale` overrides what it last said. */
export const SHOWN_STATUSES = ['faulty', 'degraded', 'unknown', 'stale', 'healthy'] as const
export type ShownStatus = (typeof SHOWN_STATUSES)[number]
export type StatusCounts = Record<ShownStatus, number>

export interface PartAddress {
  readonly train: string
  readonly topology: string
  readonly part: string
}

export function noParts(): StatusCounts {
  return { faulty: 0, degraded: 0, unknown: 0, stale: 0, healthy: 0 }
}

export function sumCounts(all: readonly StatusCounts[]): StatusCounts {
  const sum = noParts()
  for (const counts of all) for (const status of SHOWN_STATUSES) sum[status] += counts[status]
  return sum
}

export function totalOf(counts: StatusCounts): number {
  return SHOWN_STATUSES.reduce((total, status) => total + counts[status], 0)
}

/** The share of parts that have a verdict, and a recent one. */
export function coverageOf(counts: StatusCounts): number {
  return (counts.healthy + counts.degraded + counts.faulty) / Math.max(1, totalOf(counts))
}

export function worstOf(counts: StatusCounts): ShownStatus {
  return SHOWN_STATUSES.find((status) => counts[status] > 0) ?? 'unknown'
}

export function isSimulated(train: string): boolean {
  return train.startsWith('sim-')
}

export function keyOf({ train, topology, part }: PartAddress): string {
  return JSON.stringify([train, topology, part])
}

/** Puts `car2` before `car10`. */
export const compareNames: (a: string, b: string) => number = new Intl.Collator('en', { numeric: true }).compare

/** Whether each word of the search is somewhere in the text, in any letter case. */
export function hasWords(text: string, search: string): boolean {
  const lower = text.toLowerCase()
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => lower.includes(word))
}
