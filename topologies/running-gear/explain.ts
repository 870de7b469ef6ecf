// What a depot is told.
import { onsetOf, timeToLimit } from '../../algorithms/trend.ts'
import type { Limit } from '../../operators/limits/settings.ts'
import type { Explanation } from '../../operators/verdict/assessment.ts'
import type { Plot } from '../../schemas/evidence.ts'
import type { Accusation } from './blame.ts'
import type { Case } from './cases.ts'
import { layoutOf, type Point, type Quantity } from './channels.ts'
import type { PointEvidence } from './evidence.ts'
import { SLOWEST } from './means.ts'
import { type Grade, WEAR_AT } from './model.ts'
import type { Compared } from './own-baseline.ts'
import { plotReadings, type Recent } from './recent.ts'
import type { SharedRise } from './shared-rise.ts'
import type { Excursion } from './slow-features.ts'
import { BLAME, EVIDENCE, FULL_WEAR, NOTABLE, SENSORS, WANDER_MICROS } from './tuning.ts'

const REFERENCES = {
  siblings: "the same point on the train's other bogies",
  mates: "its baseline and the part's other temperatures",
  duty: 'its own baseline',
}

const PLACES = [
  {
    name: /^A[1-4]$/,
    noun: 'Axle box',
    inspect: 'Turn the wheelset and listen, sample the grease for metal, and check the seals and the tread',
  },
  {
    name: /^B[1-3]$/,
    noun: 'Motor point',
    inspect: "Check the motor's bearings for play, noise and fluting, and its grease and cooling air",
  },
  {
    name: /^C[1-4]$/,
    noun: 'Gearbox point',
    inspect: 'Check the oil level, the magnetic plug and the play of the gearbox bearings',
  },
  {
    name: /^/,
    noun: 'Point',
    inspect: 'Check the bearing for play, noise and lubrication, and the shaft for imbalance',
  },
]

/** The start of a summary, and what to do. */
export function adviseOn(
  { name, condition }: Point,
  grade: Grade,
): Pick<Explanation, 'severity' | 'summary' | 'advice'> {
  const { noun, inspect } = PLACES.find((place) => place.name.test(name))!
  const isBad = grade === 'faulty'
  const when = isBad ? 'before it runs another day' : 'at the next depot visit, and have a replacement ready'
  return {
    // Nothing says that a channel under a free name is on a bearing, and no anomaly is urgent.
    severity: isBad && condition === 'wear' ? 'urgent' : 'plan',
    summary: condition === 'wear' ? `${noun} ${name} is ${isBad ? 'badly worn' : 'wearing'}` : `${name} has risen`,
    advice: `Inspect ${name} ${when}. ${inspect}.`,
  }
}

interface Verdict {
  readonly own: PointEvidence
  readonly accusation: Accusation
  readonly wear: number
  readonly record: Case
}

export function explainWear(
  { own, accusation, wear, record }: Verdict,
  compared: Compared,
  recent: Recent,
  limits: readonly Limit[],
): Explanation {
  const { point, trends } = own
  const { scale, deviation } = accusation
  const { reading, comparisons } = compared
  const lead = trends.reduce((best, next) => (next.rises[scale] > best.rises[scale] ? next : best))
  const risen = trends.filter(
    (trend) =>
      trend === lead || trend.rises[scale] >= Math.max(NOTABLE.rise, NOTABLE.deviations * trend.deviations[scale]),
  )
  const isSudden = scale < SLOWEST - 1 && lead.rises[scale] > lead.rises[SLOWEST] + 2 * BLAME.suddenLead
  const signs = risen.map(({ channel, rises }) => describeRise(channel.quantity, rises[scale])).join(', ')
  const reference = REFERENCES[comparisons[lead.channel.index]?.reference ?? 'duty']
  const readings = plotReadings(recent, lead.channel, limits)
  const doubt = risen.length > 1 ? '' : ' Only one sensor shows it, so the sensor may be to blame.'
  const wasStill = lead.channel.quantity === 'vibration' && latestOf(readings).normal < SENSORS.stillVibration
  const standstill =
    wasStill && !layoutOf(reading.layout).speed
      ? ' If the machine stood during its baseline, record a replacement, so that it is learned while running.'
      : ''
  const { severity, summary, advice } = adviseOn(point, record.grade)
  // Half of the index's variance wanders along the trace. The other half, its baseline's error, shifts the crossing.
  const noise = { leastDeviation: deviation * Math.SQRT1_2, leastCorrelationTime: WANDER_MICROS }
  const crossing = record.grade === 'faulty' ? undefined : timeToLimit(record, WEAR_AT.faulty, noise)
  // The index trails the wear. A bearing that has begun to break up also speeds up, so it may be bad at once.
  const lagMicros = isSudden ? Infinity : EVIDENCE.scales[SLOWEST] * reading.lengthMicros
  const onsetMicros = isSudden ? firstRaisedMicros(readings) - reading.lengthMicros : record.times[onsetOf(record)]
  return {
    severity,
    advice,
    sinceMicros: Math.min(record.sinceMicros, onsetMicros),
    summary: `${summary}: ${signs}${isSudden ? ', suddenly,' : ''} against ${reference}.${quote(readings)}${doubt}${standstill}`,
    size: Math.max(wear, BLAME.leastRise),
    values: {
      ...latestOf(readings),
      wear,
      ...Object.fromEntries(
        trends.map(({ channel: { quantity }, rises }) => [VALUE_NAMES[quantity], sizeOf(quantity, rises[scale])]),
      ),
    },
    plots: [
      readings,
      plotTrace(record, `Wear index of ${point.name}`, 'wear index', {
        degraded: WEAR_AT.degraded,
        faulty: WEAR_AT.faulty,
      }),
    ],
    outlook: crossing && {
      indicator: point.indicator,
      limit: WEAR_AT.faulty,
      ...crossing,
      earliest: Math.max(record.times.at(-1)!, crossing.earliest - lagMicros),
    },
  }
}

/** From when the readings have been at least half as far above what is expected as now. Load may have excused that for hours. */
function firstRaisedMicros({ x, series: [observed, expected] }: Plot): number {
  const excesses = observed.y.map((value, at) => value - expected.y[at])
  return x[excesses.findLastIndex((excess) => excess < excesses.at(-1)! / 2) + 1] ?? Infinity
}

function latestOf({ series }: Plot): Record<string, number> {
  const names: Record<string, string> = {
    observed: 'value',
    expected: 'normal',
    'other bogies': 'peers',
    limit: 'limit',
  }
  return Object.fromEntries(series.flatMap(({ name, y }) => (y.length > 0 ? [[names[name], y.at(-1)!]] : [])))
}

/** A sentence on the last window. */
function quote(plot: Plot): string {
  const { value, normal, peers } = latestOf(plot)
  if (value === undefined) return ''
  const amount = (size: number): string => `${Number(size.toPrecision(4))} ${plot.yLabel}`.trim()
  const others = peers === undefined ? '' : `, and the other bogies read ${amount(peers)}`
  return ` ${plot.title} last averaged ${amount(value)} where ${amount(normal)} was expected${others}.`
}

const VALUE_NAMES = { temperature: 'heatingRisePercent', vibration: 'vibrationRisePercent', impact: 'impactRiseDb' }

function sizeOf(quantity: Quantity, rise: number): number {
  return quantity === 'impact' ? rise * FULL_WEAR.impact : 100 * Math.expm1(rise * FULL_WEAR[quantity])
}

export function describeRise(quantity: Quantity, rise: number): string {
  const size = sizeOf(quantity, rise)
  if (quantity === 'impact') return `impact is up ${size.toFixed(1)} dB`
  return `${quantity === 'temperature' ? 'heating above ambient' : quantity} is up ${size.toFixed(0)}%`
}

export function explainExcursion(
  excursion: Excursion,
  record: Case,
  recent: Recent,
  limits: readonly Limit[],
): Explanation {
  const [name, ...more] = excursion.names
  const channel = layoutOf(recent.layout).channels.find((other) => other.name === name)
  const readings = channel ? [plotReadings(recent, channel, limits)] : []
  const what =
    excursion.change === 'level' ? 'is off its baseline' : 'fluctuates far more than it did during its baseline'
  const others = more.length > 0 ? `, together with ${more.join(' and ')}` : ''
  return {
    severity: record.grade === 'faulty' ? 'plan' : 'watch',
    sinceMicros: record.sinceMicros,
    summary: `${name} ${what}${others}.${readings.map(quote).join('')}`,
    advice: `The cause is not known. Find out whether the duty has changed, and if not, inspect what ${name} measures and its sensor.`,
    size: excursion.evidence,
    values: { ...readings.map(latestOf)[0], t2: excursion.t / EVIDENCE.limit, s2: excursion.s / EVIDENCE.limit },
    plots: [
      ...readings,
      plotTrace(record, 'Distance from the baseline', 'the highest statistic, over its limit', { limit: 1 }),
    ],
  }
}

export function explainShared(
  { own: { point }, lead, by, rise }: SharedRise,
  record: Case,
  recent: Recent,
  limits: readonly Limit[],
): Explanation {
  const isAgainstPast = by === 'train' || !lead.isAgainstSiblings
  const readings = plotReadings(recent, lead.channel, limits, isAgainstPast ? 'past' : 'reference')
  const sign = describeRise(lead.channel.quantity, by === 'train' ? lead.sharedRise : rise)
  const what = by === 'train' ? 'has changed on the whole train' : 'runs hot together with other points'
  const inspect =
    by === 'train'
      ? 'inspect this point on one bogie'
      : `check ${point.name} and the points near it for a binding brake, lubrication and cooling`
  return {
    severity: record.grade === 'faulty' ? 'plan' : 'watch',
    sinceMicros: record.times[onsetOf(record)],
    summary: `${point.name} ${what}, so no bearing is blamed: ${sign} against ${REFERENCES[isAgainstPast ? 'duty' : 'siblings']}.${quote(readings)}`,
    advice: `Find out whether the route, load, weather or grease has changed. If not, ${inspect}.`,
    values: latestOf(readings),
    plots: [readings, plotTrace(record, `Shared rise of ${point.name}`, 'wear units', { limit: BLAME.sharedRise })],
  }
}

function plotTrace({ times, values }: Case, title: string, yLabel: string, limits: Record<string, number>): Plot {
  const lines = Object.entries(limits).map(([name, level]) => ({
    name,
    role: 'limit' as const,
    y: times.map(() => level),
  }))
  return {
    title,
    xLabel: 'time',
    yLabel,
    x: [...times],
    series: [{ name: 'observed', role: 'observed', y: [...values] }, ...lines],
  }
}
