// The step contract. Steps are pure: no clock, I/O or unseeded randomness, so the same log gives the same output
// however it was batched, restarted or spread over workers.
//
// A task runs a whole batch through one step before the next. So a step must never change a value that it received
// or has emitted, and never emit a piece of its own state that it will change later: emit a copy.
import type { Schema } from '../schemas/avro.ts'
import type { Input } from '../schemas/input.ts'
import type { Lane, Notices, Part, Rejection, Signals } from './item.ts'

/** A run of good results from a sensor check, measured in results or in time since the latest bad one. */
export type GoodRun = { readonly count: number } | { readonly micros: number }

/** How a sensor alarm turns the results on one channel into a failure. */
export interface Debounce {
  readonly channel: string
  readonly timeMicros: number
  readonly failAfter: { readonly count: number }
  readonly forgetAfter: GoodRun
}

/** Where the present item belongs, and the way to send results on. It is valid only during the call. */
export interface Context<Out> {
  readonly part: Part
  readonly lane: Lane
  readonly input: Input
  emit(value: Out): void
  /** Says that the part cannot be assessed at this time. The reason reaches its health record. */
  unknown(timeMicros: number, reason: string): void
  /** Sends any other kind of item, such as a gap or a sensor report. */
  send<Kind extends keyof Notices>(kind: Kind, value: Notices[Kind]): void
  /**
   * Gives a sensor check's measure over its limit, and changes no output. A sound sensor almost never fails, so
   * `evaluate` estimates the rate of false sensor faults from these. `sensorAlarm` calls it for you.
   */
  noteNearness(check: string, nearness: number, debounce?: Debounce): void
  /** This context, for another part of this train or another lane. */
  to(partName: string, lane?: Lane): Context<Out>
}

/** Stateless and synchronous, with any number of results. */
export interface MapStep<In, Out> {
  readonly kind: 'map'
  readonly name: string
  readonly apply: (value: In, context: Context<Out>) => void
}

/** Stateless and asynchronous, with one result for each value. A result must not depend on the others in its batch. */
export interface BatchStep<In, Out> {
  readonly kind: 'batch'
  readonly name: string
  readonly run: (values: readonly In[]) => Promise<readonly Out[]>
}

export interface StateSpec<State> {
  readonly schema: Schema<State>
  /** Raise it with every change to the schema, and add an upgrade from the one before. */
  readonly version: number
  /** Reads the payload that an earlier version stored. */
  readonly upgrades?: Readonly<Record<number, (payload: Buffer) => State>>
  /** JSON values that give the state its meaning. State stored under other values is dropped, never reused. */
  readonly parameters?: unknown
  initial(part: Part): State
  /** The most that one key's state may take when encoded, which the common checks verify. 16 KiB by default. */
  readonly maxBytes?: number
  /** Input that needs a key beyond this many in one task is rejected. */
  readonly maxKeys?: number
  /**
   * Commissioning copies a `baseline` into its bundle, from where it seeds empty state. `evidence` is accumulated from
   * a model's output, and is dropped when the bundle changes.
   */
  readonly role?: 'baseline' | 'evidence'
  /** The hash of the bundle that evidence belongs to. `defineTopology` sets it. */
  readonly model?: string
  /** For other state: the piece of it, if any, that must go into the bundle with the baselines. */
  seedOf?(state: State): State | undefined
  /** Whether to keep state that no input has reached for over a year, which is otherwise dropped. */
  isPinned?(state: State): boolean
}

/** A signal goes on down the chain after whatever its handler emits, unless the handler takes it. */
export type SignalHandler<State, Signal, Out> = (state: State, signal: Signal, context: Context<Out>) => void | 'taken'

/** Synchronous, with explicit state that its handlers change in place. */
export interface KeyedStep<In, Out, State> {
  readonly kind: 'keyed'
  /** State is stored under this name, so renaming a step loses it. */
  readonly name: string
  readonly scope: 'part' | 'car' | 'train'
  /** Windows and evidence are `separate`. Baselines and faults are `shared`, and must not learn from the late lane. */
  readonly lanes: 'separate' | 'shared'
  readonly state: StateSpec<State>
  readonly onData: (state: State, value: In, context: Context<Out>) => void
  readonly onGap?: SignalHandler<State, Signals['gap'], Out>
  readonly onUnknown?: SignalHandler<State, Signals['unknown'], Out>
  readonly onEvent?: SignalHandler<State, Signals['event'], Out>
  /**
   * Without this handler, any renewal starts a part's state afresh. State that both lanes share sees only the live
   * lane's renewals.
   */
  readonly onRenewal?: SignalHandler<State, Signals['renewal'], Out>
  readonly onSensor?: SignalHandler<State, Signals['sensor'], Out>
  /** A baseline must not learn readings that have passed a limit. The report comes ahead of them. */
  readonly onLimit?: SignalHandler<State, Signals['limit'], Out>
  readonly onReadings?: SignalHandler<State, Signals['readings'], Out>
  readonly onComponents?: SignalHandler<State, Signals['components'], Out>
  /** Input that an earlier step rejected. Only a key that already has state hears of it, so bad names make none. */
  readonly onRejected?: (state: State, rejection: Rejection, context: Context<Out>) => void
}

/** No other step sees a keyed step's state, so a chain leaves out its type. */
export type Step<In, Out> = MapStep<In, Out> | BatchStep<In, Out> | KeyedStep<In, Out, unknown>

export function mapStep<In, Out>(name: string, apply: MapStep<In, Out>['apply']): Step<In, Out> {
  return { kind: 'map', name, apply }
}

export function batchStep<In, Out>(name: string, run: BatchStep<In, Out>['run']): Step<In, Out> {
  return { kind: 'batch', name, run }
}

export function keyedStep<In, Out, State>(step: Omit<KeyedStep<In, Out, State>, 'kind'>): Step<In, Out> {
  return { kind: 'keyed', ...step } as KeyedStep<In, Out, unknown>
}
