import { once } from 'node:events'
import type { Command } from 'commander'
import type { Output } from '../../runtime/task.ts'
import { type Fault, faultSchema } from '../../schemas/fault.ts'
import { TOPOLOGY_NAMES } from '../../workflows/catalogue.ts'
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
    .addOption(topologyOption('only this topology'))
    .option('--serve', 'serve the console even when not on a terminal')
    .addOption(jsonOption())
    .action(async (options: Options) => {
      const demo = new Demo(await topologyChoicesOf(command), showProgress())
      const names = options.topology ? [options.topology] : TOPOLOGY_NAMES
      note('All data in this demo is simulated.')
      const outputs = showFaults(demo, names, options)
      if (options.serve || (process.stdout.isTTY && !options.json)) await serve(demo, names, outputs, options)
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
  options: Options,
): Promise<void> {
  const { startConsole } = await import('../../console/index.ts')
  const stop = stopSignal()
  const faultsShown = Promise.withResolvers<void>()
  async function* source(): AsyncGenerator<Output> {
    yield* faulty
    faultsShown.resolve()
    for (const trainNumber of HEALTHY_TRAINS) for (const name of names) yield* demo.run(name, trainNumber)
  }
  const { host, port, tokens } = options
  await using running = await startConsole({
    source,
    sink: (event) => demo.apply(event),
    clock: 'data',
    host,
    port,
    tokensFile: tokens,
  })
  const stopped: Promise<unknown> = stop.aborted ? Promise.resolve() : once(stop, 'abort')
  await Promise.race([faultsShown.promise, running.followed, stopped])
  note(`\nThe console is at ${running.url} (Ctrl-C stops it).`)
  await Promise.race([running.followed.then(() => stopped), stopped])
}
