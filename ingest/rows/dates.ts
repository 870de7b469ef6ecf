// Dates and times as people write them, and the zones that they are in.
import { createRequire } from 'node:module'
import { LRUCache } from 'lru-cache'
import { HOUR_MICROS, MINUTE_MICROS, SECOND_MICROS } from '../../schemas/time.ts'
import type { DateOrder } from '../mapping/schema.ts'
import { badRow, quoted } from '../tables/table.ts'

const MONTHS = 'january february march april may june july august september october november december'.split(' ')
const CLOCK = /(?:^|,? +|[T_])(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?([ap]m)? ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?$/i
const DATE = /^(?:[a-z]{3,9}day,? |[a-z]{3}, )?(\d{1,4}|[a-z]{3,9})([-/. ]) ?(\d\d?|[a-z]{3,9}),?[-/. ] ?(\d{1,4})$/i
const COMPACT = /^(\d{4})-?(\d\d)-?(\d\d)[T_ -]?(\d\d)[-_]?(\d\d)[-_]?(\d\d)(Z?)$/
const MAX_TIME_CHARACTERS = 80

/** What a clock showed, counted as if it were in UTC, and its offset if the text gives one. */
export interface WallTime {
  readonly wallMicros: number
  readonly offsetMicros: number | undefined
}

function splitDateAndClock(raw: string): [date: string, clock: RegExpExecArray | null] {
  const text = raw.slice(0, MAX_TIME_CHARACTERS).trim().replaceAll(/\s+/g, ' ').replace(COMPACT, '$1-$2-$3T$4:$5:$6$7')
  const clock = CLOCK.exec(text)
  return [clock ? text.slice(0, clock.index) : text, clock]
}

function clockTime(clock: RegExpExecArray | null): WallTime | undefined {
  const [, hours = '0', minutes = '0', seconds = '0', fraction = '0', half, zone] = clock ?? []
  if (Number(hours) > (half ? 12 : 23) || Number(minutes) > 59 || Number(seconds) > 59) return undefined
  const hour = half ? (Number(hours) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hours)
  const wallMicros =
    hour * HOUR_MICROS + Number(minutes) * MINUTE_MICROS + Math.round(Number(`${seconds}.${fraction}`) * SECOND_MICROS)
  if (zone === undefined) return { wallMicros, offsetMicros: undefined }
  const [, sign = '+', zoneHours = '0', zoneMinutes = '0'] = /([+-])(\d\d):?(\d\d)?/.exec(zone) ?? []
  if (Number(zoneHours) > 18 || Number(zoneMinutes) > 59) return undefined
  const offsetMicros = Number(zoneHours) * HOUR_MICROS + Number(zoneMinutes) * MINUTE_MICROS
  return { wallMicros, offsetMicros: sign === '-' ? -offsetMicros : offsetMicros }
}

export function parseTimeOfDay(text: string): WallTime | undefined {
  const [date, clock] = splitDateAndClock(text)
  return date === '' && clock ? clockTime(clock) : undefined
}

/** The order that a date's own text proves, `ambiguous` if it proves none, or undefined if it is no date. */
export function dateOrderOf(text: string): DateOrder | 'ambiguous' | undefined {
  return orderOf(DATE.exec(splitDateAndClock(text)[0]))
}

const monthOf = (word: string): number => MONTHS.findIndex((name) => name.startsWith(word.toLowerCase()))

function orderOf(date: RegExpExecArray | null): DateOrder | 'ambiguous' | undefined {
  if (!date) return undefined
  const [, first, separator, second, third] = date
  if (/^\d{4}$/.test(first)) return 'iso'
  if (/^\d{3}$/.test(first)) return undefined
  if (/\D/.test(first)) return monthOf(first) < 0 ? undefined : 'month-first'
  if (/\D/.test(second)) return monthOf(second) < 0 ? undefined : 'day-first'
  if (third.length < 4) return 'ambiguous'
  // Nobody writes the month first with points.
  if (Number(first) > 12 || separator === '.') return 'day-first'
  return Number(second) > 12 ? 'month-first' : 'ambiguous'
}

export function parseWallTime(text: string, order: DateOrder): WallTime | undefined {
  const [dateText, clock] = splitDateAndClock(text)
  const date = DATE.exec(dateText)
  const time = clockTime(clock)
  if (!date || !time) return undefined
  const [, first, , second, third] = date
  const selfEvident = first.length > 2 || /\D/.test(second)
  // A year of two digits needs a stated order, since nothing else shows which part it is.
  if (order === 'iso' && !selfEvident) return undefined
  const shown = selfEvident ? orderOf(date) : order
  if (shown === undefined || shown === 'ambiguous') return undefined
  const [yearText, monthText, day] = {
    iso: [first, second, third],
    'year-first': [first, second, third],
    'day-first': [third, second, first],
    'month-first': [third, first, second],
  }[shown]
  const named = /\D/.test(monthText)
  const month = named ? monthOf(monthText) : Number(monthText) - 1
  const year = yearText.length === 2 ? 2000 + Number(yearText) : Number(yearText)
  const midnight = new Date(Date.UTC(year, month, Number(day)))
  if (day.length > 2 || midnight.getUTCFullYear() !== year || midnight.getUTCMonth() !== month) return undefined
  return { wallMicros: midnight.getTime() * 1000 + time.wallMicros, offsetMicros: time.offsetMicros }
}

/** Clocks change on a quarter of an hour, so one look-up serves for that long. */
const OFFSET_SPAN_MICROS = 15 * MINUTE_MICROS

/** Turns a wall clock's reading into UTC. One that a clock change skips or repeats is a bad row. */
export function zoneConverter(zone: string): (wallMicros: number, cell: unknown) => number {
  if (zone.toUpperCase() === 'UTC') return (wallMicros) => wallMicros
  // Loaded here, because most files need no zone and every command would pay for it at its start.
  const { Temporal } = createRequire(import.meta.url)('temporal-polyfill') as typeof import('temporal-polyfill')
  const offsets = new LRUCache<number, number | 'twice' | 'never'>({ maxSize: 100_000, sizeCalculation: () => 1 })
  return (wallMicros, cell) => {
    const span = Math.floor(wallMicros / OFFSET_SPAN_MICROS)
    let offset = offsets.get(span)
    if (offset === undefined) {
      const wall = Temporal.PlainDateTime.from(new Date((span * OFFSET_SPAN_MICROS) / 1000).toISOString().slice(0, -1))
      const earlier = wall.toZonedDateTime(zone, { disambiguation: 'earlier' })
      if (earlier.equals(wall.toZonedDateTime(zone, { disambiguation: 'later' })))
        offset = earlier.offsetNanoseconds / 1000
      else offset = earlier.toPlainDateTime().equals(wall) ? 'twice' : 'never'
      offsets.set(span, offset)
    }
    if (typeof offset === 'number') return wallMicros - offset
    throw badRow(
      `The local time ${quoted(cell)} ${offset === 'twice' ? 'came twice' : 'never came'} in ${zone}, because the clocks ` +
        'changed. Export times in UTC or with their offset.',
    )
  }
}
