import type { Input } from '../../schemas/input.ts'
import type { RowOwner } from '../rows/reading.ts'
import { each, recordsOf, type Run } from './runs.ts'
import { Series, type Sorter } from './sorter.ts'

export interface RowPlace {
  readonly source: string
  readonly position: number
}

type Rejection = [source: string, code: string, reason: string, text: string, owner?: RowOwner]

interface StoredRejection extends RowPlace {
  readonly code: string
  readonly reason: string
  readonly text: string
  readonly owner: RowOwner | undefined
}

/** The rows and records that could not be used, kept until they are asked for. There may be millions. */
export class Rejections {
  readonly #sorter: Sorter
  readonly #series = new Series(null)

  constructor(sorter: Sorter) {
    this.#sorter = sorter
  }

  add(position: number, ...rejection: Rejection): void {
    this.#sorter.addBytes(this.#series, position, Buffer.from(JSON.stringify(rejection)))
  }

  get runs(): readonly Run<null>[] {
    return this.#series.runs
  }
}

export function* storedRejectionsOf(runs: readonly Run<null>[]): Generator<StoredRejection> {
  for (const { bytes, at, size, position } of each(recordsOf(runs))) {
    const [source, code, reason, text, owner] = JSON.parse(bytes.toString('utf8', at, at + size)) as Rejection
    yield { source, position, code, reason, text, owner: owner ?? undefined }
  }
}

export function* rejectedInputsOf(runs: readonly Run<null>[], receivedMicros: number): Generator<Input> {
  for (const { source, position, code, reason, text } of storedRejectionsOf(runs)) {
    yield { kind: 'unreadable', code, reason, origin: { source, position, receivedMicros, bytes: Buffer.from(text) } }
  }
}
