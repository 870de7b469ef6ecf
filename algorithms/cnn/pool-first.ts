import type { GraphProto, NodeProto } from 'onnx-buf'
import { isScaling, isStandard, nonNegativeConstant, soleSourceOf } from './patterns.ts'

/**
 * Moves each max-pooling ahead of the PReLU that feeds it, which then has a fraction of the work. A function that never
 * falls keeps the order of its values, so the results are the same to the last bit.
 */
export function poolFirst(graph: GraphProto): void {
  for (const pool of graph.node.filter((node) => isStandard(node, 'MaxPool') && node.output.length === 1)) {
    const rectifier = rectifierBefore(graph, pool)
    if (rectifier) swap(graph, rectifier, pool)
  }
}

/** Nodes that apply one rising function to each channel of `source`. The last gives the result. */
interface Rectifier {
  readonly source: string
  readonly nodes: readonly NodeProto[]
}

/** PReLU as one operator, or as a·x + b·relu(x) by depthwise convolutions. */
function rectifierBefore(graph: GraphProto, pool: NodeProto): Rectifier | undefined {
  const last = soleSourceOf(graph, pool.input[0])
  if (isStandard(last, 'PRelu')) {
    const slopes = nonNegativeConstant(graph, last.input[1])
    const axes = pool.attribute.find(({ name }) => name === 'kernel_shape')?.ints.length ?? 0
    return slopes?.dims.slice(-axes).every((size) => size === 1n) ? { source: last.input[0], nodes: [last] } : undefined
  }
  if (!isStandard(last, 'Add')) return undefined
  const scalings = last.input.flatMap((term) => soleSourceOf(graph, term) ?? [])
  if (scalings.length !== 2 || !scalings.every((node) => isScaling(graph, node))) return undefined
  for (const [linear, positive] of [scalings, scalings.toReversed()]) {
    const relu = soleSourceOf(graph, positive.input[0])
    if (isStandard(relu, 'Relu') && relu.input[0] === linear.input[0])
      return { source: relu.input[0], nodes: [linear, relu, positive, last] }
  }
  return undefined
}

function swap(graph: GraphProto, { source, nodes }: Rectifier, pool: NodeProto): void {
  const last = nodes.at(-1)!
  const [between, result] = [last.output[0], pool.output[0]]
  for (const node of nodes) if (node.input[0] === source) node.input[0] = between
  last.output[0] = result
  pool.input[0] = source
  pool.output[0] = between
  graph.node = graph.node.flatMap((node) => (node === pool ? [pool, ...nodes] : nodes.includes(node) ? [] : [node]))
  // These hints hold the shapes from before the move.
  graph.valueInfo = []
}
