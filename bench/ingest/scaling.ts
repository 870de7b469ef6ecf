// How `analyze` scales with cores and with the size of the fleet.
//   node bench/ingest/scaling.ts cores TOPOLOGY avro|csv TRAINS DURATION
//   node bench/ingest/scaling.ts trains TOPOLOGY avro|csv DURATION
import { createHash } from 'node:crypto'
import { mkdtempDisposableSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { mean, median } from '../../algorithms/statistics.ts'
import { tuneGc } from '../../runtime/garbage.ts'
import { noProgress } from '../../schemas/progress.ts'
import { parseDurationMicros } from '../../schemas/time.ts'
import { analyze } from '../../workflows/analyze.ts'
import { loadSubsystem } from '../../workflows/catalogue.ts'
import { type Launch, start } from '../command.ts'
import { used } from '../usage.ts'
import { simulateOne, writeFleetLog, writeFleetTable } from './fleet-files.ts'

tuneGc()

const ROUNDS = 3

const [mode, topology, format, ...rest] = process.argv.slice(2)
const frames = await simulateOne(topology, parseDurationMicros(rest.at(-1)!))
using folder = mkdtempDisposableSync(join(tmpdir(), 'wheeltapper-'))
const path = join(folder.path, `fleet.${format}`)

async function writeFleet(trains: number): Promise<void> {
  await (format === 'csv' ? writeFleetTable(path, frames, () => trains) : writeFleetLog(path, frames, trains))
  console.log(`${topology}, ${trains} trains, ${(statSync(path).size / 1e6).toFixed(0)} MB of ${format}`)
}

/** By the wall clock, from the start of the process, so the machine must be idle. */
async function timeCommand(label: string, cores: number, launch?: Launch): Promise<number> {
  const out = join(folder.path, `out-${launch?.core ?? 'free'}`)
  const startedMs = performance.now()
  const args = ['analyze', path, '--topology', topology, '--out', out, '--cores', String(cores)]
  const { cpuSeconds, peakMegabytes } = await start(args, launch).ended
  const seconds = (performance.now() - startedMs) / 1000
  const hash = createHash('sha256')
  for (const name of readdirSync(out).toSorted()) hash.update(readFileSync(join(out, name)))
  const usage = `${cpuSeconds.toFixed(1)} CPU-s, peak ${peakMegabytes.toFixed(0)} MB`
  console.log(`  ${label}: ${seconds.toFixed(1)} s, ${usage}, output ${hash.digest('hex').slice(0, 12)}`)
  return seconds
}

/** In this process, so that starting and compiling are not counted against the small fleet. */
async function microsPerFrame(runs: number): Promise<number> {
  // A recording this short would otherwise be taken for a test rig's.
  const baselineMicros = (await loadSubsystem(topology)).defaultBaseline?.micros
  const out = join(folder.path, 'out')
  const before = process.cpuUsage()
  let processed = 0
  for (let run = 0; run < runs; run++) {
    const { counts } = await analyze({ files: [path], topology, out, baselineMicros, progress: noProgress, note() {} })
    processed += counts.processed
  }
  const { user, system } = process.cpuUsage(before)
  return (user + system) / processed
}

if (mode === 'cores') {
  await writeFleet(Number(rest[0]))
  const [ones, twos]: number[][] = [[], []]
  for (let round = 0; round < ROUNDS; round++) {
    // Left free, a run with one thread still collects and compiles on the other core.
    ones.push(await timeCommand('--cores 1, confined to one core', 1, { core: 0 }))
    twos.push(await timeCommand('--cores 2', 2))
  }
  console.log(`  two cores give ${(median(ones) / median(twos)).toFixed(2)} times one`)
  // Cores share caches, memory and power, so the machine itself may not give twice as much.
  const apart = await Promise.all([0, 1].map((core) => timeCommand(`one of two at once, on core ${core}`, 1, { core })))
  console.log(`  two separate runs give ${((2 * median(ones)) / mean(apart)).toFixed(2)} times one`)
} else {
  await writeFleet(30)
  await microsPerFrame(6)
  const least = await microsPerFrame(6)
  console.log(`  ${least.toFixed(1)} CPU-µs a frame`)
  for (const trains of [300, 3000]) {
    await writeFleet(trains)
    const micros = await microsPerFrame(1)
    const peak = `peak ${used().peakMegabytes.toFixed(0)} MB`
    console.log(`  ${micros.toFixed(1)} CPU-µs a frame, ${(micros / least).toFixed(2)} times that of 30, ${peak}`)
  }
}
