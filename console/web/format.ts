import type { FaultBrief } from '../views.ts'

export const MINUTE_MS = 60_000
export const HOUR_MS = 60 * MINUTE_MS
export const DAY_MS = 24 * HOUR_MS

const WHOLE = new Intl.NumberFormat('en', { maximumFractionDigits: 0 })
const FOUR_DIGITS = new Intl.NumberFormat('en', { maximumSignificantDigits: 4 })
const FULL_TIME = new Intl.DateTimeFormat('en-GB', {
  day: 'numeric',
  month: 'short',
  year: 'numeric',
  hour: '2-digit',
  minute: '2-digit',
  second: '2-digit',
  timeZoneName: 'short',
})

/** In the reader's own time zone, which it names. */
export function formatTime(time: string | number): string {
  return FULL_TIME.format(new Date(time))
}

/** The server writes times in UTC. People read them in the zone in which they type them. */
export function inLocalTime(text: string): string {
  return text.replaceAll(/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z/g, (time) => formatTime(time))
}

export function microsOf(time: string): number {
  return Date.parse(time) * 1000
}

export function formatSpan(ms: number): string {
  if (ms >= 2 * DAY_MS) return `${Math.round(ms / DAY_MS)} d`
  if (ms >= 2 * HOUR_MS) return `${Math.round(ms / HOUR_MS)} h`
  return ms >= 2 * MINUTE_MS ? `${Math.round(ms / MINUTE_MS)} min` : `${Math.round(Math.max(0, ms) / 1000)} s`
}

export function formatAge(time: string, nowMs: number): string {
  return formatSpan(nowMs - Date.parse(time))
}

export function formatNumber(value: number): string {
  const size = Math.abs(value)
  if (size !== 0 && (size < 1e-4 || size >= 1e12)) return value.toExponential(2)
  return (size >= 1000 ? WHOLE : FOUR_DIGITS).format(value)
}

export function formatAmount(value: number, unit = ''): string {
  return `${formatNumber(value)} ${unit}`.trim()
}

/** Never rounds up to all, or down to none. */
export function formatShare(share: number): string {
  if (share > 0 && share < 0.01) return '<1%'
  return share > 0.99 && share < 1 ? '>99%' : `${Math.round(share * 100)}%`
}

export function countOf(count: number, noun: string): string {
  return `${formatNumber(count)} ${noun}${count === 1 ? '' : 's'}`
}

/** `internal-leak` and `leakRate` as people write them. */
export function wordsOf(name: string): string {
  const words = name
    .replaceAll(/-|(?<=[a-z\d])(?=[A-Z][a-z])/g, ' ')
    .replaceAll(/ [A-Z](?=[a-z])/g, (initial) => initial.toLowerCase())
    .replaceAll(/\b(igbt|rms|sprt|svm)\b/g, (initials) => initials.toUpperCase())
  return words.charAt(0).toUpperCase() + words.slice(1)
}

/** Conditions whose names do not read as a fault. Any other, such as a user's limit, is shown as its own words. */
const CONDITION_WORDS = new Map([
  ['dragging', 'Dragging brake'],
  ['low-pressure', 'Low brake pressure'],
  ['slow-release', 'Slow brake release'],
  ['sensor', 'Sensor fault'],
])

export function conditionWordsOf(condition: string): string {
  return CONDITION_WORDS.get(condition) ?? wordsOf(condition)
}

export function titleOf({ condition, component }: Pick<FaultBrief, 'condition' | 'component'>): string {
  return component === null ? conditionWordsOf(condition) : `${conditionWordsOf(condition)} at ${component}`
}
