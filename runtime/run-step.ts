// Runs a batch of items through one step.
import type { DataItem, Item, Lane, Notices, Part, SignalItem } from '../operators/item.ts'
import type { BatchStep, Context, Debounce, KeyedStep, MapStep, SignalHandler } from '../operators/step.ts'
import { messageOf } from '../schemas/errors.ts'
import type { Input } from '../schemas/input.ts'
import type { Slot } from './state-slot.ts'
import type { StateStore } from './state-store.ts'

type AnyKeyedStep = KeyedStep<unknown, unknown, unknown>
type Address = Pick<Item, 'part' | 'lane' | 'input'>

/** Hears each `noteNearness` of a task's steps. */
export type NearnessListener = (part: Part, check: string, nearness: number, debounce?: Debounce) => void

/** One collector serves a whole batch, and is pointed at each item in turn. */
class Collector implements Context<unknown> {
  readonly items: Item[]
  readonly #onNearness: NearnessListener | undefined
  part!: Part
  lane!: Lane
  input!: Input

  constructor(onNearness?: NearnessListener, items: Item[] = []) {
    this.#onNearness = onNearness
    this.items = items
  }

  at({ part, lane, input }: Address): this {
    this.part = part
    this.lane = lane
    this.input = input
    return this
  }

  emit(value: unknown): void {
    this.items.push({ kind: 'data', part: this.part, lane: this.lane, input: this.input, value })
  }

  unknown(timeMicros: number, reason: string): void {
    this.send('unknown', { timeMicros, reason })
  }

  send<Kind extends keyof Notices>(kind: Kind, value: Notices[Kind]): void {
    this.items.push({ kind, part: this.part, lane: this.lane, input: this.input, value } as Item)
  }

  noteNearness(check: string, nearness: number, debounce?: Debounce): void {
    this.#onNearness?.(this.part, check, nearness, debounce)
  }

  to(partName: string, lane = this.lane): Context<unknown> {
    return new Collector(this.#onNearness, this.items).at({
      part: { train: this.part.train, name: partName },
      lane,
      input: this.input,
    })
  }

  /** A throw is a bug in a step, but it must not halt a partition. What the step emitted before it is withdrawn. */
  fail(stepName: string, error: unknown, keptItems: number): void {
    this.items.length = keptItems
    const reason = `Step "${stepName}" failed on this input: ${messageOf(error)}. That is a bug; please report it.`
    this.send('rejected', { code: 'step-failed', reason })
    if (this.input.kind !== 'frame') return
    const timeMicros = this.input.frame.start + this.input.frame.durationMicros
    this.unknown(timeMicros, `Step "${stepName}" failed.`)
    this.send('gap', { timeMicros })
  }
}

export function runMap(step: MapStep<unknown, unknown>, items: readonly Item[], onNearness?: NearnessListener): Item[] {
  const out = new Collector(onNearness)
  for (const item of items) {
    if (item.kind !== 'data') {
      out.items.push(item)
      continue
    }
    const keptItems = out.items.length
    try {
      step.apply(item.value, out.at(item))
    } catch (error) {
      out.fail(step.name, error, keptItems)
    }
  }
  return out.items
}

export async function runBatch(step: BatchStep<unknown, unknown>, items: readonly Item[]): Promise<Item[]> {
  const data = items.filter((item) => item.kind === 'data')
  const failures = new Map<Item, unknown>()
  const results = data.length > 0 ? await runIsolating(step, data, failures) : []
  const out = new Collector()
  let next = 0
  for (const item of items) {
    if (item.kind !== 'data') out.items.push(item)
    else if (failures.has(data[next++])) out.at(item).fail(step.name, failures.get(item), out.items.length)
    else out.at(item).emit(results[next - 1])
  }
  return out.items
}

/** Halves a failing batch until the values at fault stand alone, so that batching does not decide what is lost. */
async function runIsolating(
  step: BatchStep<unknown, unknown>,
  data: readonly DataItem<unknown>[],
  failures: Map<Item, unknown>,
): Promise<readonly unknown[]> {
  try {
    const results = await step.run(data.map(({ value }) => value))
    if (results.length !== data.length) throw new Error(`it gave ${results.length} results for ${data.length} values`)
    return results
  } catch (error) {
    if (data.length === 1) {
      failures.set(data[0], error)
      return [undefined]
    }
    const half = data.length >> 1
    const first = await runIsolating(step, data.slice(0, half), failures)
    return [...first, ...(await runIsolating(step, data.slice(half), failures))]
  }
}

export function runKeyed(
  step: AnyKeyedStep,
  store: StateStore,
  items: readonly Item[],
  onNearness?: NearnessListener,
): Item[] {
  const out = new Collector(onNearness)
  for (const item of items) {
    const handler = item.kind === 'data' ? step.onData : handlerOf(step, item)
    if (!handler || (item.kind === 'rejected' && !store.has(item.part, item.lane))) {
      out.items.push(item)
      continue
    }
    out.at(item)
    const slot = store.open(item.part, item.lane, item.input.origin.receivedMicros)
    if (!slot) {
      // Every task reads every event, and this one's train is most likely another's.
      if (item.kind === 'event' && !store.hasTrain(item.part.train)) continue
      const reason = `Step "${step.name}" already holds ${step.state.maxKeys} keys, which is its limit for one partition. Check that names do not keep changing. For a larger fleet, add partitions to the frames topic.`
      out.send('rejected', { code: 'too-many-keys', reason })
      continue
    }
    const keptItems = out.items.length
    // Outside the guard below: stored state that is damaged must stop the worker, not start afresh.
    const { state } = slot
    try {
      if (handler === START_AFRESH) slot.state = step.state.initial(item.part)
      if (handler(state, item.value, out) !== 'taken' && item.kind !== 'data') out.items.push(item)
    } catch (error) {
      repair(step, store, slot, item)
      out.fail(step.name, error, keptItems)
    }
  }
  return out.items
}

type Handler = SignalHandler<unknown, unknown, unknown>
const START_AFRESH: Handler = () => {}

function handlerOf(step: AnyKeyedStep, item: Exclude<Item, DataItem<unknown>>): Handler | undefined {
  switch (item.kind) {
    case 'gap':
      return step.onGap as Handler
    case 'unknown':
      return step.onUnknown as Handler
    case 'event':
      return step.onEvent as Handler
    case 'sensor':
      return step.onSensor as Handler
    case 'limit':
      return step.onLimit as Handler
    case 'readings':
      return step.onReadings as Handler
    case 'components':
      return step.onComponents as Handler
    case 'rejected':
      return step.onRejected as Handler
    case 'renewal':
      return renewalHandlerOf(step, item)
    default:
      return undefined
  }
}

function renewalHandlerOf(step: AnyKeyedStep, { lane }: SignalItem): Handler | undefined {
  if (step.lanes === 'shared' && lane === 'late') return undefined
  return (step.onRenewal as Handler | undefined) ?? (step.scope === 'part' ? START_AFRESH : undefined)
}

/** A handler that threw may have left its state half changed. It gets a gap, and if that does not mend it, a fresh start. */
function repair(step: AnyKeyedStep, store: StateStore, slot: Slot, item: Item): void {
  try {
    const { input } = item
    if (input.kind === 'frame') {
      const timeMicros = input.frame.start + input.frame.durationMicros
      step.onGap?.(slot.state, { timeMicros }, new Collector().at(item))
    }
    if (store.isSound(slot.state)) return
  } catch {
    // The fresh start below is the remedy for this too.
  }
  slot.state = step.state.initial(item.part)
}
