// Turns the evidence into findings and indicators.
import { keyedStep, type Step } from '../../operators/step.ts'
import { type Assessment, CLEAR_STRENGTH, type Finding } from '../../operators/verdict/assessment.ts'
import * as avro from '../../schemas/avro.ts'
import { renewsValve } from './baseline.ts'
import { type Condition, CONDITIONS, type Skipped } from './cycle.ts'
import { doubtOf } from './doubts.ts'
import { type Test, TEST_NAMES, TESTS, type Weighed } from './evidence.ts'
import { explain } from './explain.ts'
import { featureIndicators } from './features.ts'
import type { Fleet } from './fleet.ts'
import type { Learning } from './judged.ts'
import { CLASS_CODES, svmClassOf, testsByCondition } from './name-fault.ts'
import type { InContext } from './peers.ts'
import { type Stop, stopOf, stopSchema } from './plots.ts'

/** Enough to reach back past the onset of most faults. */
const SHOWN_STOPS = 30
const recentSchema = avro.record('RecentStops', { stops: avro.array(stopSchema) })

export function assessValves(fleet: Fleet): Step<Weighed, Assessment | Skipped> {
  return keyedStep<Weighed, Assessment | Skipped, avro.Infer<typeof recentSchema>>({
    name: 'assess',
    scope: 'part',
    lanes: 'separate',
    state: { schema: recentSchema, version: 1, initial: () => ({ stops: [] }) },
    onData({ stops }, weighed, context) {
      const cycle = weighed.value.value
      if (cycle.kind === 'skipped') return context.emit(cycle)
      if (cycle.kind === 'learning') return context.emit(assessLearning(cycle, weighed))
      if (stops.push(stopOf(cycle)) > SHOWN_STOPS) stops.shift()
      context.emit(assessCompared(cycle, weighed, stops, fleet))
    },
    onRenewal(recent, renewal) {
      if (renewsValve(renewal)) recent.stops = []
    },
  })
}

export function spanOf({
  fromMicros,
  toMicros,
}: Pick<Learning, 'fromMicros' | 'toMicros'>): Pick<Assessment, 'timeMicros' | 'coveredMicros'> {
  return { timeMicros: toMicros, coveredMicros: toMicros - fromMicros }
}

function findingOf(
  condition: Condition,
  test: Test | null,
  cycle: InContext | Learning,
  { tallies }: Weighed,
  stops: readonly Stop[],
): Finding {
  const strength = test ? tallies[test].strength : 0
  return {
    condition,
    component: null,
    strength,
    ...(test && strength >= 1 && { explanation: explain(condition, test, tallies, cycle, stops) }),
  }
}

function assessLearning(cycle: Learning, weighed: Weighed): Assessment {
  const { features, shiftKpa, learnedCycles } = cycle
  return {
    ...spanOf(cycle),
    reason: `The valve's baseline is being learned, from ${learnedCycles} applications so far.`,
    indicators: {
      ...featureIndicators(features),
      fleetShiftKpa: shiftKpa ?? Number.NaN,
      baselineCycles: learnedCycles,
    },
    findings: [findingOf('internal-leak', 'raised', cycle, weighed, [])],
  }
}

function assessCompared(cycle: InContext, weighed: Weighed, stops: readonly Stop[], fleet: Fleet): Assessment {
  const { scores, shared, zeroShifts, hasPilot } = cycle
  const { tallies, value } = weighed
  const level = scores.level!
  const tests = testsByCondition(tallies, hasPilot)
  const svmClass = svmClassOf(fleet.classifier, cycle)
  const active = TEST_NAMES.filter((test) => scores[TESTS[test][0]])
  const findings = CONDITIONS.filter((condition) => condition !== 'slow-release' || scores.release).map((condition) =>
    findingOf(condition, tests[condition], cycle, weighed, stops),
  )
  return {
    ...spanOf(cycle),
    reason: findings.some(({ strength }) => strength >= CLEAR_STRENGTH) ? undefined : doubtOf(tallies),
    findings,
    indicators: {
      ...featureIndicators(cycle.features),
      shiftKpa: level.value,
      sharedShiftKpa: shared.level!,
      releaseRatio: 1 + (scores.release?.value ?? Number.NaN),
      sprtUp: Math.max(...value.scaled.up),
      sprtDown: Math.max(...value.scaled.down),
      ...Object.fromEntries(active.map((test) => [`${test}Evidence`, tallies[test].strength])),
      svmClass: svmClass ? CLASS_CODES[svmClass] : Number.NaN,
      usesPilot: Number(hasPilot),
      peers: cycle.others.length,
      smallestShiftKpa: level.shift + level.allowedBelow,
      smallestLeakKpaPerSecond: scores.decay?.shift ?? Number.NaN,
      smallestReleaseRatio: 1 + (scores.release?.shift ?? Number.NaN),
      cv1ZeroShiftKpa: zeroShifts.cv1?.kpa ?? Number.NaN,
      bcZeroShiftKpa: zeroShifts.bc?.kpa ?? Number.NaN,
    },
  }
}
