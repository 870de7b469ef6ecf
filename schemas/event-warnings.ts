// Says where an event will do nothing, or less than its author expects. It follows operators/verdict/apply-event.ts.
import type { MaintenanceEvent } from './event.ts'
import type { Fault } from './fault.ts'
import type { Health } from './health.ts'
import { touches } from './replacement.ts'
import { DAY_MICROS, formatInstant, MINUTE_MICROS } from './time.ts'

/** The shipped topologies that read reprofiling, and the condition that it cures in each. */
export const REPROFILING_CURES: ReadonlyMap<string, string> = new Map([
  ['suspension', 'hunting'],
  ['vibration', 'wheel-flat'],
])
/** The same work, dated this close to an earlier record of it, was more likely recorded twice than done twice. */
const SAME_WORK_MICROS = DAY_MICROS
/** A running worker applies an event well within this time. */
const APPLIED_WITHIN_MICROS = 5 * MINUTE_MICROS

export type KnownFault = Pick<
  Fault,
  'id' | 'part' | 'topology' | 'condition' | 'component' | 'state' | 'since' | 'time'
>
export type KnownPart = Pick<Health, 'part' | 'topology' | 'components'>

/** What neither health nor faults tell. */
export interface EventHistory {
  /** The train's earlier events. */
  readonly earlier: readonly MaintenanceEvent[]
  /** The ids of open faults that no worker holds, as far as that could be found out. */
  readonly orphans: readonly string[]
}

export const NO_HISTORY: EventHistory = { earlier: [], orphans: [] }

/** What is known of the event's train before the event is applied. */
export interface Circumstances extends EventHistory {
  /** Those that are not closed, and the one that the event names. */
  readonly faults: readonly KnownFault[]
  readonly parts: readonly KnownPart[]
}

/** Why the event is not worth recording. A finding on a closed fault is, since it becomes a label. */
export function refusalOf({ kind }: Pick<MaintenanceEvent, 'kind'>, fault: KnownFault): string | undefined {
  if (fault.state !== 'closed' || (kind !== 'fault-acknowledged' && kind !== 'fault-shelved')) return undefined
  return `${closingOf(fault)}, so it cannot be ${kind === 'fault-shelved' ? 'shelved' : 'acknowledged'}.`
}

/** Whole sentences. Empty if the event will do all that it says. */
export function warningsOn(event: MaintenanceEvent, known: Circumstances): string[] {
  if (event.kind === 'part-replaced' || event.kind === 'wheels-reprofiled') return warningsOnWork(event, known)
  const fault = known.faults.find(({ id }) => id === event.fault)
  if (!fault) return [`The train has no fault with the id "${event.fault}", so this changes nothing.`]
  if (fault.state === 'closed') {
    const use = 'It is kept for `wheeltapper event export`.'
    return [refusalOf(event, fault) ?? `${closingOf(fault)}, so the finding does not change it. ${use}`]
  }
  return warningsOnReach(event, fault, known)
}

/** The open faults that the event may change. */
export function faultsInReach<F extends KnownFault>(event: MaintenanceEvent, faults: readonly F[]): F[] {
  return faults.filter(({ id, part, topology, condition, state }) => {
    if (state === 'closed' || (event.part ?? part) !== part) return false
    if (event.kind === 'wheels-reprofiled') return condition === REPROFILING_CURES.get(topology)
    return event.kind === 'part-replaced' ? topology === event.topology : id === event.fault
  })
}

function warningsOnWork(event: MaintenanceEvent, known: Circumstances): string[] {
  const alike = known.earlier.filter((other) => isSameWork(event, other))
  const same = alike.find(({ effective }) => effective === event.effective)
  if (same) return [`${same.by} has already recorded this with the same time, so it changes nothing.`]
  const repeats = alike
    .filter(({ effective }) => Math.abs(effective - event.effective) < SAME_WORK_MICROS)
    .slice(-1)
    .map(
      ({ by, effective }) =>
        `${by} has already recorded this for ${formatInstant(effective)}. It counts as more work, and restarts the baseline again.`,
    )
  const parts = known.parts.filter(
    ({ part, topology }) => (event.part ?? part) === part && (event.topology ?? topology) === topology,
  )
  const faults = faultsInReach(event, known.faults)
  const isReplacement = event.kind === 'part-replaced'
  const removed = faults.filter(
    (fault) => !isReplacement || touches(event.component, fault.component ?? fault.condition),
  )
  const left = faults.filter((fault) => !removed.includes(fault))
  // Beside work that cures one fault, nobody expects another component's to close.
  const expected = left.filter((fault) => removed.length === 0 || fault.id === event.fault || isSensorOf(event, fault))
  return [
    ...repeats,
    ...(isReplacement
      ? warningsOnComponent(event, parts[0]?.components ?? [], faults)
      : warningsOnWheels(event, parts)),
    ...removed.flatMap((fault) =>
      fault.since < event.effective
        ? warningsOnReach(event, fault, known)
        : `${nameOf(fault)} stays open, because it began at ${formatInstant(fault.since)} and the work is dated no later. If the work came after that, record it with its true time.`,
    ),
    ...expected.map((fault) => `${nameOf(fault)} stays open, because ${whyLeft(event, fault)}`),
  ]
}

function isSameWork(event: MaintenanceEvent, other: MaintenanceEvent): boolean {
  if (other.kind !== event.kind || (other.part ?? event.part) !== event.part) return false
  return (
    event.kind === 'wheels-reprofiled' || (other.topology === event.topology && other.component === event.component)
  )
}

function warningsOnWheels({ train, part }: MaintenanceEvent, parts: readonly KnownPart[]): string[] {
  if (parts.length === 0 || parts.some(({ topology }) => REPROFILING_CURES.has(topology))) return []
  const users = [...REPROFILING_CURES.keys()].join(' and ')
  return [
    `Of the shipped topologies only ${users} use reprofiling, and neither watches ${part ?? train}. In the others this changes nothing.`,
  ]
}

function warningsOnComponent(
  { component, fault: id }: MaintenanceEvent,
  components: readonly string[],
  faults: readonly KnownFault[],
): string[] {
  if (component === null) {
    const named = faults.find((fault) => fault.id === id)?.component
    if (!named || components.length === 0 || components.includes(named)) return []
    return [`The part lists no component "${named}", so this replaces the whole part and restarts all its baselines.`]
  }
  if (components.length > 0 || faults.some((fault) => (fault.component ?? fault.condition) === component)) return []
  return [
    `The part's components are not known, so "${component}" could not be checked. If the part has none of that name, this changes nothing.`,
  ]
}

function isSensorOf({ component }: MaintenanceEvent, fault: KnownFault): boolean {
  return component !== null && fault.component !== null && touches(fault.component, component)
}

function whyLeft(event: MaintenanceEvent, fault: KnownFault): string {
  if (isSensorOf(event, fault)) {
    return `only a sensor on ${fault.component} was replaced. That restarts its baseline, so only a person can close the fault: record a finding, or replace ${fault.component}.`
  }
  if (fault.condition === 'sensor' && fault.component === null) {
    return 'it lasts until each of its sensors works or is replaced. To close it at once, name the component "sensor".'
  }
  return `replacing ${event.component} does not cure it.`
}

function warningsOnReach(event: MaintenanceEvent, fault: KnownFault, { earlier, orphans }: EventHistory): string[] {
  if (orphans.includes(fault.id)) {
    return [
      `${nameOf(fault)} will not change, because its state was lost and no worker holds it. Close it with \`wheeltapper orphans --close-by NAME\`.`,
    ]
  }
  // Applying an event moves its fault's time up to the event's.
  const unapplied = earlier.find(
    (other) =>
      other.kind !== 'part-replaced' &&
      other.fault === fault.id &&
      other.effective > fault.time &&
      other.recorded < event.recorded - APPLIED_WITHIN_MICROS,
  )
  if (!unapplied) return []
  return [
    `${nameOf(fault)} may not change, because the event of ${formatInstant(unapplied.recorded)} has not reached it. Check that a worker is running, and then run \`wheeltapper orphans\`.`,
  ]
}

function nameOf({ id, condition, component }: KnownFault): string {
  return `The fault ${id} (${component === null ? condition : `${condition} at ${component}`})`
}

function closingOf({ id, time }: KnownFault): string {
  return `The fault ${id} was closed at ${formatInstant(time)}`
}
