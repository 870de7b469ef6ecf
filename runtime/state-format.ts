import { hash } from 'node:crypto'
import type { KeyedStep } from '../operators/step.ts'
import { toAvsc } from '../schemas/avro.ts'
import { codecOf } from '../schemas/codec.ts'
import { InputError, messageOf } from '../schemas/errors.ts'
import { STATE_FORMAT_VERSION, type StateAddress, type StateRecord } from '../schemas/state.ts'
import { encodeMessage } from '../schemas/wire.ts'

type AnyKeyedStep = KeyedStep<unknown, unknown, unknown>

const NO_HEADER = Buffer.alloc(0)
/** Remembered, since an analysis makes a task for each train. */
const formats = new WeakMap<object, StateFormat>()

/** How one keyed step's state is stored, and which stored state it can use. */
export class StateFormat {
  readonly #step: AnyKeyedStep
  readonly #layout: string
  readonly #fingerprint: string
  /** Release 0.1.0 tied no evidence to its bundle. */
  readonly #untiedFingerprint: string

  static of(step: AnyKeyedStep): StateFormat {
    if (!formats.has(step)) formats.set(step, new StateFormat(step))
    return formats.get(step)!
  }

  private constructor(step: AnyKeyedStep) {
    this.#step = step
    this.#layout = fingerprintOf(toAvsc(step.state.schema), (key, value) => (key === 'doc' ? undefined : value))
    const { parameters, model } = step.state
    const meaning = [step.scope, step.lanes, parameters]
    this.#untiedFingerprint = fingerprintOf(meaning)
    this.#fingerprint = model === undefined ? this.#untiedFingerprint : fingerprintOf([...meaning, model])
  }

  encode(state: unknown): Buffer {
    return encodeMessage(this.#step.state.schema, state, NO_HEADER)
  }

  decode(payload: Buffer, train: string): unknown {
    return this.#unlessDamaged(train, () => codecOf(this.#step.state.schema).decode(payload))
  }

  recordOf({ step, train, key, lane }: StateAddress, touchedMicros: number, payload: Buffer): StateRecord {
    return {
      formatVersion: STATE_FORMAT_VERSION,
      version: this.#step.state.version,
      layout: this.#layout,
      fingerprint: this.#fingerprint,
      step,
      train,
      key,
      lane,
      touched: Math.round(touchedMicros),
      payload,
    }
  }

  /** Whether this is evidence that names no bundle. It is taken to be of the present one. */
  lacksModel({ fingerprint }: StateRecord): boolean {
    return fingerprint === this.#untiedFingerprint && fingerprint !== this.#fingerprint
  }

  /** The record's payload in today's version. Undefined where it was made under other parameters or another bundle. */
  payloadOf(record: StateRecord): Buffer | undefined {
    const { version, upgrades } = this.#step.state
    if (record.formatVersion > STATE_FORMAT_VERSION || record.version > version) {
      throw this.#refusal('was written by a newer release. Run that release or a later one.')
    }
    if (record.fingerprint !== this.#fingerprint && !this.lacksModel(record)) return undefined
    if (record.version === version) {
      if (record.layout === this.#layout) return record.payload
      throw this.#refusal("has another schema. Raise the step's version, and give it an upgrade.")
    }
    const upgrade = upgrades?.[record.version]
    if (!upgrade) throw this.#refusal(`has version ${record.version}. Give the step an upgrade from it.`)
    return this.#unlessDamaged(record.train, () => this.encode(upgrade(record.payload)))
  }

  #unlessDamaged<T>(train: string, read: () => T): T {
    try {
      return read()
    } catch (error) {
      throw this.#refusal(`is damaged for train ${train}: ${messageOf(error)}. Recover as from a lost state topic.`)
    }
  }

  #refusal(problem: string): InputError {
    return new InputError('incompatible-state', `The stored state of step "${this.#step.name}" ${problem}`)
  }
}

function fingerprintOf(value: unknown, replacer?: (key: string, value: unknown) => unknown): string {
  return hash('sha256', JSON.stringify(value, replacer)).slice(0, 12)
}
