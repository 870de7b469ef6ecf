// Inference speed of each network against the paper's, and the whole topology's throughput. All in CPU time.
//
//   node bench/suspension/speed.ts
import { multiplyAdds } from '../../algorithms/cnn/architecture.ts'
import { exportOnnx, type GraphForm } from '../../algorithms/cnn/export.ts'
import { Network } from '../../algorithms/cnn/network.ts'
import { initialWeights } from '../../algorithms/cnn/weights.ts'
import { Random } from '../../algorithms/random.ts'
import { runEmbedded } from '../../runtime/embedded.ts'
import { tuneGc } from '../../runtime/garbage.ts'
import { MINUTE_MICROS } from '../../schemas/time.ts'
import { plant } from '../../simulator/suspension/index.ts'
import { DESIGNS, NETWORK_KINDS, type NetworkKind } from '../../topologies/suspension/raw-signal/networks.ts'
import { START_MICROS } from '../../lab/suspension/scenarios.ts'
import { loadTopologies } from '../../workflows/topologies.ts'

tuneGc()

const ROUNDS = 5

/** The best of several rounds, since a busy neighbour can only slow one down. */
async function perCpuSecond(count: number, work: () => Promise<unknown>): Promise<number> {
  let best = 0
  for (let round = 0; round < ROUNDS; round++) {
    const before = process.cpuUsage()
    await work()
    const { user, system } = process.cpuUsage(before)
    best = Math.max(best, (1e6 * count) / (user + system))
  }
  return Math.round(best)
}

async function windowsPerSecond(kind: NetworkKind, form: GraphForm): Promise<number> {
  const random = new Random(1)
  const { architecture } = DESIGNS[kind]
  const network = await Network.load(exportOnnx(architecture, initialWeights(architecture, random), form), architecture)
  const noise = (): Float32Array => Float32Array.from({ length: architecture.length }, () => random.normal())
  const input = {
    channels: Array.from({ length: architecture.channels }, noise),
    conditions: Array.from({ length: architecture.conditions }, () => 0),
  }
  const inputs = Array.from({ length: kind === 'paper' ? 256 : 4096 }, () => input)
  return perCpuSecond(inputs.length, () => network.predict(inputs))
}

const paper = await windowsPerSecond('paper', 'fast')
for (const kind of NETWORK_KINDS) {
  const fast = kind === 'paper' ? paper : await windowsPerSecond(kind, 'fast')
  const size = `${(multiplyAdds(DESIGNS[kind].architecture) / 1e6).toFixed(2)} million multiply-adds`
  console.log(
    `${kind}: ${size}, ${fast} windows/s (${(fast / paper).toFixed(1)} times the paper's); plain graph ${await windowsPerSecond(kind, 'plain')}`,
  )
}

const run = {
  train: 'sim-1',
  cars: 8,
  startMicros: START_MICROS,
  durationMicros: 15 * MINUTE_MICROS,
  faults: [],
  random: new Random(1),
}
const frames = [...plant.simulate(run).frames]
const [{ topology }] = await loadTopologies(['suspension'])
console.log(
  `whole topology: ${await perCpuSecond(frames.length, () => runEmbedded(topology, frames))} one-second frames/s`,
)
