// CPU time of the whole brake chain, on frames that are simulated beforehand. Usage: node bench/brake/speed.ts
import { Random } from '../../algorithms/random.ts'
import { formatTable, print } from '../../cli/output.ts'
import { runEmbedded } from '../../runtime/embedded.ts'
import { tuneGc } from '../../runtime/garbage.ts'
import { simulateService } from '../../lab/brake/service.ts'
import { loadTopologies } from '../../workflows/topologies.ts'

tuneGc()

const REPEATS = 5
const [{ topology }] = await loadTopologies(['brake'])
const rows = []
for (const [rateHz, applications] of [
  [100, 600],
  [1000, 150],
]) {
  const frames = [
    ...simulateService({ train: 'sim-1', cars: 1, applications, settings: { rateHz } }, new Random(1)).frames,
  ]
  await runEmbedded(topology, frames)
  const before = process.cpuUsage()
  for (let repeat = 0; repeat < REPEATS; repeat++) await runEmbedded(topology, frames)
  const { user, system } = process.cpuUsage(before)
  rows.push([rateHz, Math.round((REPEATS * frames.length * 1e6) / (user + system))])
}
print(formatTable({ columns: ['rate, Hz', 'frames of 1 s and five channels, per CPU-second'], rows }))
