// A part's windows beside what was expected of them, which a fault shows as its evidence.
import type { Limit } from '../../operators/limits/settings.ts'
import * as avro from '../../schemas/avro.ts'
import type { Plot } from '../../schemas/evidence.ts'
import { conversionBetween, printedUnitOf } from '../../schemas/units.ts'
import { type LaidOutChannel, layoutOf, MISSING } from './channels.ts'
import type { Watched } from './slow-features.ts'

/** A row has these values for each channel. `PAST` is what its duty alone leads one to expect. */
const [LEVEL, EXPECTED, PEERS, PAST, STRIDE] = [0, 1, 2, 3, 4]

const rowSchema = avro.record('RecentWindow', {
  timeMicros: avro.double,
  values: avro.float32Array,
  /** Whether a finding first reached its limit in this window. */
  isOpening: avro.boolean,
})
export const recentSchema = avro.record('Recent', { layout: avro.string, rows: avro.array(rowSchema) })
export type Recent = avro.Infer<typeof recentSchema>

/** A calm part keeps only enough to show where a sudden rise began, so that its state stays small. */
const ROWS = { calm: 3, troubled: 48 }

export function remember(recent: Recent, { compared, excursions }: Watched): void {
  const { layout, levels, timeMicros } = compared.reading
  if (recent.layout !== layout || timeMicros <= (recent.rows.at(-1)?.timeMicros ?? 0)) recent.rows = []
  const values = new Float32Array(STRIDE * levels.length).fill(MISSING)
  for (let index = 0; index < levels.length; index++) {
    const comparison = compared.comparisons[index]
    values[STRIDE * index + LEVEL] = levels[index]
    if (!comparison) continue
    values[STRIDE * index + EXPECTED] = comparison.departure.expected
    values[STRIDE * index + PEERS] = comparison.peers
    values[STRIDE * index + PAST] = comparison.past?.expected ?? MISSING
  }
  for (const { expected } of excursions) {
    for (const { name, index } of layoutOf(layout).channels) {
      if (Number.isFinite(expected.get(name))) values[STRIDE * index + EXPECTED] = expected.get(name)!
    }
  }
  recent.layout = layout
  recent.rows.push({ timeMicros, values, isOpening: false })
}

/** A troubled part keeps the whole span since it was calm, thinned where its rows lie closest together. */
export function thin({ rows }: Recent, isCalm: boolean): void {
  if (isCalm) return void rows.splice(0, rows.length - ROWS.calm)
  if (rows.length <= ROWS.troubled) return
  const gaps = rows
    .slice(1, -ROWS.calm)
    .map(({ isOpening }, before) => (isOpening ? Infinity : rows[before + 2].timeMicros - rows[before].timeMicros))
  rows.splice(1 + gaps.indexOf(Math.min(...gaps)), 1)
}

/** In the channel's own unit: what was read and expected, and the siblings and the fixed limit where there are any. */
export function plotReadings(
  { layout, rows }: Recent,
  { index, name, unit }: LaidOutChannel,
  limits: readonly Limit[],
  against: 'reference' | 'past' = 'reference',
): Plot {
  const [from, expected] = [STRIDE * index, against === 'past' ? PAST : EXPECTED]
  const has = (place: number, { values }: Recent['rows'][number]): boolean => values[from + place] !== MISSING
  const places = [LEVEL, expected]
  const latest = rows.findLast((row) => has(expected, row))
  if (latest && has(PEERS, latest)) places.push(PEERS)
  const judged = rows.filter((row) => places.every((place) => has(place, row)))
  const inUnit = layoutOf(layout).logFloors[index] > 0 ? Math.exp : (level: number): number => level
  const series: Plot['series'] = places.map((place, at) => ({
    name: ['observed', 'expected', 'other bogies'][at],
    role: place === LEVEL ? 'observed' : 'reference',
    y: judged.map(({ values }) => inUnit(values[from + place])),
  }))
  const limit = Math.min(...limits.filter(({ channels }) => channels.test(name)).map((each) => levelOf(each, unit)))
  if (limit < Infinity) series.push({ name: 'limit', role: 'limit', y: judged.map(() => limit) })
  const x = judged.map(({ timeMicros }) => timeMicros)
  return { title: name, xLabel: 'time', yLabel: printedUnitOf(unit), x, series }
}

function levelOf({ above, unit: own }: Limit, unit: string): number {
  const { scale, offset } = conversionBetween(own ?? unit, unit) ?? { scale: 1, offset: 0 }
  return above * scale + offset
}
