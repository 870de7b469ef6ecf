import { once } from 'node:events'
import type { Command } from 'commander'
import type { Output } from '../../runtime/task.ts'
import { InputError } from '../../schemas/errors.ts'
import { type Fault, faultSchema } from '../../schemas/fault.ts'
import { PLANT_NAMES } from '../../simulator/plants.ts'
import { loadQuantities } from '../../workflows/catalogue.ts'
import { Demo } from '../../workflows/demo.ts'
import { formatFaults } from '../fault-text.ts'
import { stopSignal } from '../kafka-options.ts'
import { jsonOption } from '../options.ts'
import { note, print, printJson, showProgress } from '../output.ts'
import { addTopologyOptions, topologyChoicesOf, topologyOption } from '../topology-options.ts'
import { addConsoleOptions, type ConsoleOptions } from './serve.ts'

/** The console also gets healthy trains, so that it looks like a fleet. */
const HEALTHY_TRAINS = [2, 3, 4]

interface Options extends ConsoleOptions {
  readonly topology?: string
  readonly serve?: true
  readonly json?: true
}

export function define(command: Command): void {
  addConsoleOptions(addTopologyOptions(command))
    .description(
      'Run a simulated fleet with injected faults through every topology, without a broker, and show the faults. ' +
        'On a terminal it goes on serving the console.',
    )
    .addOption(topologyOption('only this topology', PLANT_NAMES))
    .option('--serve', 'serve the console even when not on a terminal')
    .addOption(jsonOption())
    .action(async (options: Options) => {
      const demo = new Demo(await topologyChoicesOf(command), showProgress())
      note('All data in this demo is simulated.')
      const names = options.topology ? [options.topology] : await demo.runnable(PLANT_NAMES, note)
      const outputs = showFaults(demo, names, options)
      if (options.serve || (process.stdout.isTTY && !options.json)) await serve(demo, names, outputs, command)
      else while (!(await outputs.next()).done);
    })
}

/** Runs the faulty train, and prints each topology's faults as its run ends. */
async function* showFaults(demo: Demo, names: readonly string[], { json }: Options): AsyncGenerator<Output> {
  for (const name of names) {
    const latest = new Map<string, Fault>()
    for await (const output of demo.run(name, 1)) {
      for (const fault of output.faults) latest.set(fault.id, fault)
      yield output
    }
    if (json) for (const fault of latest.values()) printJson(faultSchema.display(fault))
    else print(`\n== ${name} ==\n${formatFaults([...latest.values()]) || 'No faults.'}`)
  }
}

async function serve(
  demo: Demo,
  names: readonly string[],
  faulty: AsyncIterable<Output>,
  command: Command,
): Promise<void> {
  const options = command.opts<Options>()
  const { startConsole } = await import('../../console/index.ts')
  const stop = stopSignal()
  const faultsShown = Promise.withResolvers<void>()
  async function* source(): AsyncGenerator<Output> {
    yield* faulty
    faultsShown.resolve()
    for (const trainNumber of HEALTHY_TRAINS) for (const name of names) yield* demo.run(name, trainNumber)
  }
  const { host, port, tokens: tokensFile } = options
  const settings = {
    source,
    sink: demo.apply.bind(demo),
    history: demo.history.bind(demo),
    quantities: await loadQuantities(),
    clock: 'data',
    host,
    tokensFile,
  } as const
  await using running = await startConsole({ ...settings, port }).catch((error: unknown) => {
    const isTaken = error instanceof InputError && error.code === 'cannot-listen'
    if (!isTaken || command.getOptionValueSource('port') !== 'default') throw error
    return startConsole({ ...settings, port: 0 })
  })
  const stopped: Promise<unknown> = stop.aborted ? Promise.resolve() : once(stop, 'abort')
  await Promise.race([faultsShown.promise, running.followed, stopped])
  note(`\nThe console is at ${running.url} (Ctrl-C stops it).`)
  await Promise.race([running.followed.then(() => stopped), stopped])
}
