// What a depot is told when a limit is passed. Every number is a reading as it was sent.
import type { Plot } from '../../schemas/evidence.ts'
import { formatDuration, MINUTE_MICROS } from '../../schemas/time.ts'
import type { Explanation } from '../verdict/assessment.ts'
import type { Target } from './plan.ts'
import type { Limit } from './settings.ts'
import { ABSENT, type Sample, type Watch } from './watch.ts'

const SHOWN_UNITS = new Map([
  ['Cel', { level: '°C', difference: 'K' }],
  ['1', { level: '', difference: '' }],
])

export function explainLimit(limit: Limit, target: Target, watch: Watch, sample: Sample): Explanation {
  const { channel, unit } = target
  const { peers, timeMicros } = sample
  const reading = watch.quotedReading
  const shown = SHOWN_UNITS.get(unit) ?? { level: unit, difference: unit }
  const amount = (value: number, kind: keyof typeof shown = 'level'): string =>
    `${Number(value.toPrecision(4))} ${shown[kind]}`.trim()
  const points = pointsOf(watch, sample)
  const [first] = points.filter((point) => point.timeMicros < watch.sinceMicros).slice(-1)
  const lead = reading - peers

  const breaches: string[] = []
  if (reading >= limit.above) breaches.push(`over its limit of ${amount(limit.above)}`)
  if (reading <= limit.below) breaches.push(`under its limit of ${amount(limit.below)}`)
  if (lead >= limit.abovePeers || -lead >= limit.belowPeers) {
    const [side, bound] = lead > 0 ? ['over', limit.abovePeers] : ['under', limit.belowPeers]
    const others = `its peers on the train, which read ${amount(peers)}`
    breaches.push(
      `${amount(Math.abs(lead), 'difference')} ${side} ${others} (the limit is ${amount(bound, 'difference')})`,
    )
  }
  if (watch.riseLead >= 0 && first) {
    const rate = ((reading - first.reading) * MINUTE_MICROS) / (timeMicros - first.timeMicros)
    const span = formatDuration(timeMicros - first.timeMicros)
    breaches.push(
      `up from ${amount(first.reading)} in ${span}, or ${amount(Number(rate.toPrecision(2)), 'difference')} a minute`,
    )
  }
  if (watch.frozen === 'end-of-range') breaches.push("where it has stayed, which may be the end of the sensor's range")
  const gates = limit.while.map(({ channel: other, above, below }) =>
    below < Infinity ? ` while ${other} is under ${below}` : ` while ${other} is over ${above}`,
  )
  const advice = limit.advice ?? `Inspect what ${channel} measures.`
  const bound = [limit.above, limit.below].find(Number.isFinite) ?? Number.NaN
  return {
    severity: limit.severity,
    sinceMicros: watch.sinceMicros,
    summary: `${[`${channel} reads ${amount(reading)}${gates.join(' and')}`, ...breaches].join(', ')}.`,
    advice: `${advice} The sensor may be to blame, so check it if the part is sound.`,
    values: { reading, peers, limit: bound },
    plots: [plotOf(limit, target, points)],
  }
}

type Point = Pick<Sample, 'timeMicros' | 'reading' | 'peers'>

function pointsOf({ trace }: Watch, newest: Sample): Point[] {
  const points: Point[] = []
  for (let at = 0; at < trace.length && trace[at] < newest.timeMicros; at += 3) {
    points.push({ timeMicros: trace[at], reading: trace[at + 1], peers: trace[at + 2] })
  }
  return [...points, { ...newest }]
}

function plotOf(limit: Limit, { channel, unit }: Target, points: readonly Point[]): Plot {
  const peers = points.map((point) => (point.peers === ABSENT ? Number.NaN : point.peers))
  const series: Plot['series'] = [
    { name: channel, role: 'observed', y: points.map(({ reading }) => reading) },
    { name: 'peers', role: 'reference', y: peers },
    { name: 'limit', role: 'limit', y: points.map(() => limit.above) },
    { name: 'lower limit', role: 'limit', y: points.map(() => limit.below) },
    { name: 'limit over peers', role: 'limit', y: peers.map((median) => median + limit.abovePeers) },
    { name: 'limit under peers', role: 'limit', y: peers.map((median) => median - limit.belowPeers) },
  ]
  return {
    title: `${channel} against its limit`,
    xLabel: 'time',
    yLabel: `${channel} [${unit}]`,
    x: points.map(({ timeMicros }) => Math.round(timeMicros)),
    series: series.filter(({ y }) => Number.isFinite(y.at(-1))),
  }
}
