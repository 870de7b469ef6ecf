import { ModelError } from '../errors.ts'
import { outputCount, type Architecture, type NetworkInput } from './architecture.ts'
import { openSession, type Session } from './runtime.ts'

/** What a model takes and gives. Nothing else about it need be known, so it may have been trained anywhere. */
export type Signature = Pick<Architecture, 'channels' | 'length' | 'conditions' | 'heads'>

/** The runtime picks kernels by batch size, and their last bits differ. So every batch is padded to this one. */
const BATCH = 16

function isDistribution(shares: Float32Array): boolean {
  return shares.every((share) => share >= 0) && Math.abs(shares.reduce((sum, share) => sum + share, 0) - 1) < 1e-3
}

/** An ONNX model, ready to run. An input's result does not depend on what it is batched with. */
export class Network {
  readonly #session: Session
  readonly #signature: Signature
  readonly #batch: number

  private constructor(session: Session, signature: Signature) {
    const batch = session.inputs.get('signal')?.[0]
    this.#session = session
    this.#signature = signature
    this.#batch = typeof batch === 'number' && batch > 0 ? batch : BATCH
  }

  /** Refuses a model that does not fit the signature, by trying it. */
  static async load(onnx: Uint8Array, signature: Signature): Promise<Network> {
    const { channels, length, conditions, heads } = signature
    const network = new Network(await openSession(onnx), signature)
    const tone = Float32Array.from({ length }, (_, index) => Math.sin(index))
    const probe = {
      channels: Array.from({ length: channels }, () => tone),
      conditions: Array.from({ length: conditions }, () => 0),
    }
    const [row] = await network.predict([probe]).catch(() => [new Float32Array()])
    let end = 0
    const shares = heads.map((classes) => row.subarray(end, (end += classes)))
    if (row.length === outputCount(signature) && shares.every(isDistribution)) return network
    await network.release()
    throw new ModelError(
      'onnx-mismatch',
      `The ONNX model must take float32 "signal" [batch, ${channels}, ${length}]` +
        (conditions > 0 ? ` and may take "conditions" [batch, ${conditions}]` : '') +
        `. It must give "probabilities" [batch, ${outputCount(signature)}], a softmax over ${heads.join(' and over ')}.`,
    )
  }

  /** One row of the named output for each input. */
  async predict(
    inputs: readonly NetworkInput[],
    output: 'probabilities' | 'hidden' = 'probabilities',
  ): Promise<Float32Array[]> {
    const { channels, length, conditions } = this.#signature
    const batch = this.#batch
    const feeds = {
      signal: { values: new Float32Array(batch * channels * length), dimensions: [batch, channels, length] },
      conditions: { values: new Float32Array(batch * conditions), dimensions: [batch, conditions] },
    }
    const rows: Float32Array[] = []
    for (let first = 0; first < inputs.length; first += batch) {
      const count = Math.min(batch, inputs.length - first)
      for (let row = 0; row < count; row++) {
        const input = inputs[first + row]
        for (let channel = 0; channel < channels; channel++) {
          feeds.signal.values.set(input.channels[channel], (row * channels + channel) * length)
        }
        feeds.conditions.values.set(input.conditions, row * conditions)
      }
      const values = (await this.#session.run(feeds))[output]
      const width = values.length / batch
      for (let row = 0; row < count; row++) rows.push(values.subarray(row * width, (row + 1) * width))
    }
    return rows
  }

  release(): Promise<void> {
    return this.#session.release()
  }
}
