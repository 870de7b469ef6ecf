import { keyedStep, type Step } from '../../operators/step.ts'
import { type Assessment, CLEAR_STRENGTH, type Explanation } from '../../operators/verdict/assessment.ts'
import * as avro from '../../schemas/avro.ts'
import type { Compared } from './baseline.ts'
import { DAMPERS } from './dampers.ts'
import {
  type BogieEvidence,
  CONDITIONS,
  evidenceSchema,
  isCurrent,
  noEvidence,
  renewEvidence,
  weighWindow,
} from './evidence.ts'
import { explainAnomaly, explainDamper, explainHunting } from './explain.ts'
import { historySchema, noHistory, remember } from './history.ts'
import type { SuspensionOptions } from './options.ts'
import { evidenceFromV1 } from './released-state.ts'
import { isMoving } from './running.ts'
import { WINDOW_MICROS } from './spectra.ts'
import { JUDGEMENT_STANDS_MICROS } from './tuning.ts'

export const ASSESS_STEP = 'assess'
const INDICATORS = { lateral: 'lateralHealth', yaw: 'yawHealth' }

const stateSchema = avro.record('SuspensionAssessment', { evidence: evidenceSchema, history: historySchema })
type State = avro.Infer<typeof stateSchema>

/** Adds each window to its bogie's evidence, and gives the findings. */
export function assess(options: SuspensionOptions): Step<Compared, Assessment> {
  function explain({ evidence, history }: State, condition: string, window: Compared): Explanation {
    if (condition === 'hunting') return explainHunting(evidence, history, window, options)
    const damper = DAMPERS.find((each) => CONDITIONS[each] === condition)
    return damper ? explainDamper(evidence, history, damper) : explainAnomaly(evidence, history)
  }

  return keyedStep<Compared, Assessment, State>({
    name: ASSESS_STEP,
    scope: 'part',
    lanes: 'separate',
    state: {
      schema: stateSchema,
      version: 2,
      upgrades: { 1: (payload) => ({ evidence: evidenceFromV1(payload), history: noHistory() }) },
      role: 'evidence',
      initial: () => ({ evidence: noEvidence(), history: noHistory() }),
    },
    onData(state, window, context) {
      const { evidence } = state
      const { endMicros: timeMicros, speedKmh, huntingRms } = window.own
      remember(state.history, window)
      const findings = weighWindow(evidence, window, options).map((finding) =>
        finding.strength >= 1 ? { ...finding, explanation: explain(state, finding.condition, window) } : finding,
      )
      const indicators: Record<string, number> = { speedKmh, huntingRms }
      const stands = isCurrent(evidence, timeMicros)
      for (const damper of DAMPERS)
        if (stands && evidence[damper].isJudged) indicators[INDICATORS[damper]] = evidence[damper].health
      const reason = whyUnjudged(evidence, window)
      // At a stop nothing is found, so the last status stands only through this.
      const restsForMicros = stands && findings.length === 0 ? JUDGEMENT_STANDS_MICROS : undefined
      context.emit({ timeMicros, coveredMicros: WINDOW_MICROS, reason, restsForMicros, indicators, findings })
    },
    onGap({ evidence }) {
      evidence.hunting.recent = []
    },
    onRenewal: ({ evidence }, renewal) => renewEvidence(evidence, renewal),
  })
}

/** Why a bogie whose findings are sound still cannot be called healthy. */
function whyUnjudged(evidence: BogieEvidence, { own, refusal }: Compared): string | undefined {
  const { hunting, anomaly, lateral, yaw } = evidence
  if (hunting.fromKmh !== null)
    return `It has hunted at ${Math.round(hunting.fromKmh)} km/h, and has not since run calmly at that speed for long enough.`
  if (anomaly.alarm.standing === 'raised' || lateral.alarm.standing === 'raised' || yaw.alarm.standing === 'raised')
    return 'Its earlier signs of trouble cannot be judged in this running.'
  if (hunting.recent.length > 0 && hunting.recent.every(({ level }) => level >= 1))
    return 'The vibration is over the hunting limit, but has not been one steady tone. The track may be rough.'
  if (!isCurrent(evidence, own.endMicros))
    return refusal ?? 'The dampers are judged after half a minute of running at one speed.'
  if (evidence.reason !== null) return evidence.reason
  for (const damper of DAMPERS) {
    const { alarm, doubt, isJudged } = evidence[damper]
    if (alarm.strength >= CLEAR_STRENGTH)
      return `The ${damper} dampers look weak, but not clearly enough to open a fault.`
    if (isJudged && doubt > 0)
      return `The model cannot tell whether the ${damper} dampers are sound. It sees more with a baseline, the other bogie and other cars.`
  }
  return isMoving(own) ? undefined : refusal
}
