import type { InferenceSession } from 'onnxruntime-node'
import { ModelError } from '../errors.ts'

export interface Tensor {
  readonly values: Float32Array
  readonly dimensions: readonly number[]
}

export interface Session {
  /** A text stands for a size that is chosen at run time. */
  readonly inputs: ReadonlyMap<string, readonly (number | string)[]>
  readonly floatOutputs: readonly string[]
  /** Computes on the calling thread, and gives every output unless some are named. */
  run(inputs: Readonly<Record<string, Tensor>>, outputs?: readonly string[]): Promise<Record<string, Float32Array>>
  release(): Promise<void>
}

/**
 * The runtime reports usage to its vendor unless this comes before it loads. A worker thread's environment does not
 * reach native code, so the main thread must call this before it starts one that may load a model.
 */
export function silenceTelemetry(): void {
  process.env.ORT_DISABLE_TELEMETRY = '1'
}

/** Loads the native runtime on first use, so that commands with no network never pay for it or depend on it. */
export async function openSession(onnx: Uint8Array): Promise<Session> {
  silenceTelemetry()
  const runtime = await import('onnxruntime-node').catch((error: unknown) => {
    const platform = `${process.platform}-${process.arch}`
    throw new ModelError(
      'no-runtime',
      `The ONNX runtime does not load on ${platform}, so topologies with a neural network cannot run here. ` +
        `Name only the others, or build a container from the project's Dockerfile. ${String(error)}`,
    )
  })
  const { prepare } = await import('./prepare.ts')
  let session: InferenceSession
  try {
    session = await runtime.InferenceSession.create(prepare(onnx), {
      intraOpNumThreads: 1,
      interOpNumThreads: 1,
      logSeverityLevel: 4,
    })
  } catch (error) {
    throw new ModelError(
      'bad-onnx',
      `The ONNX model cannot be loaded. ${error instanceof Error ? error.message : String(error)}`,
    )
  }
  return {
    inputs: new Map(session.inputMetadata.map((input) => [input.name, input.isTensor ? input.shape : []])),
    floatOutputs: session.outputMetadata.flatMap((own) => (own.isTensor && own.type === 'float32' ? own.name : [])),
    async run(inputs, outputs = session.outputNames) {
      const feeds: Record<string, InferenceSession.FeedsType[string]> = {}
      for (const name of session.inputNames) {
        if (!(name in inputs)) throw new ModelError('onnx-mismatch', `The input "${name}" is not given.`)
        feeds[name] = new runtime.Tensor('float32', inputs[name].values, inputs[name].dimensions)
      }
      const tensors = await session.run(feeds, outputs)
      const results: Record<string, Float32Array> = {}
      for (const name of outputs) results[name] = tensors[name].data as Float32Array
      return results
    },
    release: () => session.release(),
  }
}
