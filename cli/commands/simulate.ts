import { type Command, Option } from 'commander'
import { InputError } from '../../schemas/errors.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import { checkFault, type FleetRun } from '../../simulator/fleet.ts'
import type { Plant } from '../../simulator/plant.ts'
import { loadPlant, PLANT_NAMES } from '../../simulator/plants.ts'
import { type Simulated, simulateToFiles, simulateToKafka } from '../../workflows/simulate.ts'
import { parseFaultSpec } from '../fault-spec.ts'
import { seedOption } from '../job-options.ts'
import { addKafkaOptions, compressionOption, kafkaSettingsOf } from '../kafka-options.ts'
import { durationMicros, instantMicros, jsonOption, repeated, wholeNumber } from '../options.ts'
import { formatCount, formatTable, print, printJson, showProgress } from '../output.ts'
import { topologyOption } from '../topology-options.ts'

/** Fixed, so that a seed always gives the same frames. It is in working hours, so that a short run is not parked. */
const DEFAULT_START = '2025-03-03T06:00:00Z'

interface Options {
  readonly trains: number
  readonly cars: number
  readonly duration: number
  readonly seed: number
  readonly start?: number
  readonly topology?: string
  readonly fault?: string[]
  readonly listFaults?: true
  readonly out?: string
  readonly format: 'avro' | 'csv'
  readonly live?: true
  readonly backlog?: number
  readonly json?: true
}

const EXAMPLE = `
A fault is a condition, then any of train=, part=, component=, at= and size=.
By default it strikes the first part of train 1, a third of the way through.

Examples:
  wheeltapper simulate --topology running-gear --trains 2 --duration 30d --out sim \\
    --fault wear,train=2,part=car3/bogie1,component=A1,at=12d
  wheeltapper simulate --live --duration 8h --prefix trial --fault yaw-damper,at=20m`

export function define(command: Command): void {
  command
    .description('Write simulated frames and their truth to files, or frames to Kafka under an explicit --prefix.')
    .option('--trains <count>', 'how many', wholeNumber(1, 100_000), 1)
    .option('--cars <count>', 'in each train', wholeNumber(1, 32), 8)
    .option('--duration <duration>', 'of the run, such as 10m or 30d', durationMicros)
    .addOption(seedOption())
    .option('--start <time>', `of the run (default: ${DEFAULT_START})`, instantMicros)
    .addOption(topologyOption('only this topology (default: all)', PLANT_NAMES))
    .option('--fault <spec>', 'inject a fault; may be repeated', repeated)
    .option('--list-faults', 'list the faults that can be injected, and exit')
    .option('--out <dir>', 'write TOPOLOGY.avro or .csv, and TOPOLOGY.labels.csv, here')
    .addOption(new Option('--format <format>', 'of the frames').choices(['avro', 'csv']).default('avro'))
    .addOption(new Option('--live', 'send to Kafka at the pace of the clock').conflicts('out'))
    .addOption(
      new Option('--backlog <duration>', 'start this long ago, and go live on catching up')
        .argParser(durationMicros)
        .implies({ live: true })
        .conflicts(['start', 'out']),
    )
  addKafkaOptions(command)
    .addOption(compressionOption())
    .addOption(jsonOption())
    .addHelpText('after', EXAMPLE)
    .action(async (options: Options) => {
      const names = options.topology ? [options.topology] : PLANT_NAMES
      const plants = await Promise.all(names.map((name) => loadPlant(name)))
      if (options.listFaults) return print(faultTable(plants))
      const results = await simulate(plants, options, command)
      if (options.json) return printJson(results)
      for (const { topology, frames, written } of results)
        print(`${topology}: ${formatCount(frames)} frames, in ${written.join(', ')}`)
    })
}

async function simulate(plants: readonly Plant[], options: Options, command: Command): Promise<Simulated[]> {
  const runOf = planRuns(plants, options)
  const progress = showProgress()
  const { out, format } = options
  if (out === undefined) {
    // Simulated faults under a default or configured prefix would reach a real depot.
    if (command.getOptionValueSource('prefix') !== 'cli') {
      throw new InputError('bad-option', 'Give --out DIR for files, or an explicit --prefix for Kafka.')
    }
    return Promise.all(plants.map((plant) => simulateToKafka(plant, runOf(plant), kafkaSettingsOf(command), progress)))
  }
  const results: Simulated[] = []
  for (const plant of plants) results.push(await simulateToFiles(plant, runOf(plant), { out, format }, progress))
  return results
}

function planRuns(plants: readonly Plant[], options: Options): (plant: Plant) => FleetRun {
  const { trains, cars, seed, duration, live } = options
  if (duration === undefined) throw new InputError('bad-option', 'Give --duration, such as 10m or 30d.')
  const nowMicros = Math.floor(Date.now() / 1000) * SECOND_MICROS
  const startMicros = options.start ?? (live ? nowMicros - (options.backlog ?? 0) : instantMicros(DEFAULT_START))
  if (!live && startMicros + duration > nowMicros) {
    throw new InputError(
      'bad-option',
      'The run would end in the future, and such frames are rejected. Give an earlier --start.',
    )
  }
  const run = { trains, cars, seed, startMicros, durationMicros: duration }
  const injected = (options.fault ?? []).map((text) => parseFaultSpec(text, plants, run))
  for (const { plant, fault } of injected) checkFault(plant, run, fault)
  return (plant) => ({ ...run, faults: injected.filter((entry) => entry.plant === plant).map(({ fault }) => fault) })
}

function faultTable(plants: readonly Plant[]): string {
  const rows = plants.flatMap(({ topology, faultSizes }) =>
    Object.entries(faultSizes).map(([condition, size]) => [topology, condition, size]),
  )
  const lists = plants.map(({ topology, components }) => `Components of ${topology}: ${components.join(' ') || 'none'}`)
  return [formatTable({ columns: ['Topology', 'Condition', 'Size'], rows }), '', ...lists].join('\n')
}
