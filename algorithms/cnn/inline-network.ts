// A small network that runs in the caller's own code. The ONNX runtime is faster, but answers asynchronously, so a step
// whose state depends on the answer cannot use it.
import { ModelError } from '../errors.ts'
import { type Architecture, blockShapes, denseShapes, type NetworkInput } from './architecture.ts'
import type { Weights } from './weights.ts'

interface Layer {
  readonly name: string
  readonly inputs: number
  readonly outputs: number
}

/** Each layer's weight, bias and slope in turn. The output layer has no slope. */
function piecesOf(architecture: Architecture): { name: string; length: number }[] {
  const blocks = blockShapes(architecture).map(({ name, block, inputChannels }): Layer => ({
    name,
    inputs: block.kernel * inputChannels,
    outputs: block.filters,
  }))
  return [...blocks, ...denseShapes(architecture)]
    .flatMap(({ name, inputs, outputs }) => [
      { name: `${name}.weight`, length: inputs * outputs },
      { name: `${name}.bias`, length: outputs },
      { name: `${name}.slope`, length: outputs },
    ])
    .slice(0, -1)
}

/** The weights as little-endian float32, end to end. */
export function packWeights(architecture: Architecture, weights: Weights): Buffer {
  return Buffer.concat(piecesOf(architecture).map(({ name }) => new Uint8Array(weights[name].values.slice().buffer)))
}

/** It takes convolution blocks that keep their positions, with widths that are multiples of four. */
export class InlineNetwork {
  readonly #architecture: Architecture
  readonly #weights = new Map<string, Float32Array>()
  readonly #blocks
  readonly #dense

  constructor(architecture: Architecture, packed: Uint8Array) {
    const pieces = piecesOf(architecture)
    const count = pieces.reduce((total, { length }) => total + length, 0)
    const values = new Float32Array(new Uint8Array(packed).buffer, 0, packed.length >> 2)
    if (packed.length !== 4 * count || !values.every(Number.isFinite))
      throw new ModelError('onnx-mismatch', `It must hold ${count} finite float32 weights.`)
    let end = 0
    for (const { name, length } of pieces) this.#weights.set(name, values.subarray(end, (end += length)))
    this.#architecture = architecture
    this.#blocks = blockShapes(architecture).map((shape) => ({
      ...shape,
      padded: new Float32Array((shape.inputLength + shape.block.kernel) * shape.inputChannels),
      filtered: new Float32Array(shape.positions * shape.block.filters),
    }))
    this.#dense = denseShapes(architecture).map((shape) => ({ ...shape, input: new Float32Array(shape.inputs) }))
  }

  /** The logits, head after head. */
  run({ channels, conditions }: NetworkInput): Float32Array {
    const [blocks, dense] = [this.#blocks, this.#dense]
    const first = blocks[0]
    for (const [channel, samples] of channels.entries()) {
      for (let at = 0; at < this.#architecture.length; at++)
        first.padded[(first.padBefore + at) * channels.length + channel] = samples[at]
    }
    for (const [index, { name, block, inputChannels, padded, filtered, positions }] of blocks.entries()) {
      const { filters, stride } = block
      const [weight, bias, slopes] = this.#layer(name)
      const next = blocks[index + 1]
      const out = next ? next.padded.subarray(next.padBefore * filters) : dense[0].input
      for (let at = 0; at < positions; at++)
        affine(padded, at * stride * inputChannels, weight, bias, filtered, at * filters)
      for (let pair = 0; pair < positions / 2; pair++) {
        for (let filter = 0, at = 2 * pair * filters; filter < filters; filter++, at++) {
          const most = Math.max(filtered[at], filtered[at + filters])
          out[pair * filters + filter] = most > 0 ? most : most * slopes[filter]
        }
      }
    }
    dense[0].input.set(conditions, dense[0].inputs - conditions.length)
    const logits = new Float32Array(dense.at(-1)!.outputs)
    for (const [index, { name, input }] of dense.entries()) {
      const [weight, bias, slopes] = this.#layer(name)
      const out = dense[index + 1]?.input ?? logits
      affine(input, 0, weight, bias, out, 0)
      if (out !== logits) for (let at = 0; at < out.length; at++) if (out[at] < 0) out[at] *= slopes[at]
    }
    return logits
  }

  #layer(name: string): Float32Array[] {
    return ['weight', 'bias', 'slope'].map((piece) => this.#weights.get(`${name}.${piece}`)!)
  }
}

/** out[to…] = input[from…] × weight + bias. Four outputs at a time share each read of the input. */
function affine(
  input: Float32Array,
  from: number,
  weight: Float32Array,
  bias: Float32Array,
  out: Float32Array,
  to: number,
): void {
  const width = bias.length
  for (let column = 0; column < width; column += 4) {
    let a = bias[column],
      b = bias[column + 1],
      c = bias[column + 2],
      d = bias[column + 3]
    for (let at = column, source = from; at < weight.length; at += width, source++) {
      const value = input[source]
      a += value * weight[at]
      b += value * weight[at + 1]
      c += value * weight[at + 2]
      d += value * weight[at + 3]
    }
    out[to + column] = a
    out[to + column + 1] = b
    out[to + column + 2] = c
    out[to + column + 3] = d
  }
}
