import type { MaintenanceEvent } from '../schemas/event.ts'
import { formatInstant } from '../schemas/time.ts'
import type { EventWarnings } from '../workflows/analysis/event-audit.ts'

const MAX_LISTED = 20

export function formatEvent({ kind, train, part, component, effective }: MaintenanceEvent): string {
  return `${kind} for ${[train, part, component].filter(Boolean).join(' ')}, effective ${formatInstant(effective)}`
}

export function formatEventWarnings(all: readonly EventWarnings[]): string {
  const lines = all.slice(0, MAX_LISTED).map(({ event, warnings }) => `${formatEvent(event)}: ${warnings.join(' ')}`)
  const more = all.length > MAX_LISTED ? [`… and ${all.length - MAX_LISTED} more, which --json gives.`] : []
  return ['Warnings on events:', ...lines, ...more].join('\n  ')
}
