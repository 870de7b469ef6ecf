import { fromBinary } from '@bufbuild/protobuf'
import { ModelProtoSchema } from 'onnx-buf'
import { expect, it } from 'vitest'
import { Graph } from '../../../algorithms/cnn/graph.ts'
import { prepare } from '../../../algorithms/cnn/prepare.ts'
import { openSession } from '../../../algorithms/cnn/runtime.ts'

const SHAPE = [1, 2, 1, 2]

it.each([
  ['moves a scaling ahead of its ReLU', [0.5, 2], false, 'Conv', [0, 1.5, 0, 2]],
  ['leaves one with a negative factor', [0.5, -2], false, 'Relu', [0, 1.5, 0, -2]],
  ['leaves one whose ReLU is read elsewhere', [0.5, 2], true, 'Relu', [0, 1.5, 0, 2]],
])('%s', async (_, factors, isAlsoAnOutput, first, expected) => {
  const graph = new Graph()
  const rectified = graph.apply('Relu', [graph.input('signal', SHAPE)])
  if (isAlsoAnOutput) graph.output('rectified', rectified, SHAPE)
  graph.output('scaled', graph.apply('Conv', [rectified, graph.floats(factors, [2, 1, 1, 1])], { group: 2 }), SHAPE)
  expect(fromBinary(ModelProtoSchema, prepare(graph.toBytes())).graph!.node[0].opType).toBe(first)

  const session = await openSession(graph.toBytes())
  const { scaled } = await session.run({ signal: { values: Float32Array.of(-4, 3, -3, 1), dimensions: SHAPE } })
  expect(Array.from(scaled, (value) => value + 0)).toEqual(expected)
})
