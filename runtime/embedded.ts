// Feeds a task from memory. Like the Kafka driver it flushes nothing at the end of input, so the two agree.
import type { Chain } from '../operators/chain.ts'
import type { DataItem } from '../operators/item.ts'
import type { Runnable } from '../operators/topology.ts'
import type { MaintenanceEvent } from '../schemas/event.ts'
import type { Frame } from '../schemas/frame.ts'
import type { Input } from '../schemas/input.ts'
import type { StateRecord } from '../schemas/state.ts'
import { collectIfDue } from './garbage.ts'
import type { NearnessListener } from './run-step.ts'
import { appendOutput, emptyOutput, type Output, type StepObserver, Task } from './task.ts'

/** Small enough for a batch's items to stay in the processor's cache, large enough to batch inference. */
const BATCH_SIZE = 256

/** In a feed, stops the task and starts another from its stored state. */
export const RESTART = 'restart'

export type FeedEntry = Frame | MaintenanceEvent | Input | typeof RESTART
/** Entries one by one, or the batches that a reader of files gives. */
export type Feed = Iterable<FeedEntry> | AsyncIterable<readonly FeedEntry[]>

export interface EmbeddedOptions {
  readonly batchSize?: number
  /** State to start from. */
  readonly state?: Iterable<StateRecord>
  readonly observe?: StepObserver
  readonly onNearness?: NearnessListener
}

export class EmbeddedDriver {
  readonly #runnable: Runnable
  readonly #options: EmbeddedOptions
  readonly #receivedMicros = Date.now() * 1000
  #task: Task
  #position = 0

  constructor(runnable: Runnable, options: EmbeddedOptions = {}) {
    this.#runnable = runnable
    this.#options = options
    this.#task = this.#start(options.state ?? [])
  }

  /** @internal */
  get task(): Task {
    return this.#task
  }

  /** Gives each batch's output as it is made, so memory does not grow with the feed. */
  async *stream(feed: Feed): AsyncGenerator<Output> {
    const batchSize = this.#options.batchSize ?? BATCH_SIZE
    for await (const entries of Symbol.asyncIterator in feed ? feed : [feed]) {
      let batch: Input[] = []
      for (const entry of entries) {
        if (entry !== RESTART) batch.push(this.#inputOf(entry))
        if (entry === RESTART || batch.length === batchSize) {
          yield await this.#process(batch)
          batch = []
        }
        if (entry === RESTART) this.#task = this.#start(this.state())
      }
      if (batch.length > 0) yield await this.#process(batch)
    }
  }

  /** Gives all the output at once. Further calls carry on from the same state. */
  async run(feed: Feed): Promise<Output> {
    const all = emptyOutput()
    for await (const output of this.stream(feed)) appendOutput(all, output)
    return all
  }

  /** All present state, encoded. */
  state(): StateRecord[] {
    return [...this.#task.stores.values()].flatMap((store) => store.snapshot())
  }

  async #process(batch: readonly Input[]): Promise<Output> {
    const output = await this.#task.process(batch)
    collectIfDue()
    return output
  }

  #start(state: Iterable<StateRecord>): Task {
    const task = new Task(this.#runnable, this.#options.observe, this.#options.onNearness)
    task.restore(state)
    return task
  }

  #inputOf(entry: Exclude<FeedEntry, typeof RESTART>): Input {
    if ('origin' in entry) return entry
    const origin = { source: 'memory', position: this.#position++, receivedMicros: this.#receivedMicros }
    return 'channels' in entry ? { kind: 'frame', frame: entry, origin } : { kind: 'event', event: entry, origin }
  }
}

export function runEmbedded(runnable: Runnable, feed: Feed, options?: EmbeddedOptions): Promise<Output> {
  return new EmbeddedDriver(runnable, options).run(feed)
}

/** What leaves a chain's last step, batch by batch. Training takes its features from the same steps that serve. */
export async function* resultsOf<Out>(chain: Chain<Out>, feed: Feed): AsyncGenerator<readonly DataItem<Out>[]> {
  for await (const { results, rejected } of new EmbeddedDriver(chain).stream(feed)) {
    const failure = rejected.find(({ code }) => code === 'step-failed')
    if (failure) throw new Error(failure.reason)
    yield results as DataItem<Out>[]
  }
}
