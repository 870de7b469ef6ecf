// One filter for tiles, queue and CSV. It lives in the address, so that Back, a reload and a shared link all keep it.
import type { Severity } from '../../schemas/fault.ts'
import type { FaultQuery } from './data.ts'
import { navigate, queryOf, useFragment } from './routes.ts'

export interface Filter {
  readonly search?: string
  readonly subsystem?: string
  readonly severity?: Severity
  readonly state?: 'closed'
  /** Days in the reader's zone, both included, as `2026-06-01`. */
  readonly from?: string
  readonly to?: string
  /** The queue's page. */
  readonly after?: string
}

export function useFilter(): [Filter, (change: Filter) => void] {
  const [path, query] = useFragment().split('?')
  const values = Object.fromEntries(new URLSearchParams(query))
  const change = (changed: Filter): void => {
    // A search is one step in the history, and not one for each letter.
    const step = changed.search !== undefined && values.search !== undefined ? 'replace' : 'push'
    navigate(`${path || '#/'}?${queryOf({ ...values, after: undefined, ...changed })}`, step)
  }
  return [values, change]
}

export function isNarrowing({ search, subsystem, severity, state, from, to }: Filter): boolean {
  return Boolean(search?.trim() || subsystem || severity || state || from || to)
}

export function faultQueryOf({ search, subsystem, severity, state, from, to }: Filter): FaultQuery {
  return {
    search,
    topology: subsystem,
    severity,
    state: state ?? 'active',
    from: midnightOf(from, 0),
    to: midnightOf(to, 1),
  }
}

function midnightOf(day: string | undefined, daysLater: number): string | undefined {
  const date = new Date(`${day}T00:00`)
  date.setDate(date.getDate() + daysLater)
  // A year that is still being typed has too few digits.
  return date.getFullYear() >= 1970 && date.getFullYear() <= 9999 ? date.toISOString() : undefined
}
