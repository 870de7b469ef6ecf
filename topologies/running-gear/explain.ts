// What a depot is told.
import { onsetOf, timeToLimit } from '../../algorithms/trend.ts'
import type { Explanation } from '../../operators/verdict/assessment.ts'
import type { Plot } from '../../schemas/evidence.ts'
import { DAY_MICROS } from '../../schemas/time.ts'
import type { Course } from './assess.ts'
import { FULL_WEAR, QUANTITIES, type Quantity } from './channels.ts'
import { CALLED_BAD_AT, type Verdict } from './grading.ts'
import { WEAR_AT } from './model.ts'
import type { Excursion } from './monitor.ts'

/** Friction and a sensor's mounting wander over days, which a few weeks of trace cannot tell from the trend. */
const WANDER_MICROS = 2 * DAY_MICROS
/** The smoothed index trails fast wear by about this much, so the limit may come that much sooner. */
const LAG_MICROS = DAY_MICROS
/** In wear units. A smaller rise is not worth a mention. */
const NOTABLE_RISE = 0.1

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

export function explainVerdict({ point, wear, basis, deviation }: Verdict, course: Course): Explanation {
  const { noun, inspect } = PLACES.find(({ name }) => name.test(point.name))!
  const measured = QUANTITIES.map((quantity, at) => ({ quantity, rise: basis.residuals[at] })).filter(({ rise }) =>
    Number.isFinite(rise),
  )
  const largest = Math.max(...measured.map(({ rise }) => rise))
  const signs = measured
    .filter(({ rise }) => rise >= Math.min(largest, NOTABLE_RISE))
    .map(({ quantity, rise }) => describeRise(quantity, rise))
  const subject =
    point.condition === 'wear'
      ? `${noun} ${point.name} is ${course.grade === 'faulty' ? 'badly worn' : 'wearing'}`
      : `${point.name} has risen`
  const reference = basis.reference === 'siblings' ? "the same point on the train's other bogies" : 'its own baseline'
  const grounds =
    signs.length > 0
      ? `${signs.join(', ')}${basis.onset === 'sudden' ? ', suddenly,' : ''} against ${reference}`
      : 'its raw readings are graded so'
  const isUrgent = course.grade === 'faulty' || basis.onset === 'sudden'
  // Half of the index's variance wanders along the trace. The other half, its baseline's error, shifts the crossing.
  const noise = { leastDeviation: deviation * Math.SQRT1_2, leastCorrelationTime: deviation > 0 ? WANDER_MICROS : 0 }
  const crossing = course.grade === 'faulty' ? undefined : timeToLimit(course, WEAR_AT.faulty, noise)
  // A bearing that has begun to break up speeds up, so a straight line bounds its time only from above.
  const lagMicros = basis.onset === 'slow' ? LAG_MICROS : Infinity
  const indicator = `${point.name}.wear`
  return {
    severity: isUrgent ? 'urgent' : 'plan',
    sinceMicros: course.times[onsetOf(course)],
    summary: `${subject}: ${grounds}.`,
    advice: isUrgent
      ? `Inspect ${point.name} before it runs another day. ${inspect}.`
      : `Inspect ${point.name} at the next depot visit, and have a replacement ready. ${inspect}.`,
    values: {
      wear,
      ...Object.fromEntries(measured.map(({ quantity, rise }) => [VALUE_NAMES[quantity], sizeOf(quantity, rise)])),
    },
    plots: [
      plotOf(course, `Wear index of ${point.name}`, 'wear index', [
        { name: basis.reference === 'siblings' ? 'siblings' : 'baseline', role: 'reference', level: 0 },
        { name: 'degraded', role: 'limit', level: WEAR_AT.degraded },
        { name: 'faulty', role: 'limit', level: CALLED_BAD_AT },
      ]),
    ],
    outlook: crossing && {
      indicator,
      limit: WEAR_AT.faulty,
      ...crossing,
      earliest: Math.max(course.times.at(-1)!, crossing.earliest - lagMicros),
    },
  }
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

export function explainExcursion(excursion: Excursion, change: 'level' | 'dynamics', course: Course): Explanation {
  const { channel, value, normal } = excursion.furthest
  const { name } = change === 'level' ? channel : excursion.liveliest
  const amount = (size: number): string =>
    `${Number(size.toPrecision(4))} ${channel.unit === '1' ? '' : channel.unit}`.trim()
  const lastCalm = course.values.findLastIndex((level) => level < 0.7)
  return {
    severity: course.grade === 'faulty' ? 'plan' : 'watch',
    sinceMicros: course.times[Math.max(0, lastCalm)],
    summary:
      change === 'level'
        ? `${name} is off its baseline, at ${amount(value)} against a normal ${amount(normal)}.`
        : `${name} fluctuates far more than it did during its baseline.`,
    advice: `The cause is not known. Find out whether the duty has changed, and if not, inspect what ${name} measures and its sensor.`,
    values: { t2: excursion.t2, s2: excursion.s2, ...(change === 'level' && { value, normal }) },
    plots: [
      plotOf(course, 'Distance from the baseline', 'the larger of T and S, over its limit', [
        { name: 'limit', role: 'limit', level: 1 },
      ]),
    ],
  }
}

interface Level {
  readonly name: string
  readonly role: 'reference' | 'limit'
  readonly level: number
}

function plotOf({ times, values }: Course, title: string, yLabel: string, levels: readonly Level[]): Plot {
  const lines = levels.map(({ name, role, level }) => ({ name, role, y: times.map(() => level) }))
  return {
    title,
    xLabel: 'time',
    yLabel,
    x: [...times],
    series: [{ name: 'observed', role: 'observed', y: [...values] }, ...lines],
  }
}
