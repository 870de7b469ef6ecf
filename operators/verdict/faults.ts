import type { Fault } from '../../schemas/fault.ts'
import { DAY_MICROS, formatDuration } from '../../schemas/time.ts'
import { SILENT } from '../admission/silence.ts'
import { type SensorReport, touches } from '../item.ts'
import { type Context, keyedStep, type Step } from '../step.ts'
import { applyEvent } from './apply-event.ts'
import { type Assessment, CLEAR_STRENGTH, type Explanation, type Finding } from './assessment.ts'
import { describeSensor, evidenceOf, explainSensor, newFault } from './fault-record.ts'
import {
  amend,
  close,
  isMoreSevere,
  isRemovedWith,
  isSameFault,
  type Ledger,
  ledgerSchema,
  newLedger,
  type OpenFault,
} from './ledger.ts'

export const FAULTS_STEP = 'faults'
/** A lasting fault is published again this often, so that its evidence and outlook stay fresh. */
const REFRESH_MICROS = DAY_MICROS

export interface FaultRules {
  /** A fault closes by itself after this much healthy evidence, counted in assessed time. */
  readonly clearAfterMicros: number
  /** Conditions after which a part is expected to go silent, such as a trip. */
  readonly silencedBy?: readonly string[]
  /** Conditions that new wheel profiles put right. */
  readonly curedByReprofiling?: readonly string[]
}

export interface FaultSettings extends FaultRules {
  readonly topology: string
  readonly model: string
  /** The strength at which a condition opens, where it is not 1. */
  readonly openAt: Readonly<Record<string, number>>
}

type Out = Context<Assessment>

/** The life of every fault: opened by evidence, changed by people, closed by either. Assessments pass through. */
export function trackFaults(settings: FaultSettings): Step<Assessment, Assessment> {
  return keyedStep<Assessment, Assessment, Ledger>({
    name: FAULTS_STEP,
    scope: 'part',
    lanes: 'shared',
    state: {
      schema: ledgerSchema,
      version: 1,
      maxBytes: 768 * 1024,
      initial: newLedger,
      isPinned: ({ open }) => open.length > 0,
    },
    onData(ledger, assessment, context) {
      const isQuiet = ledger.open.length === 0 && ledger.ended.length === 0
      for (const finding of assessment.findings) {
        if (!isQuiet || finding.strength >= 1) weigh(ledger, finding, assessment, settings, context)
      }
      const doubt =
        assessment.status === 'healthy' || assessment.status === 'unknown' ? doubtOf(ledger, context) : undefined
      context.emit(doubt ? { ...assessment, status: 'unknown', condition: 'sensor', reason: doubt } : assessment)
    },
    onUnknown(ledger, { timeMicros, reason }, context) {
      context.emit(unknownAt(timeMicros, doubtOf(ledger, context), reason))
      return 'taken'
    },
    onSensor(ledger, report, context) {
      // A sensor that failed only during a backlog needs no visit. If it is still failing, live data shows that.
      if (context.lane === 'live') noteSensor(ledger, report, settings, context)
    },
    onEvent(ledger, event, context) {
      for (const fault of applyEvent(ledger, event, settings.curedByReprofiling ?? [])) context.send('fault', fault)
    },
    // The event itself has already been applied.
    onRenewal() {},
  })
}

/** While any of its sensors has failed, a part may be called sick on the word of the others, but not healthy. */
function doubtOf({ failedSensors }: Ledger, context: Out): string | undefined {
  if (failedSensors.length === 0 || context.lane === 'late') return undefined
  const more = failedSensors.length > 1 ? `, and ${failedSensors.length - 1} more sensor problems stand` : ''
  return `${describeSensor(failedSensors[0])}${more}.`
}

function unknownAt(timeMicros: number, sensorDoubt: string | undefined, otherwise?: string): Assessment {
  const condition = sensorDoubt ? 'sensor' : null
  const reason = sensorDoubt ?? otherwise
  return { timeMicros, coveredMicros: 0, status: 'unknown', condition, reason, indicators: {}, findings: [] }
}

function weigh(ledger: Ledger, finding: Finding, assessment: Assessment, settings: FaultSettings, context: Out): void {
  const { timeMicros } = assessment
  const { condition, component, strength, explanation } = finding
  if (ledger.replacements.some((old) => timeMicros <= old.timeMicros && isRemovedWith(old.component, finding))) return
  const entry = ledger.open.find(({ fault }) => isSameFault(fault, finding))
  const ended = ledger.ended.find((other) => isSameFault(other, finding))

  if (strength < CLEAR_STRENGTH) {
    if (context.lane === 'late') return
    if (ended?.dismissedAt && (ended.clearMicros += assessment.coveredMicros) >= settings.clearAfterMicros) {
      ended.dismissedAt = null
    }
    if (!entry || isBlind(ledger, entry.fault)) return
    if ((entry.clearMicros += assessment.coveredMicros) < settings.clearAfterMicros) return
    const note = `Healthy for ${formatDuration(settings.clearAfterMicros)} of assessed time.`
    return context.send('fault', close(ledger, entry, timeMicros, { note, late: false }, 'resolved'))
  }
  if (!(strength >= 1)) return
  if (!explanation) throw new Error(`A ${condition} finding of strength ${strength} came without an explanation`)
  if (entry) return context.lane === 'live' ? sustain(entry, explanation, timeMicros, settings, context) : undefined
  if (strength < (settings.openAt[condition] ?? 1)) return
  if (ended) {
    if (context.lane === 'live') ended.clearMicros = 0
    if (ended.dismissedAt && !isMoreSevere(explanation.severity, ended.dismissedAt)) return
    if (timeMicros >= ended.sinceMicros && timeMicros <= ended.closedMicros) return
  }
  open(ledger, { condition, component, timeMicros }, explanation, settings, context)
}

/** Whether a sensor on the faulty component has failed, so that calm means nothing. */
function isBlind({ failedSensors }: Ledger, { component }: Fault): boolean {
  return failedSensors.some(({ channel }) => channel === null || touches(component, channel))
}

function open(
  ledger: Ledger,
  what: { condition: string; component: string | null; timeMicros: number },
  explanation: Explanation,
  { topology, model }: FaultSettings,
  context: Out,
): void {
  const fault = newFault({ ...what, part: context.part, lane: context.lane, topology, model }, explanation)
  ledger.open.push({ fault, clearMicros: 0 })
  context.send('fault', fault)
}

function sustain(
  entry: OpenFault,
  explanation: Explanation,
  timeMicros: number,
  { model }: FaultSettings,
  context: Out,
): void {
  const { fault } = entry
  entry.clearMicros = 0
  const isWorse = isMoreSevere(explanation.severity, fault.severity)
  const isStale = explanation.severity === fault.severity && timeMicros >= fault.evidence.to + REFRESH_MICROS
  if (!isWorse && !isStale) return
  const { severity, summary, advice } = explanation
  const evidence = evidenceOf(explanation, fault.since, Math.round(timeMicros))
  // Whoever acknowledged or shelved it judged a lesser fault, so it comes back to them.
  const standing: Partial<Fault> = isWorse
    ? { state: 'open', until: null, note: `Raised from ${fault.severity} to ${severity}.` }
    : { note: fault.note }
  context.send(
    'fault',
    amend(entry, timeMicros, { ...standing, severity, summary, advice, evidence, model, late: false }),
  )
}

function noteSensor(ledger: Ledger, report: SensorReport, settings: FaultSettings, context: Out): void {
  const { channel, problem, detail, timeMicros } = report
  const subject = { condition: 'sensor', component: channel }
  if (ledger.replacements.some((old) => timeMicros < old.timeMicros && isRemovedWith(old.component, subject))) return
  const entry = ledger.open.find(({ fault }) => isSameFault(fault, subject))
  const others = ledger.failedSensors.filter((failed) => failed.channel !== channel || failed.problem !== problem)
  if (report.change === 'recovered') {
    ledger.failedSensors = others
    if (!entry || others.some((failed) => failed.channel === channel)) return
    return context.send('fault', close(ledger, entry, timeMicros, { note: 'The sensor works again.' }, 'resolved'))
  }
  if (others.length < ledger.failedSensors.length) return
  if (problem === SILENT && ledger.open.some(({ fault }) => settings.silencedBy?.includes(fault.condition))) return
  ledger.failedSensors.push({ channel, problem, detail })
  if (!entry) open(ledger, { ...subject, timeMicros }, explainSensor(report), settings, context)
  // No assessment will come from a silent part to withdraw its last status.
  context.emit(unknownAt(problem === SILENT ? report.sinceMicros : timeMicros, doubtOf(ledger, context)))
}
