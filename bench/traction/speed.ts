// Usage: node bench/traction/speed.ts. CPU time of the whole chain for each capture, without simulation or Kafka.
import { formatTable, print } from '../../cli/output.ts'
import { runEmbedded } from '../../runtime/embedded.ts'
import { tuneGc } from '../../runtime/garbage.ts'
import type { Frame } from '../../schemas/frame.ts'
import { MINUTE_MICROS } from '../../schemas/time.ts'
import { simulateTrain } from '../../simulator/fleet.ts'
import { plant } from '../../simulator/traction/index.ts'
import { loadTopologies } from '../../workflows/topologies.ts'
import { currentsOnly, START_MICROS } from '../../lab/traction/cases.ts'

tuneGc()

const ROUNDS = 10
const [{ topology }] = await loadTopologies(['traction'])

async function millisPerCapture(frames: readonly Frame[]): Promise<number> {
  await runEmbedded(topology, frames)
  const before = process.cpuUsage()
  for (let round = 0; round < ROUNDS; round++) await runEmbedded(topology, frames)
  const { user, system } = process.cpuUsage(before)
  return (user + system) / 1000 / ROUNDS / frames.length
}

const open = {
  trainNumber: 1,
  part: 'car2/inverter1',
  condition: 'igbt-open',
  component: 'a.upper',
  onsetMicros: 0,
  size: null,
}
const rows: (string | number)[][] = []
for (const [title, faults] of [
  ['healthy', []],
  ['one switch open', [open]],
] as const) {
  const frames = [
    ...simulateTrain(
      plant,
      { cars: 2, startMicros: START_MICROS, durationMicros: 10 * MINUTE_MICROS, seed: 1, faults },
      1,
    ).frames,
  ]
  rows.push([title, await millisPerCapture(frames), await millisPerCapture(frames.map(currentsOnly))])
}
print(formatTable({ columns: ['inverter', 'ms with 23 channels', 'ms with 3 currents'], rows }))
