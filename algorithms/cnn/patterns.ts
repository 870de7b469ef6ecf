// Pattern matching on an ONNX graph, for the rewrites that `prepare` makes.
import type { GraphProto, NodeProto, TensorProto } from 'onnx-buf'
import { FLOAT_TYPE } from './graph.ts'

export function isStandard(node: NodeProto | undefined, operator: string): node is NodeProto & { domain: '' } {
  return node?.opType === operator && node.domain === ''
}

/** The node that makes a value, if that value is read just once. */
export function soleSourceOf(graph: GraphProto, value: string): NodeProto | undefined {
  const reads = [...graph.node.flatMap(({ input }) => input), ...graph.output.map(({ name }) => name)]
  if (reads.filter((name) => name === value).length !== 1) return undefined
  return graph.node.find(({ output }) => output[0] === value)
}

/** Whether a node only multiplies each channel by a number that is not negative. */
export function isScaling(graph: GraphProto, node: NodeProto): boolean {
  if (!isStandard(node, 'Conv') || node.input.length !== 2) return false
  const dimensions = nonNegativeConstant(graph, node.input[1])?.dims
  const isDense = node.attribute.every(
    ({ name, ints }) => name !== 'auto_pad' && ints.every((size) => size === (name === 'pads' ? 0n : 1n)),
  )
  const groups = node.attribute.find(({ name }) => name === 'group')?.i ?? 1n
  return isDense && dimensions?.[0] === groups && dimensions.slice(1).every((size) => size === 1n)
}

export function nonNegativeConstant(graph: GraphProto, value: string): TensorProto | undefined {
  const tensor = graph.initializer.find(({ name }) => name === value)
  if (tensor?.dataType !== FLOAT_TYPE || graph.input.some(({ name }) => name === value)) return undefined
  const values = [...tensor.floatData, ...new Float32Array(Uint8Array.from(tensor.rawData).buffer)]
  return values.length > 0 && values.every((factor) => factor >= 0) ? tensor : undefined
}
