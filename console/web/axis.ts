import { scaleLinear, scaleTime } from 'd3-scale'
import { DAY_MS, formatNumber, MINUTE_MS } from './format.ts'

type Span = [number, number]

export interface Axis {
  /** A value's place in pixels. */
  readonly at: (value: number) => number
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

/** d3 takes the count as a hint, and labels would overlap if it gave more. */
function ticksOf<Tick>(scale: { ticks(count: number): Tick[] }, mostTicks: number): Tick[] {
  const candidates = [1, 0.7, 0.5, 0.3].map((share) => scale.ticks(share * mostTicks))
  return candidates.find(({ length }) => length <= mostTicks + 1) ?? candidates.at(-1)!
}

export function numberAxis(extent: Span, pixels: Span, mostTicks: number): Axis {
  const at = scaleLinear(extent, pixels)
  const values = ticksOf(at, mostTicks)
  const short = values.map(formatNumber)
  const labels =
    new Set(short).size === short.length ? short : values.map((value) => `${Number(value.toPrecision(10))}`)
  return { at, ticks: values.map((value, index) => ({ value, label: labels[index] })) }
}

/** Reaches a round number at both ends, so that no line runs along the frame. */
export function valueAxis([low, high]: Span, pixels: Span, ticks: number): Axis {
  const size = Math.max(Math.abs(low), Math.abs(high))
  const margin = high - low < size * 1e-6 ? size * 0.1 : 0
  const ends = scaleLinear([low - margin, high + margin], pixels).nice(ticks - 1)
  return numberAxis(ends.domain() as Span, pixels, ticks)
}

/** Over microseconds, with ticks on round local times. */
export function timeAxis(extent: Span, pixels: Span, mostTicks: number): Axis {
  const extentMs = [Math.ceil(extent[0] / 1000), Math.floor(extent[1] / 1000)]
  // d3 has no step between one and five minutes, so ticks are left out where there are too many. Midnight stays.
  const all = scaleTime(extentMs, pixels).ticks(mostTicks)
  const stride = Math.ceil(all.length / Math.floor(mostTicks + 1))
  const kept = Math.max(0, all.findIndex(isMidnight))
  const dates = all.filter((_, at) => (at - kept) % stride === 0)
  const stepMs = (extentMs[1] - extentMs[0]) / dates.length
  const ticks = dates.map((date) => ({ value: date.getTime() * 1000, label: labelOf(date, dates, stepMs) }))
  return { at: scaleLinear(extent, pixels), ticks }
}

function isMidnight(date: Date): boolean {
  return date.getTime() === new Date(date).setHours(0, 0, 0, 0)
}

function labelOf(date: Date, all: readonly Date[], stepMs: number): string {
  const inStyle = (style: Intl.DateTimeFormatOptions): string => date.toLocaleString('en-GB', style)
  const areWhole = (unitMs: number): boolean => all.every((each) => each.getTime() % unitMs === 0)
  if (stepMs >= 14 * DAY_MS) return inStyle({ day: 'numeric', month: 'short', year: '2-digit' })
  if (isMidnight(date)) return inStyle({ day: 'numeric', month: 'short' })
  if (areWhole(MINUTE_MS)) return inStyle({ timeStyle: 'short' })
  // The caption gives the minute. With it here, 02:00.010 would read as two o'clock.
  return areWhole(1000) ? inStyle({ timeStyle: 'medium' }) : `${((date.getTime() % MINUTE_MS) / 1000).toFixed(3)} s`
}
