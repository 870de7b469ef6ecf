import { fromBinary, toBinary } from '@bufbuild/protobuf'
import { ModelProtoSchema, TensorProto_DataLocation as DataLocation } from 'onnx-buf'
import { describe, expect, it } from 'vitest'
import { Graph } from '../../../algorithms/cnn/graph.ts'
import { Random } from '../../../algorithms/random.ts'
import { runOnnx } from '../../../operators/kit/onnx.ts'
import type { BatchStep } from '../../../operators/step.ts'

const WIDTH = 37
const random = new Random(1)
const noise = (length: number) => Float32Array.from({ length }, () => random.normal())
const weights = noise(WIDTH * 3)

function linearModel(batch: string | number) {
  const graph = new Graph()
  const product = graph.apply('MatMul', [graph.input('window', [batch, WIDTH]), graph.floats(weights, [WIDTH, 3])])
  graph.output('scores', product, [batch, 3])
  return graph.toBytes()
}

function meanModel() {
  const graph = new Graph()
  graph.output('scores', graph.apply('ReduceMean', [graph.input('window', ['N', WIDTH])], { axes: [1] }), ['N', 1])
  return graph.toBytes()
}

function withExternalWeights() {
  const model = fromBinary(ModelProtoSchema, linearModel('N'))
  model.graph!.initializer[0].dataLocation = DataLocation.EXTERNAL
  return toBinary(ModelProtoSchema, model)
}

const options = {
  name: 'score',
  onnx: linearModel('N'),
  inputs: { window: { shape: [WIDTH], of: (window: Float32Array) => window } },
  output: 'scores',
  resultOf: (_: Float32Array, row: Float32Array) => Array.from(row),
}
const stepOf = async (changes = {}) => (await runOnnx({ ...options, ...changes })) as BatchStep<Float32Array, number[]>
const windows = Array.from({ length: 41 }, () => noise(WIDTH))

describe('runOnnx', () => {
  it.each(['N', 1, 5])('gives each value its own row where the batch size is %s', async (batch) => {
    const results = await (await stepOf({ onnx: linearModel(batch) })).run(windows)
    for (const [index, window] of windows.entries()) {
      const expected = window.reduce((total, sample, at) => total + sample * weights[3 * at + 2], 0)
      expect(results[index][2]).toBeCloseTo(expected, 4)
    }
  })

  it.each([
    ['a product', linearModel('N')],
    ['a mean, which the runtime rounds by the place of the row', meanModel()],
  ])('gives the same bits alone, in a batch and in calls that overlap, for %s', async (_, onnx) => {
    const step = await stepOf({ onnx })
    const alone = await Promise.all(windows.map((window) => step.run([window])))
    for (let count = 1; count <= windows.length; count++)
      expect(await step.run(windows.slice(-count))).toEqual(alone.flat().slice(-count))
  })

  it('fails on a value of the wrong size, and does not score what an earlier one left', async () => {
    await expect((await stepOf()).run([noise(5)])).rejects.toThrow('"window" takes 37 numbers, not 5')
  })

  it.each([
    [{ inputs: { signal: options.inputs.window } }, /"window" is not given.*takes "window" \[N, 37\]/s],
    [{ inputs: { window: { ...options.inputs.window, shape: [36] } } }, /takes "window" \[N, 37\]/],
    [{ output: 'probabilities' }, /probabilities/],
    [{ onnx: Buffer.from('not a model') }, /cannot be loaded/],
    [{ onnx: withExternalWeights() }, /Save it as one file/],
    [{ onnx: 'no-such-model.onnx' }, /no-such-model\.onnx/],
  ])('refuses a model that does not fit (%#)', async (changes, message) => {
    await expect(stepOf(changes)).rejects.toThrow(message)
  })
})
