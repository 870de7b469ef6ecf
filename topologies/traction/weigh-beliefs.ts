import { clamp, sum } from '../../algorithms/statistics.ts'
import { touches } from '../../operators/item.ts'
import { keyedStep, type Step } from '../../operators/step.ts'
import type { Assessment, Finding } from '../../operators/verdict/assessment.ts'
import * as avro from '../../schemas/avro.ts'
import type { Method } from '../../schemas/bundle.ts'
import { CURRENTS, LEGS, SWITCHES } from './channels.ts'
import { FALTERING_SWITCH } from './excerpt.ts'
import { explain, explainOtherMode, type Suspect } from './explain.ts'
import { type Diagnosis, type InverterModel, logOddsOf } from './model.ts'
import type { Observation } from './read-signatures.ts'
import { BELIEF } from './tuning.ts'

const MOST_STRENGTH = 3
const AMBIGUOUS =
  'A phase current leans to one side. An even pulse ratio can do that as well as an open switch, so it will be judged at another speed.'

const stateSchema = avro.record('Beliefs', {
  /** For each failure mode: its probability, and the log odds above its prior that the next excerpt starts from. */
  beliefs: avro.float64Array,
  lifts: avro.float64Array,
  /** When the present suspicion began, or 0. */
  sinceMicros: avro.long,
  unreadInARow: avro.int,
})
type State = avro.Infer<typeof stateSchema>

export interface BeliefSettings {
  /** The share of its log odds that a belief takes to the next excerpt. */
  readonly carriedShare: number
}

/** The paper judges each record alone. */
export function beliefSettingsOf(method: Method): BeliefSettings {
  return { carriedShare: method === 'paper' ? 0 : BELIEF.carriedShare }
}

/** The log odds above its prior that each failure mode takes to the next excerpt. */
export function liftsAfter(
  { gains }: Diagnosis,
  signatures: ReadonlyMap<string, string>,
  before: ArrayLike<number>,
  { carriedShare }: BeliefSettings,
): number[] {
  // A drive that is held at an even pulse ratio leans in every excerpt, so a lean seen again is no news.
  const isDoubtful = doubtOf(signatures) !== undefined
  return gains.map((gain, mode) => {
    const lift = clamp(carriedShare * gain || 0, 0, isDoubtful ? before[mode] : BELIEF.mostCarriedLogOdds)
    // In steps of a half, so that a steady drive soon asks a question that the model has answered before.
    return Math.floor(2 * lift) / 2
  })
}

/** Propagates each observation through the network, starting from what the earlier ones left. */
export function weighBeliefs(model: InverterModel, settings: BeliefSettings): Step<Observation, Assessment> {
  const { modes } = model
  const priorLogOdds = modes.map(({ prior }) => logOddsOf(prior))
  const suspects = suspectsOf(model)
  const indicatorsOf = indicatorsFor(model)
  const initial = (): State => ({
    beliefs: new Float64Array(modes.length),
    lifts: new Float64Array(modes.length),
    sinceMicros: 0,
    unreadInARow: BELIEF.unreadToUnknown,
  })

  // A user's circuit may give failure modes to other elements than the switches.
  const otherModes = [...modes.keys()].filter((mode) => !suspects.some(({ members }) => members.includes(mode)))
  const weightOf = (mode: number, odds: number): Required<Pick<Finding, 'strength' | 'grade'>> => {
    const from = priorLogOdds[mode]
    const strength = clamp((odds - from) / (logOddsOf(BELIEF.opening) - from), 0, MOST_STRENGTH)
    return { strength, grade: strength >= 1 ? 'faulty' : odds >= logOddsOf(BELIEF.degraded) ? 'degraded' : 'healthy' }
  }

  const findingsOf = (state: State, { beliefs, logOdds }: Diagnosis, observation: Observation): Finding[] => {
    const named: Suspect[] = []
    const findings = suspects.map((suspect): Finding => {
      const { condition, component, members } = suspect
      // A leg, or the whole bridge, is named only where nothing narrower can be.
      if (named.some((narrower) => members.includes(narrower.members[0]))) return { condition, component, strength: 0 }
      const odds =
        members.length === 1
          ? logOdds[members[0]]
          : logOddsOf(Math.min(0.999, sum(members.map((mode) => beliefs[mode]))))
      const { strength, grade } = weightOf(members[0], odds)
      if (strength < 1) return { condition, component, strength, grade }
      named.push(suspect)
      const explanation = explain(model, suspect, beliefs, observation, state.sinceMicros)
      return { condition, component, strength, explanation }
    })
    if (otherModes.length === 0) return findings
    const likeliest = otherModes.reduce((best, mode) => (beliefs[mode] > beliefs[best] ? mode : best))
    const explanation = explainOtherMode(modes[likeliest], beliefs[likeliest], observation, state.sinceMicros)
    const { component } = modes[likeliest]
    return [...findings, { condition: 'anomaly', component, ...weightOf(likeliest, logOdds[likeliest]), explanation }]
  }

  return keyedStep<Observation, Assessment, State>({
    name: 'beliefs',
    scope: 'part',
    lanes: 'separate',
    state: {
      schema: stateSchema,
      version: 1,
      role: 'evidence',
      initial,
      parameters: modes.map(({ component, mode }) => `${component} ${mode}`),
    },
    onData(state, observation, context) {
      const { excerpt, signatures } = observation
      const { activity } = excerpt
      const isOnset = activity.kind === 'running' && activity.span === 'onset'
      let findings: Finding[] = []
      if (signatures.size > 0) {
        const diagnosis = model.diagnose(signatures, state.lifts)
        state.beliefs.set(diagnosis.beliefs)
        state.lifts.set(liftsAfter(diagnosis, signatures, state.lifts, settings))
        state.sinceMicros = diagnosis.beliefs.some((belief) => belief >= BELIEF.degraded)
          ? state.sinceMicros || excerpt.onsetMicros
          : 0
        state.unreadInARow = 0
        findings = findingsOf(state, diagnosis, observation)
      } else {
        // A stop or an onset may be the last that the drive sends, so it cannot wait for more.
        const unread =
          activity.kind === 'stopped' || excerpt.isFaltering
            ? BELIEF.unreadToUnknown
            : state.unreadInARow + (isOnset ? 0 : 1)
        state.unreadInARow = Math.min(BELIEF.unreadToUnknown, unread)
        if (state.unreadInARow < BELIEF.unreadToUnknown) return
      }

      const doubt = doubtOf(signatures) ?? (excerpt.isFaltering ? FALTERING_SWITCH : undefined)
      const reason = signatures.size > 0 ? doubt : (observation.reason ?? 'No sensor could be read.')
      context.emit({
        timeMicros: excerpt.endMicros,
        coveredMicros: reason === undefined && !isOnset ? excerpt.endMicros - excerpt.startMicros : 0,
        reason,
        indicators: indicatorsOf(state.beliefs, observation),
        findings,
      })
    },
    onRenewal(state, { component }) {
      modes.forEach((mode, index) => {
        if (touches(component, mode.component)) state.beliefs[index] = state.lifts[index] = 0
      })
      state.unreadInARow = BELIEF.unreadToUnknown
      if (state.beliefs.every((belief) => belief < BELIEF.degraded)) state.sinceMicros = 0
    },
  })
}

/** Each switch, and then for a short each leg and the whole bridge. An open goes on showing, so it can wait to be named. */
function suspectsOf({ modes }: InverterModel): Suspect[] {
  return (['open', 'short'] as const).flatMap((mode) =>
    (mode === 'open' ? SWITCHES : [...SWITCHES, ...LEGS, null]).map((component) => ({
      condition: `igbt-${mode}` as const,
      component,
      members: [...modes.keys()].filter(
        (index) =>
          modes[index].mode === mode &&
          SWITCHES.includes(modes[index].component) &&
          touches(component, modes[index].component),
      ),
    })),
  )
}

/** A leaning current is settled only by seeing the switch that it avoids conduct. */
function doubtOf(signatures: ReadonlyMap<string, string>): string | undefined {
  const isOpenQuestion = LEGS.some((leg, index) => {
    const lean = signatures.get(CURRENTS[index])
    return (
      (lean === 'low' || lean === 'high') &&
      signatures.get(`${leg}.${lean === 'low' ? 'upper' : 'lower'}.vce`) !== 'conducts'
    )
  })
  return isOpenQuestion ? AMBIGUOUS : undefined
}

/** The names are made once, since making them for each excerpt costs more than its inference. */
function indicatorsFor(
  model: InverterModel,
): (beliefs: Float64Array, observation: Observation) => Record<string, number> {
  const prognosisNames = model.consequences.map((node) => `prognosis.${model.network.nodes[node].name}`)
  const beliefNames = model.modes.map(({ component }) => `belief.${component}`)
  return (beliefs, { values }) => {
    const indicators: Record<string, number> = { ...values }
    const prognosis = model.prognose(beliefs)
    model.consequences.forEach((node, index) => (indicators[prognosisNames[index]] = prognosis[node]))
    beliefNames.forEach((name, index) => (indicators[name] = (indicators[name] ?? 0) + beliefs[index]))
    return indicators
  }
}
