import { blockShapes, denseShapes, endsInLogPower, outputCount, POWER_FLOOR } from './architecture.ts'
import type { Architecture, BlockShape } from './architecture.ts'
import { Graph } from './graph.ts'
import type { Weights } from './weights.ts'

/**
 * `plain` is the network as a textbook draws it. `fast` computes the same with two-dimensional convolutions of height
 * one, and PReLU as two depthwise convolutions, which keeps the runtime in its vectorised memory layout.
 */
export type GraphForm = 'plain' | 'fast'

/** Standard ONNX from `signal` [batch, channels, length] and `conditions` to `probabilities` and `hidden`. */
export function exportOnnx(architecture: Architecture, weights: Weights, form: GraphForm = 'fast'): Uint8Array {
  const { channels, length, conditions, hidden, heads } = architecture
  const graph = new Graph()
  const constant = (name: string): string => graph.floats(weights[name].values, weights[name].dimensions)
  const linear = (layer: string, input: string): string =>
    graph.apply('Gemm', [input, constant(`${layer}.weight`), constant(`${layer}.bias`)])

  let value = graph.input('signal', ['batch', channels, length])
  if (form === 'fast') value = graph.reshape(value, [-1, channels, 1, length])
  for (const shape of blockShapes(architecture)) value = addBlock(graph, value, shape, weights, form)
  value = architecture.keepsPositions
    ? graph.apply('Transpose', [value], { perm: form === 'fast' ? [0, 2, 3, 1] : [0, 2, 1] })
    : graph.apply('GlobalAveragePool', [value])
  value = graph.apply('Flatten', [value])
  if (endsInLogPower(architecture))
    value = graph.apply('Log', [graph.apply('Add', [value, graph.floats([POWER_FLOOR])])])
  if (conditions > 0)
    value = graph.apply('Concat', [value, graph.input('conditions', ['batch', conditions])], { axis: 1 })
  if (endsInLogPower(architecture)) value = linear('whitening', value)
  for (const [index, { name, inputs }] of denseShapes(architecture).entries()) {
    if (index === hidden.length) graph.output('hidden', value, ['batch', inputs])
    value = linear(name, value)
    if (index < hidden.length) value = graph.apply('PRelu', [value, constant(`${name}.slope`)])
  }
  graph.output('probabilities', graph.perHead('Softmax', value, heads), ['batch', outputCount(architecture)])
  return graph.toBytes()
}

function addBlock(graph: Graph, input: string, shape: BlockShape, weights: Weights, form: GraphForm): string {
  const { name, block, inputChannels, padBefore } = shape
  const { filters, kernel, stride } = block
  const along = (size: number, height = 1): number[] => (form === 'fast' ? [height, size] : [size])
  const stored = weights[`${name}.weight`].values
  const taps = stored.map((_, index) => {
    const channel = Math.floor(index / kernel) % inputChannels
    return stored[((index % kernel) * inputChannels + channel) * filters + Math.floor(index / kernel / inputChannels)]
  })
  const operands = [input, graph.floats(taps, [filters, inputChannels, ...along(kernel)])]
  if (block.kind === 'filter-bank') {
    const filtered = graph.apply('Conv', operands, { strides: along(stride) })
    return graph.apply('Mul', [filtered, filtered])
  }
  const filtered = graph.apply('Conv', [...operands, graph.floats(weights[`${name}.bias`].values, [filters])], {
    strides: along(stride),
    pads: [...along(padBefore, 0), ...along(kernel - stride - padBefore, 0)],
  })
  const pool = (value: string): string => graph.apply('MaxPool', [value], { kernel_shape: along(2), strides: along(2) })
  const slopes = weights[`${name}.slope`].values
  if (form === 'plain') return pool(graph.apply('PRelu', [filtered, graph.floats(slopes, [filters, 1])]))

  const scale = (value: string, factors: Float32Array): string =>
    graph.apply('Conv', [value, graph.floats(factors, [filters, 1, 1, 1])], { group: filters })
  const remainders = slopes.map((slope) => 1 - slope)
  const prelu = (value: string): string =>
    graph.apply('Add', [scale(value, slopes), scale(graph.apply('Relu', [value]), remainders)])
  // A negative slope would reorder the pair that is pooled.
  return slopes.every((slope) => slope >= 0) ? prelu(pool(filtered)) : pool(prelu(filtered))
}
