import { classifySvm } from '../../algorithms/svm/index.ts'
import { mapStep, type Step } from '../../operators/step.ts'
import type { Assessment, Finding } from '../../operators/verdict/assessment.ts'
import type { Learning } from './baseline.ts'
import type { Compared } from './compare.ts'
import type { Cycle, CycleClass, Leak, Skipped } from './cycle.ts'
import type { LeakTest, Weighed } from './evidence.ts'
import { explainLeak } from './explain.ts'
import { coversLevel, type Fleet } from './fleet.ts'

/** The classifier's answer as an indicator: the sign of the shift that each class has. */
export const CLASS_SIGNS: Readonly<Record<CycleClass, number>> = { 'internal-leak': 1, normal: 0, 'external-leak': -1 }

export function assessLeaks(fleet: Fleet): Step<Weighed, Assessment | Skipped> {
  return mapStep('assess', (weighed, context) => {
    const judged = weighed.value.value
    context.emit(judged.kind === 'skipped' ? judged : assess(judged, weighed, fleet))
  })
}

function assess(judged: Compared | Learning, weighed: Weighed, fleet: Fleet): Assessment {
  const { cycle, expectedKpa } = judged
  const { tallies } = weighed
  const indicators =
    judged.kind === 'compared'
      ? indicatorsOf(judged, weighed, fleet)
      : { ...measuredOf(cycle), fleetShiftKpa: judged.shiftKpa, baselineCycles: judged.learnedCycles }

  const findingOf = (condition: Leak, test: LeakTest): Finding => {
    const { strength, sinceMicros, size: shiftKpa, trail } = tallies[test]
    if (strength < 1) return { condition, component: null, strength }
    const sign = judged.kind === 'learning' ? 'fleet' : test === 'decay' ? 'decay' : 'level'
    const explanation = explainLeak(condition, { sinceMicros, shiftKpa, sign, cycle, expectedKpa, trail })
    return { condition, component: null, strength, explanation }
  }
  const findings = [findingOf('internal-leak', 'raised')]
  if (judged.kind === 'compared') {
    findings.push(findingOf('external-leak', tallies.decay.strength > tallies.lowered.strength ? 'decay' : 'lowered'))
  }

  const reason =
    judged.kind === 'learning'
      ? `The valve's baseline is being learned, from ${judged.learnedCycles} applications so far.`
      : undefined
  return { ...spanOf(cycle), reason, indicators, findings }
}

export function spanOf({ fromMicros, toMicros }: Cycle): Pick<Assessment, 'timeMicros' | 'coveredMicros'> {
  return { timeMicros: toMicros, coveredMicros: toMicros - fromMicros }
}

/** The paper's features. One that could not be measured is NaN, and is not published. */
export function measuredOf({ features }: Cycle): Record<string, number> {
  return Object.fromEntries(Object.entries(features).map(([name, value]) => [name, value ?? Number.NaN]))
}

function indicatorsOf(
  compared: Compared,
  { value: { scaled }, tallies }: Weighed,
  fleet: Fleet,
): Record<string, number> {
  const { cycle, featureScores, zeroShifts } = compared
  const vote =
    fleet.classifier && featureScores && coversLevel(fleet, cycle) && classifySvm(fleet.classifier, featureScores)
  return {
    ...measuredOf(cycle),
    shiftKpa: compared.shiftKpa,
    sprtUp: Math.max(...scaled.up),
    sprtDown: Math.max(...scaled.down),
    raisedEvidence: tallies.raised.strength,
    loweredEvidence: tallies.lowered.strength,
    decayEvidence: tallies.decay.strength,
    svmClass: vote ? CLASS_SIGNS[vote.label as CycleClass] : Number.NaN,
    cv1ZeroShiftKpa: zeroShifts.cv1?.kpa ?? Number.NaN,
    bcZeroShiftKpa: zeroShifts.bc?.kpa ?? Number.NaN,
  }
}
