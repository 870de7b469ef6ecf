import { describe, expect, it } from 'vitest'
import { outputCount, type Architecture } from '../../../algorithms/cnn/architecture.ts'
import { exportOnnx } from '../../../algorithms/cnn/export.ts'
import { Graph } from '../../../algorithms/cnn/graph.ts'
import { Network } from '../../../algorithms/cnn/network.ts'
import { TrainingPass, trainNetwork, type Example } from '../../../algorithms/cnn/train.ts'
import { fitWhitening, initialWeights } from '../../../algorithms/cnn/weights.ts'
import { Random } from '../../../algorithms/random.ts'

const convolutions: Architecture = {
  channels: 1,
  length: 45,
  conditions: 0,
  blocks: [
    { kind: 'convolution', filters: 4, kernel: 4, stride: 2 },
    { kind: 'convolution', filters: 5, kernel: 3, stride: 1 },
  ],
  hidden: [6],
  heads: [2],
}
const filterBank: Architecture = {
  channels: 2,
  length: 45,
  conditions: 1,
  blocks: [{ kind: 'filter-bank', filters: 8, kernel: 12, stride: 4, band: [0.05, 0.3] }],
  hidden: [6, 5],
  heads: [2, 3],
}

/** A low or a high tone in noise. */
function tones(architecture: Architecture, count: number, random: Random): Example[] {
  return Array.from({ length: count }, (_, index) => {
    const label = index % 2
    const phase = random.uniform(0, 7)
    const sample = (_: unknown, n: number) => Math.sin((label ? 1.9 : 0.4) * n + phase) + 0.3 * random.normal()
    return {
      channels: Array.from({ length: architecture.channels }, () => Float32Array.from({ length: 45 }, sample)),
      conditions: Array.from({ length: architecture.conditions }, () => random.normal()),
      target: [1 - label, label, 0.25, 0.75, 0].slice(0, outputCount(architecture)),
    }
  })
}

async function predict(onnx: Uint8Array, architecture: Architecture, examples: Example[]) {
  const network = await Network.load(onnx, architecture)
  const rows = await network.predict(examples)
  await network.release()
  return rows.flatMap((row) => [...row])
}

const closeTo = (values: Iterable<number>) => [...values].map((value) => expect.closeTo(value, 5))

describe.each(Object.entries({ convolutions, filterBank }))('a network of %s', (_name, architecture) => {
  const examples = tones(architecture, 4, new Random(1))
  const unsettledWeights = () => {
    const random = new Random(2)
    const weights = initialWeights(architecture, random)
    for (const { values } of Object.values(weights)) values.set(values.map((value) => value + random.uniform(0, 0.1)))
    return weights
  }

  it('has the gradients that finite differences give, for every trained weight', async () => {
    const weights = unsettledWeights()
    const pass = await TrainingPass.open(architecture, weights, 4)
    const { outputs } = await pass.run(examples, 0)
    for (const [name, { values, role }] of Object.entries(weights)) {
      if (role === 'fixed') continue
      const gradient = outputs[`${name}.gradient`]
      const errors: number[] = []
      for (const [index, held] of values.entries()) {
        values[index] = held + 1e-3
        const above = await pass.meanLoss(examples)
        values[index] = held - 1e-3
        errors.push((above - (await pass.meanLoss(examples))) / 2e-3 - gradient[index])
        values[index] = held
      }
      expect(Math.hypot(...errors) / Math.hypot(...gradient), name).toBeLessThan(0.02)
    }
    await pass.release()
  })

  it('gives the same from the training, the plain and the fast graph', async () => {
    const weights = unsettledWeights()
    const pass = await TrainingPass.open(architecture, weights, 4)
    if (architecture === filterBank) fitWhitening(weights, await pass.features(tones(architecture, 64, new Random(3))))
    const expected = closeTo((await pass.run(examples, 0)).outputs.logProbabilities.map(Math.exp))
    await pass.release()
    expect(await predict(exportOnnx(architecture, weights, 'plain'), architecture, examples)).toEqual(expected)
    expect(await predict(exportOnnx(architecture, weights, 'fast'), architecture, examples)).toEqual(expected)
  })

  it('learns, and the same seed gives the same bytes', async () => {
    const train = async () => {
      const weights = await trainNetwork({
        architecture,
        schedule: { epochs: 12, batch: 16, learningRate: 0.02, weightDecay: 0 },
        training: tones(architecture, 200, new Random(4)),
        validation: tones(architecture, 20, new Random(5)),
        random: new Random(6),
      })
      return exportOnnx(architecture, weights)
    }
    const onnx = await train()
    expect(await train()).toEqual(onnx)
    const unseen = tones(architecture, 40, new Random(7))
    const probabilities = await predict(onnx, architecture, unseen)
    const called = unseen.map((_, index) => Math.round(probabilities[index * outputCount(architecture)]))
    expect(called).toEqual(unseen.map(({ target }) => target[0]))
  })
})

it('keeps the fast graph right when a slope is negative', async () => {
  const weights = initialWeights(convolutions, new Random(1))
  weights['block1.slope'].values.fill(-0.8)
  const examples = tones(convolutions, 4, new Random(2))
  const plain = await predict(exportOnnx(convolutions, weights, 'plain'), convolutions, examples)
  expect(await predict(exportOnnx(convolutions, weights), convolutions, examples)).toEqual(closeTo(plain))
})

it('runs a model that was built elsewhere, with a fixed batch of one', async () => {
  const graph = new Graph()
  const means = graph.apply('ReduceMean', [graph.input('signal', [1, 2, 3])], { axes: [2], keepdims: 0 })
  graph.output('probabilities', graph.apply('Softmax', [means]), [1, 2])
  const network = await Network.load(graph.toBytes(), { channels: 2, length: 3, conditions: 1, heads: [2] })
  const input = { channels: [new Float32Array(3), new Float32Array(3).fill(Math.log(3))], conditions: [0] }
  const rows = await network.predict([input, input])
  expect(rows.flatMap((row) => [...row])).toEqual(closeTo([0.25, 0.75, 0.25, 0.75]))
})

it('refuses a model unless each of its heads is a softmax', async () => {
  const answering = (shares: number[]) => {
    const graph = new Graph()
    const nothing = graph.apply('Mul', [graph.reshape(graph.input('signal', [1, 1, 4]), [1, 4]), graph.floats([0])])
    graph.output('probabilities', graph.apply('Add', [nothing, graph.floats(shares, [1, 4])]), [1, 4])
    return Network.load(graph.toBytes(), { channels: 1, length: 4, conditions: 0, heads: [2, 2] })
  }
  await (await answering([0.3, 0.7, 1, 0])).release()
  await expect(answering([0.9, 0.9, 0.1, 0.1])).rejects.toMatchObject({ code: 'onnx-mismatch' })
  await expect(answering([-0.5, 1.5, 1, 0])).rejects.toMatchObject({ code: 'onnx-mismatch' })
})

it('refuses bytes that are no model, and a model of another shape', async () => {
  await expect(Network.load(new Uint8Array([1, 2, 3]), filterBank)).rejects.toMatchObject({ code: 'bad-onnx' })
  const other = exportOnnx(convolutions, initialWeights(convolutions, new Random(1)))
  await expect(Network.load(other, filterBank)).rejects.toThrow('"signal" [batch, 2, 45]')
  expect(process.env.ORT_DISABLE_TELEMETRY).toBe('1')
})
