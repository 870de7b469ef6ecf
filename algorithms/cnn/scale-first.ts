import type { GraphProto } from 'onnx-buf'
import { isScaling, isStandard, soleSourceOf } from './patterns.ts'

/**
 * Moves each scaling ahead of the ReLU that feeds it. The runtime then does both in one pass, and the values are the
 * same, since no factor is negative.
 */
export function scaleFirst(graph: GraphProto): void {
  for (const scaling of graph.node.filter((node) => isScaling(graph, node))) {
    const relu = soleSourceOf(graph, scaling.input[0])
    if (!isStandard(relu, 'Relu')) continue
    // The two nodes swap places, so the nodes stay in order and every value keeps its shape.
    ;[relu.input[0], scaling.input[0]] = [scaling.input[0], relu.input[0]]
    ;[relu.output, scaling.output] = [scaling.output, relu.output]
    graph.node = graph.node.map((node) => (node === relu ? scaling : node === scaling ? relu : node))
  }
}
