import { carOf, type Lane, type Part } from '../operators/item.ts'
import type { KeyedStep } from '../operators/step.ts'
import type { StateAddress, StateRecord } from '../schemas/state.ts'
import { IdleCompression } from './idle-compression.ts'
import { StateFormat } from './state-format.ts'
import { Slot } from './state-slot.ts'

/** A state to store, or with `record` null, one to delete. */
export interface StateChange {
  readonly address: StateAddress
  readonly record: StateRecord | null
}

type Slots = Map<string, Map<string, Slot>>

/** One keyed step's state, by lane, train and key. */
export class StateStore {
  readonly compression = new IdleCompression(() => this.slots())
  readonly #step: KeyedStep<unknown, unknown, unknown>
  readonly #scope: KeyedStep<unknown, unknown, unknown>['scope']
  readonly #hasLanes: boolean
  readonly #format: StateFormat
  readonly #live: Slots = new Map()
  readonly #late: Slots = new Map()
  readonly #seeds = new Map<string, Buffer>()
  #changed: Slot[] = []
  #deleted: StateAddress[] = []
  #size = 0
  #lastSlot: Slot | undefined

  constructor(step: KeyedStep<unknown, unknown, unknown>, seeds: readonly StateRecord[]) {
    this.#step = step
    this.#scope = step.scope
    this.#hasLanes = step.lanes === 'separate'
    this.#format = StateFormat.of(step)
    for (const seed of seeds) {
      const payload = seed.step === step.name && this.#format.payloadOf(seed)
      if (payload) this.#seeds.set(`${seed.train}\n${seed.key}`, payload)
    }
  }

  /** The slot that an item may change, made if need be. Undefined where that would pass the step's limit of keys. */
  open(part: Part, itemLane: Lane, receivedMicros: number): Slot | undefined {
    const lane = this.#hasLanes ? itemLane : 'live'
    const slot = lane === 'live' && this.#scope === 'train' ? this.#trainSlot(part) : this.#slotByName(part, lane)
    if (!slot) return undefined
    slot.touchedMicros = receivedMicros
    this.compression.noteOpened(slot)
    this.markChanged(slot)
    return slot
  }

  get size(): number {
    return this.#size
  }

  has(part: Part, lane: Lane): boolean {
    const keys = this.#slotsOf(this.#hasLanes ? lane : 'live').get(part.train)
    return keys?.has(this.#keyOf(part)) ?? false
  }

  hasTrain(train: string): boolean {
    return this.#live.has(train)
  }

  get isFull(): boolean {
    return this.#size >= (this.#step.state.maxKeys ?? Infinity)
  }

  /** Whether the limit of keys would hold even if each of these frames made a new key in both lanes. */
  hasRoomFor(frameCount: number, trainCount: number): boolean {
    const mostKeys = 2 * (this.#scope === 'train' ? trainCount : frameCount)
    return this.#size + mostKeys <= (this.#step.state.maxKeys ?? Infinity)
  }

  markChanged(slot: Slot): void {
    if (slot.isChanged) return
    slot.isChanged = true
    this.#changed.push(slot)
  }

  isPinned(slot: Slot): boolean {
    return this.#step.state.isPinned?.(slot.state) ?? false
  }

  /**
   * Returns whether the state could be used. One that could not is deleted at the next checkpoint.
   * It is decoded when first opened, so that a restore is quick.
   */
  restore(record: StateRecord): boolean {
    const { train, key, lane } = record
    const address = { step: this.#step.name, train, key, lane }
    const payload = this.#format.payloadOf(record)
    if (!payload) {
      this.#deleted.push(address)
      return false
    }
    const slot = this.#add(address)
    slot.touchedMicros = record.touched
    slot.setEncoded(payload)
    // Written at once, or a parked part's evidence would be accepted under the next bundle too.
    if (this.#format.lacksModel(record)) this.markChanged(slot)
    // One that was upgraded must be written again.
    else if (payload === record.payload) slot.store(record)
    return true
  }

  /** What has changed since the last call. */
  takeChanges(): StateChange[] {
    // Deletions come first, since a key that was dropped may have been made again.
    const changes: StateChange[] = this.#deleted.map((address) => ({ address, record: null }))
    for (const slot of this.#changed) {
      if (!slot.isChanged) continue
      slot.isChanged = false
      const record = this.#recordOf(slot)
      if (slot.store(record)) changes.push({ address: slot.address, record })
    }
    this.#changed = []
    this.#deleted = []
    return changes
  }

  forget(isGone: (slot: Slot) => boolean): void {
    for (const slot of this.slots()) if (isGone(slot) && !this.isPinned(slot)) this.#delete(slot)
  }

  /** Deletes a train's state, pinned or not, and gives it. */
  removeTrain(train: string): StateRecord[] {
    const slots = [this.#live, this.#late].flatMap((lane) => [...(lane.get(train)?.values() ?? [])])
    for (const slot of slots) this.#delete(slot)
    return slots.map((slot) => this.#recordOf(slot))
  }

  #delete(slot: Slot): void {
    slot.isChanged = false
    this.#lastSlot = undefined
    const { lane, train, key } = slot.address
    const keys = this.#slotsOf(lane).get(train)!
    keys.delete(key)
    if (keys.size === 0) this.#slotsOf(lane).delete(train)
    this.#size--
    this.#deleted.push(slot.address)
  }

  snapshot(): StateRecord[] {
    return Array.from(this.slots(), (slot) => this.#recordOf(slot))
  }

  /** What a commissioned bundle carries. It has no time, so that the same history gives the same hash. */
  seeds(): StateRecord[] {
    const spec = this.#step.state
    return [...this.slots()].flatMap((slot) => {
      const state = spec.role === 'baseline' ? slot.state : spec.seedOf?.(slot.state)
      return state === undefined ? [] : [this.#format.recordOf(slot.address, 0, this.#format.encode(state))]
    })
  }

  *slots(): Generator<Slot> {
    for (const slots of [this.#live, this.#late]) for (const keys of slots.values()) yield* keys.values()
  }

  /** Whether a state that a failed handler left behind can be stored and holds no NaN. */
  isSound(state: unknown): boolean {
    try {
      this.#format.encode(state)
    } catch {
      return false
    }
    return pathToNaN(state) === undefined
  }

  /** A train's frames come in runs, so the last slot is usually the one that is wanted. */
  #trainSlot(part: Part): Slot | undefined {
    if (this.#lastSlot?.address.train !== part.train) this.#lastSlot = this.#slotByName(part, 'live')
    return this.#lastSlot
  }

  #slotByName(part: Part, lane: Lane): Slot | undefined {
    const key = this.#keyOf(part)
    const known = this.#slotsOf(lane).get(part.train)?.get(key)
    if (known || this.isFull) return known
    const seed = this.#seeds.get(`${part.train}\n${key}`)
    const first = seed ? this.#format.decode(seed, part.train) : this.#step.state.initial(part)
    const slot = this.#add({ step: this.#step.name, train: part.train, key, lane })
    slot.state = first
    return slot
  }

  #keyOf({ name }: Part): string {
    return this.#scope === 'part' ? name : this.#scope === 'car' ? carOf(name) : ''
  }

  #slotsOf(lane: Lane): Slots {
    return lane === 'live' ? this.#live : this.#late
  }

  #add(address: StateAddress): Slot {
    const slots = this.#slotsOf(address.lane)
    let keys = slots.get(address.train)
    if (!keys) slots.set(address.train, (keys = new Map()))
    if (!keys.has(address.key)) this.#size++
    const slot = new Slot(address, this.#format)
    keys.set(address.key, slot)
    return slot
  }

  #recordOf(slot: Slot): StateRecord {
    return this.#format.recordOf(slot.address, slot.touchedMicros, slot.payload())
  }
}

/** Where a value holds NaN, such as `.window[3]`, or undefined if it holds none. */
export function pathToNaN(value: unknown): string | undefined {
  if (typeof value === 'number') return Number.isNaN(value) ? '' : undefined
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return undefined
  if (value instanceof Float32Array || value instanceof Float64Array) {
    const index = value.findIndex(Number.isNaN)
    return index < 0 ? undefined : `[${index}]`
  }
  for (const [key, inner] of value instanceof Map ? value : Object.entries(value)) {
    const path = pathToNaN(inner)
    if (path !== undefined) return `.${key}${path}`
  }
  return undefined
}
