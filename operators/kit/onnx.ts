import { readFile } from 'node:fs/promises'
import { BatchedModel, type ModelInput } from '../../algorithms/cnn/batched-model.ts'
import { InputError, messageOf } from '../../schemas/errors.ts'
import { batchStep, type Step } from '../step.ts'

export interface OnnxInput<In> {
  /** Without the batch, which must come first in the model: `[1, 1250]` for a model that takes `[N, 1, 1250]`. */
  readonly shape: readonly number[]
  /** As many numbers as the shape holds, with the last axis running fastest. */
  readonly of: (value: In) => ArrayLike<number>
}

export interface OnnxOptions<In, Out> {
  readonly name: string
  /** A file's path, or its bytes. */
  readonly onnx: string | Uint8Array
  /** By their names in the model. All are float32. */
  readonly inputs: Readonly<Record<string, OnnxInput<In>>>
  /** The name of a float32 output. */
  readonly output: string
  /** Joins a value with its row of the output. */
  readonly resultOf: (value: In, row: Float32Array) => Out
}

/**
 * Runs an ONNX model on each value, in batches and on one thread. A result does not depend on the others in its batch,
 * provided that the model does not mix its rows. A model that does not fit the options is refused here.
 *
 * The runtime's telemetry is switched off, which a worker thread cannot do: there, have the main thread set
 * `process.env.ORT_DISABLE_TELEMETRY = '1'` first.
 */
export async function runOnnx<In, Out>(options: OnnxOptions<In, Out>): Promise<Step<In, Out>> {
  const { name, onnx, output, resultOf } = options
  const inputs = Object.entries(options.inputs).map(([key, input]) => [key, checked(key, input)] as const)
  let model: BatchedModel<In | typeof SILENCE> | undefined
  try {
    model = await BatchedModel.load(typeof onnx === 'string' ? await readFile(onnx) : onnx, Object.fromEntries(inputs))
    await model.run([SILENCE], output)
  } catch (error) {
    await model?.release()
    const takes = model ? ` It takes ${model.describeInputs()}; check the step's inputs and output.` : ''
    throw new InputError('bad-model', `Step "${name}" cannot run its model: ${messageOf(error)}${takes}`, {
      cause: error,
    })
  }
  return batchStep(name, async (values) => {
    const rows = await model.run(values, output)
    return values.map((value, index) => resultOf(value, rows[index]))
  })
}

/** Stands for a value of all zeros, on which the model is tried. */
const SILENCE = Symbol('silence')

function checked<In>(name: string, { shape, of }: OnnxInput<In>): ModelInput<In | typeof SILENCE> {
  return {
    shape,
    write(value, row) {
      if (value === SILENCE) return
      const numbers = of(value)
      if (numbers.length !== row.length) throw new Error(`"${name}" takes ${row.length} numbers, not ${numbers.length}`)
      row.set(numbers)
    },
  }
}
