import type { EventKind, MaintenanceEvent } from '../schemas/event.ts'
import type { Plot } from '../schemas/evidence.ts'
import type { Fault } from '../schemas/fault.ts'
import type { Frame } from '../schemas/frame.ts'
import type { Health } from '../schemas/health.ts'
import type { Input } from '../schemas/input.ts'
import type { Explanation } from './verdict/assessment.ts'

export interface Part {
  readonly train: string
  /** Its position, such as `car3/bogie1`. Empty on an event that names no part. */
  readonly name: string
}

/** A backlog that arrives behind newer data runs in the late lane. */
export type Lane = 'live' | 'late'

/** No filter, window or difference may bridge a gap. In the late lane, time can go back at one. */
export interface Gap {
  /** When data resumes. */
  readonly timeMicros: number
}

/** The part could not be assessed at this time. */
export interface Unknown {
  readonly timeMicros: number
  readonly reason: string
}

/** Marks the place in a part's data from which a new component, or a new wheel profile, is at work. */
export interface Renewal {
  readonly timeMicros: number
  readonly cause: Extract<EventKind, 'part-replaced' | 'wheels-reprofiled'>
  /** Null for the whole part. Test a name against it with `touches`. */
  readonly component: string | null
}

/** The fault of the part that a sensor's odd readings may stand for. */
export interface Suspect extends Omit<Explanation, 'sinceMicros'> {
  readonly condition: string
  readonly component: string | null
}

/** A change in a sensor's standing. Repeating one does no harm. */
export interface SensorReport {
  readonly change: 'failed' | 'recovered'
  /** Null where a whole part is silent and has no leading channel. */
  readonly channel: string | null
  /** One word, such as `stuck` or `drifting`. A recovery names the problem that it ends. */
  readonly problem: string
  /** Completes "The bc sensor …", such as "has been stuck at 0 kPa". */
  readonly detail: string
  /** Where a failing part would give the same readings. Its fault then opens, and says that the sensor may be to blame. */
  readonly suspect?: Suspect
  /** The reading that failed it, where a single one did. */
  readonly reading?: number
  /** The fault's evidence. Without one, it gets a plot of the channel's latest readings. */
  readonly plot?: Plot
  readonly sinceMicros: number
  readonly timeMicros: number
}

/** A few of a frame's samples as they were sent, for the plots of sensor faults. */
export interface Readings {
  readonly frame: Frame
  /** In its fastest channel. */
  readonly indices: readonly number[]
  readonly timeMicros: number
}

/** A change in how one channel stands against one limit. `passed` is repeated each minute for as long as it holds. */
export type LimitReport = {
  readonly limit: string
  readonly condition: string
  readonly component: string | null
  readonly channel: string
  readonly timeMicros: number
} & (
  | {
      /** `reached` rests on a single reading. `cleared` follows `back` once the readings have stayed within the limit. */
      readonly change: 'reached' | 'back' | 'cleared'
    }
  | {
      readonly change: 'passed'
      readonly gateChannels: readonly string[]
      /** How far beyond the limit the reading is, in margins. */
      readonly extent: number
      readonly explanation: Explanation
    }
)

export interface Rejection {
  readonly code: string
  readonly reason: string
}

export interface PartEvent extends MaintenanceEvent {
  /** On work that was done before the part's data began. All that is known is then of the new component already. */
  readonly isBeforeData?: true
}

/** What steps may react to besides data. */
export interface Signals {
  gap: Gap
  unknown: Unknown
  event: PartEvent
  renewal: Renewal
  sensor: SensorReport
  limit: LimitReport
  readings: Readings
  /** What a replacement on the part may name, whenever that changes. */
  components: readonly string[]
}

/** Outputs. They pass through the later steps unchanged, which keeps them in order. */
export interface Outcomes {
  health: Health
  fault: Fault
  rejected: Rejection
  duplicate: null
}

export interface ItemOf<Kind, Value> {
  readonly kind: Kind
  readonly part: Part
  readonly lane: Lane
  /** The input whose arrival gave rise to this item. */
  readonly input: Input
  readonly value: Value
}

export type Notices = Signals & Outcomes
export type DataItem<T> = ItemOf<'data', T>
export type SignalItem = { [K in keyof Signals]: ItemOf<K, Signals[K]> }[keyof Signals]
export type Item<T = unknown> = DataItem<T> | { [K in keyof Notices]: ItemOf<K, Notices[K]> }[keyof Notices]

/** The text before the `/`. */
export function carOf(partName: string): string {
  const slash = partName.indexOf('/')
  return slash < 0 ? partName : partName.slice(0, slash)
}

export { touches } from '../schemas/replacement.ts'
