// Every status has its own shape and word as well as its colour.
import type { JSX } from 'preact'
import { type Severity, SEVERITIES } from '../../../schemas/fault.ts'
import { SHOWN_STATUSES, type ShownStatus } from '../../vocabulary.ts'

/** Each fills a square of 16. */
export const GLYPHS: Record<ShownStatus, string> = {
  healthy: 'M3.5 8.5l3 3 6-7',
  degraded: 'M8 3v6M8 12.6v.4',
  faulty: 'M4 4l8 8M12 4l-8 8',
  unknown: 'M5.2 5.6a2.8 2.8 0 1 1 4.2 2.4c-.9.5-1.4 1-1.4 1.8M8 12.8v.3',
  stale: 'M8 2.5a5.5 5.5 0 1 0 .01 0M8 5.5v2.8h2.2',
}

/** The fill of an unknown part in any drawing on the page. */
export function Hatching(): JSX.Element {
  return (
    <svg class="definitions" aria-hidden="true">
      <pattern id="hatch" width="5" height="5" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">
        <rect width="1.6" height="5" />
      </pattern>
    </svg>
  )
}

export function Mark({ status }: { status: ShownStatus }): JSX.Element {
  return (
    <svg class={`mark ${status}`} viewBox="0 0 16 16" aria-hidden="true">
      <path class="glyph" d={GLYPHS[status]} />
    </svg>
  )
}

export function StatusLabel({ status }: { status: ShownStatus }): JSX.Element {
  return (
    <span class="status-label">
      <Mark status={status} />
      {status}
    </span>
  )
}

export function StatusKey(): JSX.Element {
  return (
    <p class="key">
      {SHOWN_STATUSES.map((status) => (
        <StatusLabel status={status} />
      ))}
    </p>
  )
}

export function SeverityTag({ severity, isPast }: { severity: Severity; isPast?: boolean }): JSX.Element {
  if (isPast) return <span class="tag">was {severity}</span>
  return (
    <span class={`tag severity ${severity}`}>
      <span aria-hidden="true">{'▲'.repeat(SEVERITIES.indexOf(severity) + 1)}</span> {severity}
    </span>
  )
}

export function SimulatedTag({ text = 'Simulated data' }: { text?: string }): JSX.Element {
  return <span class="tag simulated">{text}</span>
}
