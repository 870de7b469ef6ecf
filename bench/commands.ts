// Each topology through each command that reads or writes frames, for one train and for ten.
import { mkdtempDisposableSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { note } from '../cli/output.ts'
import type { Report } from '../schemas/report.ts'
import { type Launch, start, type Usage } from './command.ts'
import { openSite } from './fleet/site.ts'
import { baselineFlags, simulation } from './recordings.ts'

export interface CommandsRun {
  readonly brokers: string
  readonly topologies: readonly string[]
  readonly launch: Launch
}

interface Measured extends Usage {
  readonly frames: number
}

async function measureAll(run: CommandsRun, topology: string, trains: number): Promise<Map<string, Measured>> {
  using folder = mkdtempDisposableSync(join(tmpdir(), 'wheeltapper-bench-'))
  await using site = await openSite(run.brokers, [topology])
  const pathOf = (name: string): string => join(folder.path, name)
  const all = new Map<string, Measured>()
  const measure = async (name: string, frames: number | undefined, ...args: string[]): Promise<number> => {
    note(`${topology}, ${trains} ${trains > 1 ? 'trains' : 'train'}: ${name}...`)
    const usage = await start(args, run.launch).ended
    frames ??= (JSON.parse(usage.output) as [{ frames: number }])[0].frames
    all.set(name, { ...usage, frames })
    return frames
  }
  const learning = baselineFlags(topology)
  const analysis = ['--topology', topology, '--out', pathOf('analysis'), ...learning]
  const [container, table, labels] = ['avro', 'csv', 'labels.csv'].map((ending) => pathOf(`${topology}.${ending}`))

  const tableFrames = await measure('simulate to CSV', undefined, ...simulation(topology, trains, 'csv', folder.path))
  await measure('analyze CSV', tableFrames, 'analyze', table, ...analysis)
  const frames = await measure('simulate to Avro', undefined, ...simulation(topology, trains, 'avro', folder.path))
  await measure('analyze Avro', frames, 'analyze', container, ...analysis)
  await measure('import Avro', frames, 'import', container, '--topology', topology, ...site.flags)
  await measure('run', frames, 'run', topology, '--until-idle', '--port', '0', ...learning, ...site.flags)
  await measure('replay', frames, 'replay', topology, '--name', 'bench', ...learning, ...site.flags)
  await start(['replay', '--name', 'bench', '--delete', ...site.flags]).ended
  const training = ['--labels', labels, '--out', pathOf('bundle'), '--quick', ...learning]
  await measure('train --quick', frames, 'train', topology, container, ...training)
  return all
}

export async function measureCommands(run: CommandsRun): Promise<Report> {
  const sections = []
  const figures: Record<string, number> = {}
  for (const topology of run.topologies) {
    // The first call of each command fills Node's compile cache.
    await measureAll(run, topology, 1)
    const [one, ten] = [await measureAll(run, topology, 1), await measureAll(run, topology, 10)]
    const rows = [...one].map(([name, small]) => {
      const large = ten.get(name)!
      const steady = (large.frames - small.frames) / (large.cpuSeconds - small.cpuSeconds)
      const rates = [small.frames / small.cpuSeconds, large.frames / large.cpuSeconds, steady]
      figures[`${topology}, ${name}: frames/CPU-s`] = Math.round(rates[1])
      return [name, large.frames, ...[...rates, small.peakMegabytes, large.peakMegabytes].map(Math.round)]
    })
    const columns = ['Command', 'Frames of ten', 'Frames/CPU-s, one', 'Ten', 'Steady', 'MB, one', 'Ten']
    sections.push({ heading: topology, table: { columns, rows } })
  }
  return { title: 'Commands, for one train and for ten', figures, sections }
}
