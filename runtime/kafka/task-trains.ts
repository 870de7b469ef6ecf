import type { LogRecord } from '../../kafka/log-record.ts'
import { type Roster, ROSTER_STEP } from '../../operators/admission/roster.ts'
import type { Input } from '../../schemas/input.ts'
import { stateKeyOf, stateSchema } from '../../schemas/state.ts'
import { encodeMessage } from '../../schemas/wire.ts'
import type { Task } from '../task.ts'
import type { InputDecoder } from './input-decoder.ts'
import type { RemovedTrain, TrainStates } from './pipeline.ts'
import { decodeState } from './state-topic.ts'
import type { Selection } from './topology-pipeline.ts'

/** Which trains a task holds, and the way in and out for their state. */
export class TaskTrains implements TrainStates {
  readonly held: Set<string>
  readonly #task: Task
  readonly #selection: Selection | undefined
  readonly #decoder: InputDecoder

  /** `listed` are those of the checkpoint that the task was restored from. */
  constructor(
    task: Task,
    listed: readonly string[] | undefined,
    selection: Selection | undefined,
    decoder: InputDecoder,
  ) {
    this.#task = task
    this.#selection = selection
    this.#decoder = decoder
    this.held = new Set(listed ?? trainsHeardBy(task))
  }

  /** The trains of these frames that it does not hold yet. */
  strangersIn(inputs: readonly Input[]): Set<string> {
    const strangers = new Set<string>()
    for (const input of inputs)
      if (input.kind === 'frame' && !this.held.has(input.frame.train)) strangers.add(input.frame.train)
    return strangers
  }

  /** Holds those that have left state, and tells whether any has. */
  hold(strangers: ReadonlySet<string>): boolean {
    const { size } = this.held
    for (const train of strangers) if (this.#hasState(train)) this.held.add(train)
    return this.held.size > size
  }

  dropForgotten(): void {
    for (const train of this.held) if (!this.#hasState(train)) this.held.delete(train)
  }

  async namedBy(event: LogRecord): Promise<string | undefined> {
    const input = await this.#decoder.event(event)
    return input.kind === 'event' ? input.event.train : undefined
  }

  remove(train: string): RemovedTrain {
    this.held.delete(train)
    const records = [...this.#task.stores.values()].flatMap((store) => store.removeTrain(train))
    const state = new Map(records.map((record) => [stateKeyOf(record), encodeMessage(stateSchema, record)]))
    return { state, pastEventCount: this.#selection?.remove(train) }
  }

  isKeyOf(train: string, key: string): boolean {
    return key.startsWith('[') && (JSON.parse(key) as string[])[1] === train
  }

  adopt(train: string, { state, pastEventCount = 0 }: RemovedTrain): void {
    this.#task.restore(state.values().map(decodeState))
    this.#selection?.adopt(train, pastEventCount)
    this.held.add(train)
  }

  /** The empty name is that of the task's own state. */
  #hasState(train: string): boolean {
    return train !== '' && this.#task.stores.values().some((store) => store.hasTrain(train))
  }
}

/** An event leaves an empty roster for its train in every task. */
function trainsHeardBy({ stores }: Task): string[] {
  const rosters = stores.get(ROSTER_STEP)
  const slots = rosters
    ? rosters.slots().filter(({ state }) => (state as Roster).parts.size > 0)
    : stores.values().flatMap((store) => store.slots())
  return Array.from(slots, ({ address }) => address.train)
}
