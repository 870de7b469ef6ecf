// Another bundle starts the evidence from zero. On its way back up it would pass for healthy, and could close a fault.
import * as avro from '../schemas/avro.ts'
import { keyedStep, type Step } from './step.ts'
import { type Assessment, CLEAR_STRENGTH, type Finding } from './verdict/assessment.ts'
import { isRemovedWith, isSameSubject } from './verdict/ledger.ts'

const GATHERING = 'The bundle has changed, and the evidence of its fault is being gathered again.'

const stateSchema = avro.record('RestartedEvidence', {
  /** Findings that reached their threshold, and have not been healthy since. */
  raised: avro.array(
    avro.record('RaisedFinding', {
      condition: avro.string,
      component: avro.nullable(avro.string),
      /** The bundle under which it was last believed. */
      model: avro.string,
      /** Its highest strength since the restart, and the assessed time for which it has not passed that. */
      highest: avro.double,
      steadyMicros: avro.double,
    }),
  ),
})
type State = avro.Infer<typeof stateSchema>

/** Withholds such a finding until it is back at its threshold, or has stopped rising for `settleMicros` of assessed time. */
export function holdRestartedEvidence(model: string, settleMicros: number): Step<Assessment, Assessment> {
  /** Returns whether the finding can be believed. */
  const follow = (state: State, finding: Finding, coveredMicros: number): boolean => {
    const { condition, component, strength } = finding
    const known = state.raised.find((other) => isSameSubject(other, finding))
    const believed = { model, highest: 0, steadyMicros: 0 }
    if (!known) {
      if (strength >= 1) state.raised.push({ condition, component, ...believed })
      return true
    }
    if (known.model !== model && !(strength >= 1)) {
      if (strength > known.highest) Object.assign(known, { highest: strength, steadyMicros: 0 })
      else known.steadyMicros += coveredMicros
      if (known.steadyMicros < settleMicros) return false
    }
    Object.assign(known, believed)
    if (strength < CLEAR_STRENGTH) state.raised = state.raised.filter((other) => other !== known)
    return true
  }
  return keyedStep<Assessment, Assessment, State>({
    name: 'verdict-restarted-evidence',
    scope: 'part',
    lanes: 'shared',
    state: { schema: stateSchema, version: 1, maxBytes: 256 * 1024, initial: () => ({ raised: [] }) },
    onData(state, assessment, context) {
      const isQuiet = state.raised.length === 0 && !assessment.findings.some(({ strength }) => strength >= 1)
      // A backlog closes no fault.
      if (isQuiet || context.lane === 'late') return context.emit(assessment)
      const findings = assessment.findings.filter((finding) => follow(state, finding, assessment.coveredMicros))
      const isWhole = findings.length === assessment.findings.length
      context.emit(isWhole ? assessment : { ...assessment, findings, reason: GATHERING })
    },
    onRenewal(state, { cause, component }) {
      if (cause === 'part-replaced') state.raised = state.raised.filter((each) => !isRemovedWith(component, each))
    },
  })
}
