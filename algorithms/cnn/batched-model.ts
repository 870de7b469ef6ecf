import { isDeepStrictEqual } from 'node:util'
import { ModelError } from '../errors.ts'
import { Random } from '../random.ts'
import { openSession, type Session, type Tensor } from './runtime.ts'

export interface ModelInput<Value> {
  /** Without the batch, which comes first in the model. */
  readonly shape: readonly number[]
  /** Must fill the whole row. */
  write(value: Value, row: Float32Array): void
}

/**
 * A small model needs many rows to repay the cost of a call. A large one gains nothing from them, and overflows the
 * processor's cache with them. The smaller batch sizes are for the remaining rows.
 */
const BATCH_SIZES = { small: [2, 4, 8, 12, 16], large: [2, 4] }
const LARGE_MODEL_BYTES = 1 << 20
/** Each probe row differs, so that another order of summing cannot give the same bits by chance. */
const PROBE_ROWS = 32

export type Inputs<Value> = Readonly<Record<string, ModelInput<Value>>>
type Batch = Readonly<Record<string, Tensor>>

/** Room for the largest batch of each input, and the start of it as a batch of each size. */
interface Feeds<Value> {
  readonly inputs: readonly { readonly input: ModelInput<Value>; readonly rows: readonly Float32Array[] }[]
  readonly batches: readonly Batch[]
}

/**
 * Runs an ONNX model on any number of values. The runtime picks kernels by batch size, and their last bits can differ.
 * So a batch is padded to a size that is known to give the same bits, and a result does not depend on its batch.
 */
export class BatchedModel<Value> {
  readonly #session: Session
  readonly #inputs: Inputs<Value>
  /** Ascending. */
  readonly #sizes: readonly number[]
  /** Tasks share a model, and the runtime reads its input only after a pause, so each call borrows its own. */
  readonly #idleFeeds: Feeds<Value>[] = []

  private constructor(session: Session, inputs: Inputs<Value>, sizes: readonly number[]) {
    this.#session = session
    this.#inputs = inputs
    this.#sizes = sizes
  }

  /** Inputs that the model does not take are ignored. */
  static async load<Value>(onnx: Uint8Array, inputs: Inputs<Value>): Promise<BatchedModel<Value>> {
    const session = await openSession(onnx)
    const fixed = [...session.inputs.values()].map(([size]) => size).find((size) => typeof size === 'number')
    if (fixed) return new BatchedModel(session, inputs, [fixed])
    const sizes = BATCH_SIZES[onnx.length < LARGE_MODEL_BYTES ? 'small' : 'large']
    // A model that cannot run at all is left for `run` to explain.
    const agreeing = await BatchedModel.#sizesThatAgree(session, noiseLike(inputs), sizes).catch(() => sizes.slice(-1))
    return new BatchedModel(session, inputs, agreeing)
  }

  /** Says what the model takes, such as `"window" [N, 1, 1250]`. */
  describeInputs(): string {
    return Array.from(this.#session.inputs, ([name, shape]) => `"${name}" [${shape.join(', ')}]`).join(' and ')
  }

  /** One row of the named output for each value. */
  async run(values: readonly Value[], output: string): Promise<Float32Array[]> {
    const sizes = this.#sizes
    const feeds = this.#idleFeeds.pop() ?? this.#newFeeds()
    const results: Float32Array[] = []
    for (let first = 0; first < values.length; first = results.length) {
      const count = Math.min(sizes.at(-1)!, values.length - first)
      for (const { input, rows } of feeds.inputs) {
        for (let row = 0; row < count; row++) input.write(values[first + row], rows[row])
      }
      const choice = sizes.findIndex((size) => size >= count)
      const result = (await this.#session.run(feeds.batches[choice], [output]))[output]
      const width = result.length / sizes[choice]
      if (!(result instanceof Float32Array) || !Number.isInteger(width))
        throw new ModelError('onnx-mismatch', `The output "${output}" must be float32, with a row for each input.`)
      for (let row = 0; row < count; row++) results.push(result.subarray(row * width, (row + 1) * width))
    }
    this.#idleFeeds.push(feeds)
    return results
  }

  release(): Promise<void> {
    return this.#session.release()
  }

  #newFeeds(): Feeds<Value> {
    const most = this.#sizes.at(-1)!
    const inputs = Object.entries(this.#inputs).map(([name, input]) => {
      const width = widthOf(input)
      const values = new Float32Array(most * width)
      const rows = Array.from({ length: most }, (_, row) => values.subarray(row * width, (row + 1) * width))
      const tensorOf = (size: number): Tensor => ({
        values: values.subarray(0, size * width),
        dimensions: [size, ...input.shape],
      })
      return { name, input, rows, tensorOf }
    })
    const batchOf = (size: number): Batch => Object.fromEntries(inputs.map((own) => [own.name, own.tensorOf(size)]))
    return { inputs, batches: this.#sizes.map(batchOf) }
  }

  /** The sizes that give the same bits as the largest. Where even a row's place in memory matters, one row at a time. */
  static async #sizesThatAgree(session: Session, noise: Inputs<number>, sizes: readonly number[]): Promise<number[]> {
    const most = sizes.at(-1)!
    const probes = Array.from({ length: PROBE_ROWS }, (_, probe) => probe)
    const resultsOf = async (size: number, ahead: number[] = []): Promise<string[]> => {
      const model = new BatchedModel(session, noise, [size])
      const outputs: Float32Array[][] = []
      for (const output of session.floatOutputs) outputs.push(await model.run([...ahead, ...probes], output))
      return probes.map((probe) => outputs.map((rows) => rows[ahead.length + probe]).join())
    }
    const expected = await resultsOf(most)
    if (!isDeepStrictEqual(await resultsOf(most, [0]), expected)) return [1]
    // A saturated model gives equal outputs at any batch size, so such a probe proves nothing.
    if (new Set(expected).size < PROBE_ROWS) return [most]
    const lesser: number[] = []
    for (const size of sizes.slice(0, -1)) if (isDeepStrictEqual(await resultsOf(size), expected)) lesser.push(size)
    return [...lesser, most]
  }
}

function widthOf({ shape }: Pick<ModelInput<unknown>, 'shape'>): number {
  return shape.reduce((product, length) => product * length, 1)
}

/** Inputs of the same shapes, which write other noise for each probe. */
function noiseLike<Value>(inputs: Inputs<Value>): Inputs<number> {
  const random = new Random(1)
  const entries = Object.entries(inputs).map(([name, { shape }]): [string, ModelInput<number>] => {
    const rows = Array.from({ length: PROBE_ROWS }, () => new Float32Array(widthOf({ shape })).map(() => random.next()))
    return [name, { shape, write: (probe, row) => row.set(rows[probe]) }]
  })
  return Object.fromEntries(entries)
}
