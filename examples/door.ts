// Finds a door that has become stiff, from the motor current of each closing. It has the usual layers of a detector:
// a sensor check, a baseline, accumulated evidence and an explanation.
import * as tapper from '../index.ts'

const { algorithms, avro, HOUR_MICROS, MINUTE_MICROS } = tapper

/** No door closes on less. */
const LEAST_AMPS = 0.2
const BASELINE_CLOSINGS = 50
/** The rise that is sought, in standard deviations of the baseline. */
const RISE = 3
/** The log-likelihood ratio that opens a fault, and the most that one closing can add, since a passenger may obstruct it. */
const EVIDENCE = { threshold: 20, mostPerClosing: 4 }

interface Closing {
  readonly timeMicros: number
  readonly coveredMicros: number
  readonly amps: number
}

interface Compared extends Closing {
  readonly usualAmps: number
  readonly deviations: number
}

const unresponsive = tapper.sensorAlarm({
  problem: 'unresponsive',
  failAfter: { count: 3 },
  recoverAfter: { count: 20 },
})

const readClosings = tapper.keyedStep<tapper.Frame, Closing, { alarms: tapper.Alarms }>({
  name: 'closings',
  scope: 'part',
  lanes: 'separate',
  state: {
    schema: avro.record('Closings', { alarms: tapper.alarmsSchema }),
    version: 1,
    initial: () => ({ alarms: new Map() }),
  },
  onData({ alarms }, frame, context) {
    const samples = tapper.samplesOf(frame, 'current')!
    const coveredMicros = frame.durationMicros / samples.length
    for (const [index, amps] of samples.entries()) {
      if (Number.isNaN(amps)) continue
      const timeMicros = frame.start + index * coveredMicros
      const detail = `reads ${amps.toFixed(1)} A while the door closes`
      const check = { channel: 'current', timeMicros, nearness: LEAST_AMPS / Math.abs(amps), detail }
      const hasFailed = unresponsive.observe(alarms, check, context)
      // With no word from the detector, the console would show the door as stale, as if no data came.
      if (hasFailed || amps < LEAST_AMPS) context.unknown(timeMicros, 'Its current cannot be believed.')
      else context.emit({ timeMicros, coveredMicros, amps })
    }
  },
  onRenewal: ({ alarms }, renewal) => tapper.renewAlarms(alarms, renewal),
})

const compare = tapper.learnThenFreeze<Closing, Compared, number[], { amps: number; scatterAmps: number }>('baseline', {
  samples: { schema: avro.array(avro.double), initial: () => [] },
  model: avro.record('UsualCurrent', { amps: avro.double, scatterAmps: avro.double }),
  gather: (currents, { amps }) => [...currents, amps],
  isComplete: (currents) => currents.length >= BASELINE_CLOSINGS,
  learn(currents) {
    const amps = algorithms.mean(currents)
    // Coarse readings can all be equal, which would make any change look certain.
    return { amps, scatterAmps: Math.max(algorithms.standardDeviation(currents), 0.02 * amps) }
  },
  whileLearning(currents, { timeMicros }, context) {
    context.unknown(timeMicros, `It has learned ${currents.length} of ${BASELINE_CLOSINGS} closings.`)
  },
  compare(usual, closing, context) {
    context.emit({ ...closing, usualAmps: usual.amps, deviations: (closing.amps - usual.amps) / usual.scatterAmps })
  },
})

const weigh = tapper.accumulate<Compared, 'stiff'>('evidence', {
  thresholds: { stiff: EVIDENCE.threshold },
  observe({ timeMicros, amps, usualAmps, deviations }) {
    const logLikelihoodRatio = Math.min(RISE * (deviations - RISE / 2), EVIDENCE.mostPerClosing)
    return { stiff: { timeMicros, logLikelihoodRatio, size: amps - usualAmps } }
  },
})

const explain = tapper.mapStep<tapper.Accumulated<Compared, 'stiff'>, tapper.Assessment>(
  'explain',
  ({ value: { timeMicros, coveredMicros, amps, usualAmps }, tallies: { stiff } }, context) => {
    const explanation: tapper.Explanation = {
      severity: 'plan',
      sinceMicros: stiff.sinceMicros,
      size: stiff.size,
      summary: `The door closes on ${amps.toFixed(1)} A, and used to take ${usualAmps.toFixed(1)} A.`,
      advice: 'Clean and grease its rail, and check its rollers.',
    }
    const findings = [{ condition: 'stiff', component: null, strength: stiff.strength, explanation }]
    context.emit({ timeMicros, coveredMicros, indicators: { amps, usualAmps }, findings })
  },
)

export default tapper.defineTopology({
  name: 'door',
  input: { channels: [{ name: 'current', unit: 'A', presence: 'required' }] },
  quantities: {
    amps: { label: 'Closing current', member: 'now', unit: 'A', scale: [0, 8], leads: true },
    usualAmps: { label: 'Closing current', member: 'usual', unit: 'A', scale: [0, 8], leads: true },
  },
  limits: { stalled: { channel: 'current', above: 20 } },
  detect: (frames) => frames.pipe(readClosings).pipe(compare).pipe(weigh).pipe(explain),
  faults: { clearAfterMicros: 2 * HOUR_MICROS },
  healthEveryMicros: 10 * MINUTE_MICROS,
})
