import { SILENT } from '../admission/silence.ts'
import { type Context, keyedStep, type Step } from '../step.ts'
import { applyEvent } from './apply-event.ts'
import { type Assessment, withGradedFindings } from './assessment.ts'
import { noteRestartedBaselines, weighFinding } from './detector-symptoms.ts'
import { type FaultScope, type FaultSettings, REFRESH_MICROS, restate } from './fault-life.ts'
import { isRemovedWith, type Ledger, ledgerFromV1, ledgerSchema, newLedger } from './ledger.ts'
import { clearBacklogLimits, weighLimit } from './limit-symptoms.ts'
import { clearRestartedSensors, weighSensor } from './sensor-symptoms.ts'
import { type Verdict, verdictOf } from './verdict.ts'

export const FAULTS_STEP = 'faults'
const NOT_SINCE = 'It has not been assessed since.'

/** The life of every fault: opened by evidence, changed by people, closed by either. It gives the part's verdict. */
export function trackFaults(settings: FaultSettings): Step<Assessment, Verdict> {
  const scopeOf = (ledger: Ledger, context: Context<Verdict>): FaultScope => ({ ledger, settings, context })
  const unjudged = (ledger: Ledger, timeMicros: number, reason: string, context: Context<Verdict>): Verdict => {
    forgetRemovedLimits(ledger, settings)
    return verdictOf(ledger, { timeMicros, coveredMicros: 0, reason, indicators: {}, findings: [] }, context.lane)
  }
  return keyedStep<Assessment, Verdict, Ledger>({
    name: FAULTS_STEP,
    scope: 'part',
    lanes: 'shared',
    state: {
      schema: ledgerSchema,
      version: 2,
      upgrades: { 1: ledgerFromV1 },
      maxBytes: 768 * 1024,
      initial: newLedger,
      // Like admission's renewals, so that a commissioned worker knows these events when it reads them again.
      seedOf: ({ replacements }) => (replacements.length > 0 ? { ...newLedger(), replacements } : undefined),
      isPinned: ({ open }) => open.length > 0,
    },
    onData(ledger, given, context) {
      // Before anything changes: a throw withdraws this input's records, but would leave its faults in the ledger.
      for (const { condition, strength, explanation } of given.findings) {
        if (strength >= 1 && !explanation)
          throw new Error(`A ${condition} finding of strength ${strength} came without an explanation`)
      }
      const scope = scopeOf(ledger, context)
      const assessment = withoutOldComponents(scope, withGradedFindings(given))
      const isQuiet = ledger.open.length === 0 && ledger.ended.length === 0
      for (const finding of assessment.findings) {
        if (!isQuiet || finding.strength >= 1) weighFinding(scope, finding, assessment)
      }
      if (context.lane === 'live') {
        clearRestartedSensors(scope, assessment)
        clearBacklogLimits(scope, assessment)
      }
      refresh(scope, assessment.timeMicros)
      forgetRemovedLimits(ledger, settings)
      context.emit(verdictOf(ledger, assessment, context.lane))
    },
    onUnknown(ledger, { timeMicros, reason }, context) {
      refresh(scopeOf(ledger, context), timeMicros)
      context.emit(unjudged(ledger, timeMicros, reason, context))
      return 'taken'
    },
    onLimit(ledger, report, context) {
      weighLimit(scopeOf(ledger, context), report)
      const verdict = unjudged(ledger, report.timeMicros, `A limit was passed. ${NOT_SINCE}`, context)
      // When a limit clears, the detector's last findings still stand.
      if (report.change !== 'cleared' || verdict.status !== 'unknown') context.emit({ ...verdict, isInterim: true })
    },
    onSensor(ledger, report, context) {
      const { problem, sinceMicros, timeMicros } = report
      const scope = scopeOf(ledger, context)
      // No assessment will come from a silent part to withdraw its last status.
      if (weighSensor(scope, report))
        context.emit(unjudged(ledger, problem === SILENT ? sinceMicros : timeMicros, NOT_SINCE, context))
      else if (problem === SILENT) refresh(scope, timeMicros)
    },
    onEvent(ledger, event, context) {
      if (!applyEvent(scopeOf(ledger, context), event)) return
      const work = event.kind === 'inspection-finding' ? 'A person dismissed its fault.' : 'Work was done on it.'
      // At time 0, so that it takes the time of the part's last health and the part's clock stays with its data.
      context.emit({ ...unjudged(ledger, 0, `${work} ${NOT_SINCE}`, context), isInterim: true })
    },
    // The event itself has already been applied.
    onRenewal(ledger, renewal) {
      for (const old of ledger.replacements)
        if (old.timeMicros <= renewal.timeMicros) old.taintedUntilMicros = old.timeMicros
      noteRestartedBaselines(ledger, renewal)
    },
  })
}

function withoutOldComponents({ ledger: { replacements }, context }: FaultScope, assessment: Assessment): Assessment {
  const { timeMicros } = assessment
  const isLate = context.lane === 'late'
  const later = replacements.filter((old) => timeMicros <= (isLate ? old.timeMicros : old.taintedUntilMicros))
  if (later.length === 0) return assessment
  const findings = assessment.findings.filter((finding) => !later.some((old) => isRemovedWith(old.component, finding)))
  if (findings.length === assessment.findings.length) return assessment
  return { ...assessment, findings, reason: 'These readings are from before a replacement.' }
}

/** For faults that no fresh evidence has refreshed: a sensor's, or one that only waits for a person. */
function refresh(scope: FaultScope, timeMicros: number): void {
  if (scope.context.lane === 'late') return
  for (const entry of scope.ledger.open) {
    const { time, condition, evidence } = entry.fault
    if (timeMicros < time + REFRESH_MICROS) continue
    const lasting = condition === 'sensor' ? { evidence: { ...evidence, to: Math.round(timeMicros) } } : {}
    restate(scope, entry, timeMicros, lasting)
  }
}

/** A limit that the user has since removed will never report that the readings are back within it. */
function forgetRemovedLimits(ledger: Ledger, { limitNames }: FaultSettings): void {
  if (ledger.breaches.length > 0) ledger.breaches = ledger.breaches.filter(({ limit }) => limitNames.includes(limit))
}
