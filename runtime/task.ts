import { reportRejectedRows } from '../operators/admission/rejections.ts'
import type { DataItem, Item, Rejection } from '../operators/item.ts'
import type { Runnable } from '../operators/topology.ts'
import { codecOf } from '../schemas/codec.ts'
import { eventSchema, problemWithEvent } from '../schemas/event.ts'
import type { Fault } from '../schemas/fault.ts'
import { FRAME_LIMITS, frameSchema } from '../schemas/frame.ts'
import type { Health } from '../schemas/health.ts'
import type { Input, Origin } from '../schemas/input.ts'
import { withoutCountChannel } from '../schemas/rejected-rows.ts'
import { MAX_REJECTED_BYTES, type Rejected } from '../schemas/rejected.ts'
import type { StateRecord } from '../schemas/state.ts'
import { Housekeeping } from './housekeeping.ts'
import type { Priority } from './idle-compression.ts'
import { type NearnessListener, runBatch, runKeyed, runMap } from './run-step.ts'
import { type StateChange, StateStore } from './state-store.ts'

const MAX_REASON_LENGTH = 2000

/** Every input other than an event is counted as exactly one of these. */
export interface Counts {
  processed: number
  duplicate: number
  rejected: number
}

/** What a batch gave, each list in order. */
export interface Output<Result = unknown> {
  readonly health: Health[]
  readonly faults: Fault[]
  readonly rejected: Rejected[]
  /** Data that left the last step. A whole topology leaves none. */
  readonly results: DataItem<Result>[]
  readonly counts: Counts
}

export function emptyOutput<Result>(): Output<Result> {
  return { health: [], faults: [], rejected: [], results: [], counts: { processed: 0, duplicate: 0, rejected: 0 } }
}

export function addCounts(total: Counts, more: Counts): void {
  total.processed += more.processed
  total.duplicate += more.duplicate
  total.rejected += more.rejected
}

export function appendOutput(all: Output, more: Output): void {
  for (const record of more.health) all.health.push(record)
  for (const record of more.faults) all.faults.push(record)
  for (const record of more.rejected) all.rejected.push(record)
  for (const result of more.results) all.results.push(result)
  addCounts(all.counts, more.counts)
}

/** Sees what each step made of each batch. It must not change the items. */
export type StepObserver = (stepName: string, items: readonly Item[], elapsedMs: number) => void

/** Runs a topology over one ordered stream of input, and holds its state. It knows nothing of Kafka or files. */
export class Task {
  readonly #runnable: Runnable
  readonly #name: string
  readonly #observe: StepObserver | undefined
  readonly #onNearness: NearnessListener | undefined
  readonly #stores = new Map<string, StateStore>()
  readonly #housekeeping = new Housekeeping(this.#stores)

  constructor(runnable: Runnable, observe?: StepObserver, onNearness?: NearnessListener) {
    this.#onNearness = onNearness
    this.#runnable = runnable
    this.#name = runnable.name ?? 'chain'
    this.#observe = observe
    for (const step of runnable.steps) {
      if (step.kind === 'keyed') this.#stores.set(step.name, new StateStore(step, runnable.seeds ?? []))
    }
  }

  /** Runs the whole batch through one step before the next, so nothing is in flight afterwards. Calls must not overlap. */
  async process(inputs: readonly Input[]): Promise<Output> {
    const housekeeping = this.#housekeeping
    const isDue = ({ origin }: Input): boolean => housekeeping.isDue(origin.receivedMicros)
    if (!inputs.some(isDue)) return this.#runSteps(inputs)
    const output = emptyOutput()
    let from = 0
    for (const [index, input] of inputs.entries()) {
      if (!isDue(input)) continue
      if (index > from) appendOutput(output, await this.#runSteps(inputs.slice(from, index)))
      housekeeping.run(input.origin.receivedMicros)
      from = index
    }
    appendOutput(output, await this.#runSteps(inputs.slice(from)))
    return output
  }

  async #runSteps(inputs: readonly Input[]): Promise<Output> {
    let items = this.#itemsOf(inputs)
    for (const step of this.#runnable.steps) {
      const startedMs = this.#observe ? performance.now() : 0
      if (step.kind === 'map') items = runMap(step, items, this.#onNearness)
      else if (step.kind === 'keyed') items = runKeyed(step, this.#stores.get(step.name)!, items, this.#onNearness)
      else items = await runBatch(step, items)
      this.#observe?.(step.name, items, performance.now() - startedMs)
    }
    return this.#outputOf(inputs, items)
  }

  /** Like `process`, but compresses rarely used state afterwards. For a long-running task that holds a fleet. */
  async processAndCompress(
    inputs: readonly Input[],
    nowSeconds: number,
    priority: Priority = 'memory',
  ): Promise<Output> {
    for (const store of this.#stores.values()) store.compression.beginBatch(nowSeconds)
    const output = await this.process(inputs)
    for (const store of this.#stores.values()) store.compression.endBatch(priority)
    return output
  }

  /**
   * Whether these frames give the same output in any order of trains. One train affects another only in a round of
   * housekeeping, or by taking a step's last free keys.
   */
  areTrainsIndependent(frames: readonly Origin[], trainCount: number): boolean {
    if (frames.some(({ receivedMicros }) => this.#housekeeping.isDue(receivedMicros))) return false
    return this.#stores.values().every((store) => store.hasRoomFor(frames.length, trainCount))
  }

  /** The state that has changed since the last checkpoint. If it cannot be stored, the task must be thrown away. */
  checkpoint(): StateChange[] {
    return [...this.#stores.values()].flatMap((store) => store.takeChanges())
  }

  /**
   * Takes the latest record of each key, before any input. Throws on state from a newer release. Returns how many
   * states of each step were left aside, because its parameters have changed or the topology no longer has it.
   */
  restore(records: Iterable<StateRecord>): Map<string, number> {
    const unused = new Map<string, number>()
    // Decoding made a copy of each name for each record, and every state would keep its own.
    const names = new Map<string, string>()
    const shared = <Name extends string>(name: Name): Name => {
      if (!names.has(name)) names.set(name, name)
      return names.get(name) as Name
    }
    for (const record of records) {
      const { step, train, key, lane } = record
      const named = { ...record, train: shared(train), key: shared(key), lane: shared(lane) }
      if (!this.#stores.get(step)?.restore(named)) unused.set(step, (unused.get(step) ?? 0) + 1)
    }
    return unused
  }

  /** What a bundle carries of this state. */
  seeds(): StateRecord[] {
    return [...this.#stores.values()].flatMap((store) => store.seeds())
  }

  /** The keyed steps' live state, by step name. */
  get stores(): ReadonlyMap<string, StateStore> {
    return this.#stores
  }

  #itemsOf(inputs: readonly Input[]): Item[] {
    const items: Item[] = []
    for (const input of inputs) {
      if (input.kind === 'frame') {
        const { frame, rejectedRows } = withoutCountChannel(input)
        const address = { part: { train: frame.train, name: frame.part }, lane: 'live', input } as const
        const report = rejectedRows && reportRejectedRows(frame, rejectedRows)
        if (report && rejectedRows.place === 'throughout') items.push({ kind: 'sensor', ...address, value: report })
        items.push({ kind: 'data', part: address.part, lane: 'live', input, value: frame })
        if (report && rejectedRows.place === 'after') items.push({ kind: 'sensor', ...address, value: report })
      } else if (input.kind === 'unreadable') {
        items.push({ kind: 'rejected', part: { train: '', name: '' }, lane: 'live', input, value: input })
      } else if (this.#runnable.name === undefined || (input.event.topology ?? this.#name) === this.#name) {
        const { event } = input
        const address = { part: { train: event.train, name: event.part ?? '' }, lane: 'live', input } as const
        const problem = problemWithEvent(event)
        if (!problem) items.push({ kind: 'event', ...address, value: event })
        else
          items.push({
            kind: 'rejected',
            ...address,
            value: { code: 'bad-event', reason: `Unusable event: ${problem}.` },
          })
      }
    }
    return items
  }

  #outputOf(inputs: readonly Input[], items: readonly Item[]): Output {
    const output = emptyOutput()
    const { counts } = output
    let lastRejected: Input | undefined
    for (const item of items) {
      if (item.kind === 'data') output.results.push(item)
      else if (item.kind === 'health') output.health.push(item.value)
      else if (item.kind === 'fault') output.faults.push(item.value)
      else if (item.kind === 'duplicate') counts.duplicate++
      // An input's items stay together, so this is enough to reject it only once.
      else if (item.kind === 'rejected' && item.input !== lastRejected) {
        lastRejected = item.input
        output.rejected.push(this.#rejectedOf(item.input, item.value))
        if (item.input.kind !== 'event') counts.rejected++
      }
    }
    for (const input of inputs) if (input.kind !== 'event') counts.processed++
    counts.processed -= counts.duplicate + counts.rejected
    return output
  }

  #rejectedOf(input: Input, { code, reason }: Rejection): Rejected {
    const { source, position } = input.origin
    const named = input.kind === 'frame' ? input.frame : input.kind === 'event' ? input.event : undefined
    const bytes = input.origin.bytes ?? encodeAfresh(input)
    return {
      topology: this.#name,
      source,
      position,
      train: named?.train.slice(0, FRAME_LIMITS.nameLength) ?? null,
      part: named?.part?.slice(0, FRAME_LIMITS.nameLength) ?? null,
      code,
      reason: reason.slice(0, MAX_REASON_LENGTH),
      bytes: Buffer.from(bytes.subarray(0, MAX_REJECTED_BYTES)),
      truncated: bytes.length > MAX_REJECTED_BYTES,
    }
  }
}

function encodeAfresh(input: Input): Uint8Array {
  if (input.kind === 'unreadable') return new Uint8Array()
  const codec = input.kind === 'frame' ? codecOf(frameSchema) : codecOf(eventSchema)
  const wire = input.kind === 'frame' ? codecOf(frameSchema).toWire(input.frame) : input.event
  // A time in nanoseconds is beyond what avsc will write as a long.
  return codec.type.isValid(wire) ? codec.type.toBuffer(wire) : Buffer.from(JSON.stringify(wire))
}
