// What sensor checks do to a part's faults.
import { SILENT } from '../admission/silence.ts'
import type { SensorReport } from '../item.ts'
import type { Assessment } from './assessment.ts'
import { closeIfClear, type FaultScope, present, restate } from './fault-life.ts'
import { describeSensor, explainSensor, SHARED_CAUSE_ADVICE } from './fault-record.ts'
import {
  CLEARED,
  type FailedSensor,
  failedIn,
  findOpen,
  isOfOldComponent,
  type Ledger,
  newSymptom,
  type OpenFault,
  type Symptom,
  UNMEASURED,
} from './ledger.ts'

/** Sensor problems that give no believable reading, in either lane. */
const PLAIN_PROBLEMS = [SILENT, 'missing', 'impossible']

/** Returns whether the part has one more failed sensor. */
export function weighSensor(scope: FaultScope, report: SensorReport): boolean {
  const { ledger, settings, context } = scope
  const { channel, problem, detail, sinceMicros, timeMicros, suspect } = report
  const { lane } = context
  const subject = { condition: 'sensor', component: channel }
  if (isOfOldComponent(ledger, subject, timeMicros)) return false
  const others = ledger.failedSensors.filter(
    (failed) => failed.lane !== lane || failed.channel !== channel || failed.problem !== problem,
  )
  const known = findOpen(ledger, 'sensor', subject)
  if (report.change === 'recovered') {
    ledger.failedSensors = others
    if (lane === 'live' && known && !hasFailed(ledger, channel)) recover(scope, known.entry, known.symptom, timeMicros)
    return false
  }
  if (others.length < ledger.failedSensors.length) return false
  if (problem === SILENT && ledger.open.some(({ fault }) => settings.silencedBy?.includes(fault.condition)))
    return false
  const shared = lane === 'live' && !known ? faultWithSameCause(ledger, report) : undefined
  ledger.failedSensors.push({ lane, channel, problem, detail, sinceMicros })
  const channels = channel === null ? [] : [channel]
  const details = { summary: describeSensor(report), grade: 'healthy', extent: 0, channels } as const
  const symptom = newSymptom('sensor', subject, details)
  if (suspect) {
    const ofPart = newSymptom('detector', suspect, {
      ...details,
      summary: suspect.summary,
      grade: 'faulty',
      extent: UNMEASURED,
    })
    const { values, plots } = explainSensor(report)
    present(
      scope,
      ofPart,
      { values, plots, ...suspect, sinceMicros },
      timeMicros,
      known || lane === 'late' ? [] : [symptom],
    )
  }
  // A sensor that failed only during a backlog needs no visit. If it is still failing, live data shows that.
  if (lane === 'late') return true
  if (shared) {
    shared.symptoms.push(symptom)
    restate(scope, shared, timeMicros, { component: null, advice: SHARED_CAUSE_ADVICE })
  } else present(scope, symptom, explainSensor(report), timeMicros)
  return true
}

/** Sensors that fail in the same way at the same time have one cause, such as a recorder or a machine that shut down. */
function faultWithSameCause(
  ledger: Ledger,
  { problem, sinceMicros, timeMicros, suspect }: SensorReport,
): OpenFault | undefined {
  const alike = failedIn(ledger, 'live').filter((failed) => failed.problem === problem)
  return ledger.open.find(
    ({ fault, symptoms, openedMicros }) =>
      !suspect &&
      fault.condition === 'sensor' &&
      sinceMicros <= openedMicros &&
      timeMicros >= fault.since &&
      symptoms.some(({ component }) => alike.some(({ channel }) => channel === component)),
  )
}

function hasFailed(ledger: Ledger, channel: string | null): boolean {
  return failedIn(ledger, 'live').some((failed) => failed.channel === channel)
}

function recover(scope: FaultScope, entry: OpenFault, symptom: Symptom, timeMicros: number): void {
  symptom.clearMicros = CLEARED
  closeIfClear(
    scope,
    entry,
    timeMicros,
    entry.symptoms.length > 1 ? 'The sensors work again.' : 'The sensor works again.',
  )
}

/** A replacement restarts a sensor's checks. If its fault stayed open and they find nothing, no recovery is ever reported. */
export function clearRestartedSensors(scope: FaultScope, { timeMicros, coveredMicros }: Assessment): void {
  for (const entry of scope.ledger.open) {
    for (const symptom of entry.symptoms) {
      if (symptom.source !== 'sensor' || symptom.clearMicros === CLEARED) continue
      if (hasFailed(scope.ledger, symptom.component)) continue
      symptom.clearMicros += coveredMicros
      if (symptom.clearMicros >= scope.settings.clearAfterMicros) recover(scope, entry, symptom, timeMicros)
    }
  }
}

/** A backlog's own checks never saw these sensors work, so they may take a stuck or drifted reading for a true one. */
export function unnoticedInBacklog(ledger: Ledger, timeMicros: number): FailedSensor[] {
  return failedIn(ledger, 'live').filter(
    ({ problem, sinceMicros }) => sinceMicros <= timeMicros && !PLAIN_PROBLEMS.includes(problem),
  )
}
