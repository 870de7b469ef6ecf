import { DAY_MS, formatNumber, HOUR_MS, MINUTE_MS } from './format.ts'

export interface Axis {
  readonly low: number
  readonly high: number
  readonly ticks: readonly { readonly value: number; readonly label: string }[]
}

/** The least and greatest, moved apart where they are too close to draw. */
export function extentOf(lists: Iterable<readonly (number | null)[]>): [number, number] {
  let [low, high] = [Infinity, -Infinity]
  for (const list of lists) {
    for (const value of list) {
      if (value === null) continue
      low = Math.min(low, value)
      high = Math.max(high, value)
    }
  }
  if (low > high) return [0, 1]
  const room = Math.abs(low) * 1e-9 || 1
  return high - low > Math.abs(low) * 1e-14 ? [low, high] : [low - room, high + room]
}

function multiplesOf(step: number, low: number, high: number): number[] {
  const first = Math.ceil(low / step - 1e-9)
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, at) => (first + at) * step + 0)
}

function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least))
  return [1, 2, 5, 10].find((factor) => factor * power >= least)! * power
}

export function numberAxis([low, high]: [number, number], mostTicks: number): Axis {
  const step = roundStep((high - low) / mostTicks)
  const values = multiplesOf(step, low, high)
  const short = values.map(formatNumber)
  const labels =
    new Set(short).size === short.length ? short : values.map((value) => `${Number(value.toPrecision(10))}`)
  return { low, high, ticks: values.map((value, at) => ({ value, label: labels[at] })) }
}

/** Reaches the next tick at both ends, so that no line runs along the frame. */
export function valueAxis([low, high]: [number, number], mostTicks: number): Axis {
  const size = Math.max(Math.abs(low), Math.abs(high))
  const margin = high - low < size * 1e-6 ? size * 0.1 : 0
  const step = roundStep((high - low + 2 * margin) / mostTicks)
  const ends: [number, number] = [Math.floor((low - margin) / step) * step, Math.ceil((high + margin) / step) * step]
  return numberAxis(ends, (ends[1] - ends[0]) / step + 1e-6)
}

const TIME_STEPS_MS = [
  ...[1, 2, 5, 15, 30].map((seconds) => seconds * 1000),
  ...[1, 2, 5, 15, 30].map((minutes) => minutes * MINUTE_MS),
  ...[1, 2, 3, 6, 12].map((hours) => hours * HOUR_MS),
  ...[1, 2, 7, 14, 30, 61, 122].map((days) => days * DAY_MS),
]

/** Over microseconds, with ticks on round local times. */
export function timeAxis([low, high]: [number, number], mostTicks: number): Axis {
  const leastMs = (high - low) / 1000 / mostTicks
  const stepMs =
    leastMs < 500
      ? roundStep(leastMs)
      : (TIME_STEPS_MS.find((step) => step >= leastMs) ?? roundStep(leastMs / DAY_MS) * DAY_MS)
  const offsetAt = (ms: number): number => new Date(ms).getTimezoneOffset() * MINUTE_MS
  const offsetMs = offsetAt(low / 1000)
  const ticks = multiplesOf(stepMs, low / 1000 - offsetMs, high / 1000 - offsetMs).map((localMs) => {
    // Summer time may begin or end along the axis.
    const ms = localMs + (stepMs > HOUR_MS ? offsetAt(localMs + offsetMs) : offsetMs)
    return { value: ms * 1000, label: new Date(ms).toLocaleString('en-GB', styleOf(stepMs, localMs)) }
  })
  return { low, high, ticks }
}

function styleOf(stepMs: number, localMs: number): Intl.DateTimeFormatOptions {
  if (stepMs >= 30 * DAY_MS) return { day: 'numeric', month: 'short', year: '2-digit' }
  if (localMs % DAY_MS === 0) return { day: 'numeric', month: 'short' }
  if (stepMs >= MINUTE_MS) return { timeStyle: 'short' }
  return stepMs >= 1000 ? { timeStyle: 'medium' } : { minute: '2-digit', second: '2-digit', fractionalSecondDigits: 3 }
}
