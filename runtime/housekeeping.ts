// Drops the state of trains and parts that no longer send. It goes by the input's own clock, so that restarts and batching change nothing.
import { median } from '../algorithms/statistics.ts'
import {
  isPasserBy,
  heardMinutesOf,
  MAX_PARTS_PER_TRAIN,
  type Roster,
  ROSTER_STEP,
} from '../operators/admission/roster.ts'
import { carOf } from '../operators/item.ts'
import type { KeyedStep } from '../operators/step.ts'
import * as avro from '../schemas/avro.ts'
import { DAY_MICROS, dayOf, MINUTE_MICROS } from '../schemas/time.ts'
import { StateStore } from './state-store.ts'

const ROUND_MICROS = 10 * MINUTE_MICROS
/** Longer than a year, so that a seasonal train keeps its baselines. */
const FORGET_AFTER_DAYS = 400

const clockSchema = avro.record('Housekeeping', { lastRoundMicros: avro.long })
/** It is in no chain. Being a step lets its one state be stored and restored like any other. */
const CLOCK_STEP: KeyedStep<unknown, unknown, unknown> = {
  kind: 'keyed',
  name: '(housekeeping)',
  scope: 'train',
  lanes: 'shared',
  state: { schema: clockSchema, version: 1, initial: () => ({ lastRoundMicros: 0 }) },
  onData() {},
}

export class Housekeeping {
  #dueMicros = 0
  readonly #stores: ReadonlyMap<string, StateStore>
  readonly #clock = new StateStore(CLOCK_STEP, [])

  /** Adds its own store to those of the task. */
  constructor(stores: Map<string, StateStore>) {
    this.#stores = stores.set(CLOCK_STEP.name, this.#clock)
  }

  /** Whether input that was received then must wait for a round. */
  isDue(receivedMicros: number): boolean {
    // Where producers set the time, one wrong clock would make every name seem long gone.
    return receivedMicros >= this.#dueMicros && receivedMicros <= Date.now() * 1000 + DAY_MICROS
  }

  /** Call it before an input that is due. After a restore, that round may turn out to have been made. */
  run(receivedMicros: number): void {
    const nowMicros = Math.floor(receivedMicros / ROUND_MICROS) * ROUND_MICROS
    const slot = this.#clock.open({ train: '', name: '' }, 'live', nowMicros)!
    const clock = slot.state as avro.Infer<typeof clockSchema>
    const { lastRoundMicros } = clock
    slot.touchedMicros = clock.lastRoundMicros = Math.max(lastRoundMicros, nowMicros)
    this.#dueMicros = clock.lastRoundMicros + ROUND_MICROS
    if (nowMicros <= lastRoundMicros) return
    makeRoom(this.#stores, nowMicros)
    if (dayOf(nowMicros) === dayOf(lastRoundMicros)) return
    // Counted from the last round, so that a long pause in all input does not drop every train's state.
    const lastKeptDay = dayOf(lastRoundMicros) - FORGET_AFTER_DAYS
    for (const store of this.#stores.values()) store.forget(({ touchedMicros }) => dayOf(touchedMicros) < lastKeptDay)
  }
}

/** After a flood of names has filled a task or a train, drops the parts that sent only briefly. */
function makeRoom(stores: ReadonlyMap<string, StateStore>, nowMicros: number): void {
  const rosters = stores.get(ROSTER_STEP)
  if (!rosters) return
  const isTaskFull = stores.values().some((store) => store.isFull)
  const crowded = [...rosters.slots()].filter(
    ({ state }) => isTaskFull || (state as Roster).parts.size >= MAX_PARTS_PER_TRAIN,
  )
  if (crowded.length === 0) return

  // By train: the parts and cars that stay, and '' for the train's own state if anything does.
  const keptKeys = new Map(crowded.map(({ address }) => [address.train, new Set<string>()]))
  const keep = (train: string, part: string): unknown => keptKeys.get(train)?.add(part).add(carOf(part)).add('')
  for (const store of stores.values()) {
    for (const slot of store.slots()) if (store.isPinned(slot)) keep(slot.address.train, slot.address.key)
  }
  // In a flood most names are false, so a real train, even a parked one, has sent for longer than the median.
  const usualMinutes = median(
    crowded.flatMap(({ state }) => Array.from((state as Roster).parts.values(), heardMinutesOf)),
  )
  for (const slot of crowded) {
    const { train } = slot.address
    const { parts } = slot.state as Roster
    for (const [part, entry] of parts) {
      // The roster itself evicts parts from a full train. For those, only their state in other steps is dropped here.
      const isStray = heardMinutesOf(entry) <= usualMinutes && isPasserBy(entry, nowMicros)
      if (isTaskFull && isStray && !keptKeys.get(train)!.has(part)) {
        parts.delete(part)
        rosters.markChanged(slot)
      } else keep(train, part)
    }
  }
  for (const store of stores.values()) {
    store.forget(({ address: { train, key } }) => keptKeys.get(train)?.has(key) === false)
  }
}
