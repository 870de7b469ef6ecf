import { expect, it } from 'vitest'
import { exportOnnx } from '../../../algorithms/cnn/export.ts'
import { InlineNetwork, packWeights } from '../../../algorithms/cnn/inline-network.ts'
import { Network } from '../../../algorithms/cnn/network.ts'
import { initialWeights } from '../../../algorithms/cnn/weights.ts'
import { Random } from '../../../algorithms/random.ts'
import { sum } from '../../../algorithms/statistics.ts'
import { ARCHITECTURE } from '../../../topologies/suspension/departure.ts'

const random = new Random(1)
const weights = initialWeights(ARCHITECTURE, random)
const packed = packWeights(ARCHITECTURE, weights)

it('gives the probabilities that the ONNX runtime gives', async () => {
  for (const { values } of Object.values(weights))
    values.set(values.map((value) => value + 0.05 * random.next() - 0.02))
  const noise = (length: number) => Float32Array.from({ length }, () => 0.3 * random.normal())
  const inputs = Array.from({ length: 5 }, () => ({
    channels: Array.from({ length: ARCHITECTURE.channels }, () => noise(ARCHITECTURE.length)),
    conditions: [...noise(ARCHITECTURE.conditions)],
  }))
  const network = await Network.load(exportOnnx(ARCHITECTURE, weights, 'plain'), ARCHITECTURE)
  const expected = await network.predict(inputs)
  await network.release()
  const inline = new InlineNetwork(ARCHITECTURE, packWeights(ARCHITECTURE, weights))
  for (const [row, input] of inputs.entries()) {
    const odds = [...inline.run(input)].map(Math.exp)
    const heads = ARCHITECTURE.heads.map((size) => odds.splice(0, size))
    const probabilities = heads.flatMap((head) => head.map((each) => each / sum(head)))
    expect(probabilities).toEqual([...expected[row]].map((each) => expect.closeTo(each, 4)))
  }
})

it('refuses weights that are too few or not finite', () => {
  for (const bytes of [packed.subarray(4), packed.subarray(1), Buffer.alloc(packed.length, 0xff)])
    expect(() => new InlineNetwork(ARCHITECTURE, bytes)).toThrow(/must hold \d+ finite float32 weights/)
})
