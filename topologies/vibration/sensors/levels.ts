// Checks each point's level against its speed. A sensor that has come off its box or lost its supply gives only its own
// noise, which would pass for a sound bearing. A speed that is stuck at 0 would pass for a train at rest.
import { touches } from '../../../operators/item.ts'
import { alarmsSchema, renewAlarms, sensorAlarm } from '../../../operators/kit/sensor-alarm.ts'
import { type Context, keyedStep, type Step } from '../../../operators/step.ts'
import * as avro from '../../../schemas/avro.ts'
import { FRAME_LIMITS } from '../../../schemas/frame.ts'
import type { Reading, Readings } from '../diagnose.ts'
import { decibels, learn, type Past, pastSchema, usualNear } from '../past.ts'
import { ACCELERATION, CALIBRATED } from '../seconds.ts'
import { siblingsOf } from '../siblings.ts'
import { LOUD, MOVING_DB, PAST, QUIET, SEVERITY, WINDOW } from '../tuning.ts'
import type { SlowPoint } from '../windows.ts'

export interface Believed extends Reading {
  /** How far it is over the most that its past suggests at this speed. NaN until it has a past. */
  readonly overPastDb: number
}

export interface Checked extends Omit<Readings, 'readings'> {
  readonly readings: readonly Believed[]
}

const stateSchema = avro.record('SensorLevels', {
  alarms: alarmsSchema,
  points: avro.map('NamedPointPast', avro.record('PointPast', { unit: avro.string, past: pastSchema })),
})
type State = avro.Infer<typeof stateSchema>

/** Three or four captures of 4 s. */
const DEBOUNCE = { failAfter: { count: 12 }, recoverAfter: { count: 12 } }
const unresponsive = sensorAlarm({ problem: 'unresponsive', ...DEBOUNCE })
const contradicted = sensorAlarm({ problem: 'contradicted', ...DEBOUNCE })

/** Drops the reading of a point that is too quiet, and learns the others' usual levels. */
export const checkLevels: Step<Readings, Checked> = keyedStep<Readings, Checked, State>({
  name: 'levels',
  scope: 'part',
  lanes: 'separate',
  state: {
    schema: stateSchema,
    version: 1,
    maxBytes: 256 << 10,
    initial: () => ({ alarms: new Map(), points: new Map() }),
  },
  onData(state, all, context) {
    const problems = [...all.problems, ...checkSpeeds(state, all, context)]
    const readings = all.readings.flatMap((reading): Believed[] => {
      const { point, shaftHz, quietest, lines } = reading
      const past = pastOf(state, reading)
      const { nearness, detail } = quietnessOf(reading, siblingsOf(reading, all.readings), past)
      const check = { channel: point + ACCELERATION, timeMicros: all.endMicros, nearness, detail }
      if (unresponsive.observe(state.alarms, check, context) || nearness > 1 || quietest.bandsDb === -Infinity) {
        problems.push(`${point} is too quiet to be believed.`)
        return []
      }
      const { wholeDb, fasterDb } = usualNear(past, shaftHz)
      const overPastDb = quietest.wholeDb - wholeDb - PAST.steepestPower * Math.max(0, fasterDb)
      const isStruck = lines.some(({ isEvidence, share }) => isEvidence && share >= SEVERITY.planShare)
      if (!isStruck && !(overPastDb > LOUD.overPastDb)) learn(past, shaftHz, quietest)
      return [{ ...reading, overPastDb }]
    })
    context.emit({ ...all, readings, problems })
  },
  onRenewal({ alarms, points }, renewal) {
    renewAlarms(alarms, renewal)
    for (const point of points.keys()) if (touches(renewal.component, point + ACCELERATION)) points.delete(point)
  },
})

/** The least recently heard point comes first, and makes room. */
function pastOf({ points }: State, { point, unit }: Pick<Reading, 'point' | 'unit'>): Past {
  const known = points.get(point)
  const past: Past = known?.unit === unit ? known.past : new Map()
  points.delete(point)
  if (points.size >= FRAME_LIMITS.channels) points.delete(points.keys().next().value!)
  points.set(point, { unit, past })
  return past
}

/** Against the highest of three references. It takes two siblings, since a single one may be loud. */
function quietnessOf(reading: Reading, siblings: readonly Reading[], past: Past): { nearness: number; detail: string } {
  const { unit, drive, shaftHz, quietest } = reading
  const { bandsDb, fasterDb } = usualNear(past, shaftHz)
  const references = {
    'any of its siblings': siblings.length > 1 && Math.min(...siblings.map((other) => other.quietest.bandsDb)),
    'it used to': past.size > 0 && bandsDb + PAST.steepestPower * Math.min(0, fasterDb),
    'a quiet bearing at this speed': unit === CALIBRATED && decibels(QUIET.rmsPerHz[drive] * shaftHz),
  }
  const [[against, referenceDb] = ['', Number.NaN]] = Object.entries(references)
    .filter((entry): entry is [string, number] => entry[1] !== false)
    .toSorted(([, a], [, b]) => b - a)
  const underDb = referenceDb - quietest.bandsDb
  const amount = Number.isFinite(underDb) ? `${underDb.toFixed(0)} dB` : 'far'
  return { nearness: underDb / QUIET.underDb, detail: `reads ${amount} less than ${against}` }
}

/** Says why the points that hardly turn may not be at rest. A speed is blamed only if all of its points contradict it. */
function checkSpeeds(state: State, { endMicros, readings, slow }: Readings, context: Context<never>): string[] {
  const channelOf = ({ point, drive }: Reading | SlowPoint): string => (drive === 'wheel' ? 'speed' : `${point}.shaft`)
  const overCrawlDb = (own: SlowPoint): number => {
    const { wholeDb, fasterDb } = usualNear(pastOf(state, own), WINDOW.leastRevolutions / WINDOW.mostSeconds)
    return decibels(own.rms) - wholeDb - fasterDb
  }
  const standing = slow.filter(({ isStarting }) => !isStarting)
  const detail = 'says that the wheels hardly turn, while they vibrate as they do when running'
  return [...new Set([...readings, ...standing].map(channelOf))].flatMap((channel) => {
    const overDb = standing.filter((own) => channelOf(own) === channel).map(overCrawlDb)
    const nearness = overDb.length === 0 ? 0 : Math.max(0, Math.min(...overDb)) / MOVING_DB
    contradicted.observe(state.alarms, { channel, timeMicros: endMicros, nearness, detail }, context)
    return overDb.some((db) => db > 0) ? [`It vibrates more than its ${channel} reading explains.`] : []
  })
}
