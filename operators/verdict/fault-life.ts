// How a fault opens, grows and closes, whether a limit, a detector or a sensor check saw its symptom.
import { type Fault, SEVERITIES, type Severity } from '../../schemas/fault.ts'
import { DAY_MICROS } from '../../schemas/time.ts'
import type { Context } from '../step.ts'
import type { Explanation } from './assessment.ts'
import { evidenceOf, newFault, summaryOf } from './fault-record.ts'
import {
  CLEARED,
  findEnded,
  findOpen,
  isSameSubject,
  type Ledger,
  type OpenFault,
  remember,
  type Subject,
  type Symptom,
  UNMEASURED,
} from './ledger.ts'

/** A lasting fault is published again this often, so that its evidence stays fresh and its topic never loses it. */
export const REFRESH_MICROS = DAY_MICROS

export interface FaultRules {
  /** A fault that is not urgent closes by itself after this much healthy evidence, counted in assessed time. */
  readonly clearAfterMicros: number
  /** Conditions after which a part is expected to go silent, such as a trip. */
  readonly silencedBy?: readonly string[]
  /** Conditions that new wheel profiles put right. */
  readonly curedByReprofiling?: readonly string[]
  /**
   * Whether a new symptom shows the same failure as an earlier one, whose fault opened `afterMicros` before. It then
   * joins that fault. By default each condition on each component is a failure of its own.
   */
  readonly isSameFailure?: (symptom: Subject, earlier: Subject, afterMicros: number) => boolean
}

export interface FaultSettings extends FaultRules {
  readonly topology: string
  readonly model: string
  /** The strength at which a condition opens, where it is not 1. */
  readonly openAt: Readonly<Record<string, number>>
  readonly limitNames: readonly string[]
}

/** What a handler needs to change one part's faults. */
export interface FaultScope {
  readonly ledger: Ledger
  readonly settings: FaultSettings
  readonly context: Context<never>
}

/** Opens a fault for a symptom that has reached its threshold, or adds it to the open fault for the same failure. */
export function present(
  scope: FaultScope,
  seen: Symptom,
  explanation: Explanation,
  timeMicros: number,
  seenWith: readonly Symptom[] = [],
): void {
  const { ledger, settings, context } = scope
  const known = findOpen(ledger, seen.source, seen)
  if (known) {
    const { entry, symptom } = known
    symptom.channels = [...new Set([...symptom.channels, ...seen.channels])]
    symptom.extent = Math.max(symptom.extent, seen.extent)
    symptom.beyondSinceMicros = Math.max(symptom.beyondSinceMicros, seen.beyondSinceMicros)
    if (context.lane === 'live') Object.assign(symptom, { grade: seen.grade, clearMicros: 0, lane: 'live' })
    return show(scope, entry, symptom, explanation, timeMicros)
  }
  if (isMuted(scope, seen, explanation.severity, timeMicros)) return
  const entry = ledger.open.find(({ symptoms, openedMicros }) =>
    symptoms.some((other) => isSameFailure(settings, seen, other, timeMicros - openedMicros)),
  )
  if (entry) {
    entry.symptoms.push(seen)
    if (rankOf(seen, explanation.severity) <= rankOf(entry.symptoms[0], entry.fault.severity))
      return restate(scope, entry, timeMicros)
    return show(scope, entry, seen, explanation, timeMicros)
  }
  const { topology, model } = settings
  const { condition, component } = seen
  const opening = { condition, component, timeMicros, part: context.part, lane: context.lane, topology, model }
  const symptoms = [seen, ...seenWith]
  const fault = newFault(opening, { ...explanation, summary: summaryOf(symptoms) })
  ledger.open.push({ fault, openedMicros: fault.time, symptoms, shownExtent: seen.extent })
  context.send('fault', fault)
}

/** A limit on a channel is one failure with that channel's failed sensor, and with an anomaly that names the channel. */
function isSameFailure(settings: FaultSettings, seen: Symptom, earlier: Symptom, afterMicros: number): boolean {
  if ((seen.source === 'sensor') !== (earlier.source === 'sensor'))
    return seen.channels.some((channel) => earlier.channels.includes(channel))
  if (seen.source === 'sensor') return false
  const namesChannelOf = (one: Symptom, other: Symptom): boolean =>
    one.source === 'detector' && one.component === other.channels[0]
  if (namesChannelOf(seen, earlier) || namesChannelOf(earlier, seen)) return true
  return isSameSubject(seen, earlier) || (settings.isSameFailure?.(seen, earlier, afterMicros) ?? false)
}

/** At one severity a limit is the plainest evidence, then a named condition, then an anomaly, then a sensor. */
function rankOf({ source, condition }: Pick<Symptom, 'source' | 'condition'>, severity: Severity): number {
  if (source === 'sensor') return -1
  return 3 * SEVERITIES.indexOf(severity) + (source === 'limit' ? 2 : condition === 'anomaly' ? 0 : 1)
}

/** Whether this is evidence that a person has dismissed, or that a closed fault has already reported. */
function isMuted(
  { ledger, settings, context }: FaultScope,
  seen: Symptom,
  severity: Severity,
  timeMicros: number,
): boolean {
  if (seen.source === 'sensor') return false
  const ended = findEnded(ledger, seen.source, seen)
  if (ended && timeMicros >= ended.sinceMicros && timeMicros <= ended.closedMicros) return true
  if (ended?.dismissedAt) {
    if (context.lane === 'live') ended.clearMicros = 0
    if (ended.extent === UNMEASURED) ended.extent = seen.extent
    if (rankOf(seen, severity) <= rankOf(seen, ended.dismissedAt) && seen.extent <= ended.extent + 1) return true
    ended.dismissedAt = null
    return false
  }
  // A slower detector may find the dismissed failure later. It counts as dismissed too, until it grows.
  const dismissed = ledger.ended.find(
    (other) =>
      other.dismissedAt &&
      rankOf(seen, severity) < rankOf(other, other.dismissedAt) &&
      settings.isSameFailure?.(seen, other, timeMicros - other.closedMicros),
  )
  if (!dismissed) return false
  const { source, condition, component, extent } = seen
  ledger.ended = ledger.ended.filter((other) => other !== ended)
  remember(ledger.ended, { ...dismissed, source, condition, component, extent, clearMicros: 0 })
  return true
}

/** Publishes the symptom's explanation if it is worse than the fault's, or if that is a day old. */
function show(
  scope: FaultScope,
  entry: OpenFault,
  symptom: Symptom,
  explanation: Explanation,
  timeMicros: number,
): void {
  const { fault, symptoms } = entry
  const { advice } = explanation
  const isLead = symptom === symptoms[0]
  const gain = rankOf(symptom, explanation.severity) - rankOf(symptoms[0], fault.severity)
  const hasClimbed = symptom.source === 'limit' && symptom.extent >= entry.shownExtent + 1
  const isWorse = gain > 0 || (gain === 0 && isLead && hasClimbed)
  const isStale = gain === 0 && isLead && timeMicros >= fault.evidence.to + REFRESH_MICROS
  if (!isWorse && !isStale) return
  symptom.summary = explanation.summary
  entry.symptoms = [symptom, ...symptoms.filter((other) => other !== symptom)]
  entry.shownExtent = symptom.extent
  const severity = SEVERITIES.findLast((each) => each === fault.severity || each === explanation.severity)!
  const note = severity === fault.severity ? 'It has grown worse.' : `Raised from ${fault.severity} to ${severity}.`
  const change: Partial<Fault> = {
    ...(!isLead && { condition: symptom.condition, component: symptom.component }),
    // Whoever acknowledged or shelved it judged a lesser fault, so it comes back to them.
    ...(isWorse && { state: 'open', until: null, by: null, note }),
    severity,
    summary: summaryOf(entry.symptoms),
    advice,
    evidence: evidenceOf(explanation, fault.since, Math.round(timeMicros)),
    model: scope.settings.model,
    late: scope.context.lane === 'late',
  }
  amend(scope, entry, timeMicros, change)
}

/** Publishes the fault with the symptoms that it has now. */
export function restate(scope: FaultScope, entry: OpenFault, timeMicros: number, change: Partial<Fault> = {}): void {
  amend(scope, entry, timeMicros, { summary: summaryOf(entry.symptoms), ...change })
}

/** Records are never changed in place, because earlier ones may still be on their way. The last note keeps its author. */
export function amend({ context }: FaultScope, entry: OpenFault, timeMicros: number, change: Partial<Fault>): void {
  const time = Math.max(entry.fault.time, Math.round(timeMicros))
  entry.fault = { ...entry.fault, event: null, ...change, time }
  context.send('fault', entry.fault)
}

/** Closes a fault once the evidence has cleared every symptom. An urgent one waits for a person. */
export function closeIfClear(scope: FaultScope, entry: OpenFault, timeMicros: number, note: string): void {
  if (entry.fault.severity === 'urgent' || entry.symptoms.some(({ clearMicros }) => clearMicros < CLEARED)) return
  close(scope, entry, timeMicros, { note, by: null, late: false }, 'resolved')
}

export function close(
  scope: FaultScope,
  entry: OpenFault,
  timeMicros: number,
  change: Partial<Fault>,
  ending: 'resolved' | 'dismissed',
): void {
  const { ledger } = scope
  amend(scope, entry, timeMicros, { ...change, state: 'closed', until: null })
  ledger.open = ledger.open.filter((other) => other !== entry)
  for (const symptom of entry.symptoms) {
    const { source, condition, component, extent, clearMicros, lane } = symptom
    if (source === 'sensor') continue
    const earlier = findEnded(ledger, source, symptom)
    ledger.ended = ledger.ended.filter((other) => other !== earlier)
    remember(ledger.ended, {
      source,
      condition,
      component,
      extent,
      sinceMicros: entry.fault.since,
      // Not the record's time, which an acknowledgement may have moved far ahead of the data.
      closedMicros: Math.round(timeMicros),
      // An incident that only a backlog showed is over, so a live one is another.
      dismissedAt: ending === 'dismissed' && clearMicros < CLEARED && lane === 'live' ? entry.fault.severity : null,
      clearMicros: 0,
    })
  }
}
