import { mkdir } from 'node:fs/promises'
import { basename } from 'node:path'
import { type Command, Option } from 'commander'
import { WORKBENCH_NAMES } from '../../lab/workbenches.ts'
import { type Method, METHODS } from '../../schemas/bundle.ts'
import { InputError } from '../../schemas/errors.ts'
import { writeBundle } from '../../workflows/bundles.ts'
import { train } from '../../lab/train.ts'
import { addJobOptions, jobChoicesOf, type JobOptions } from '../job-options.ts'
import { formatReport, note, print, printJson } from '../output.ts'
import { topologyArgument } from '../topology-options.ts'

interface Options extends JobOptions {
  readonly out: string
  readonly method: Method
  readonly circuit?: string
}

export function define(command: Command): void {
  addJobOptions(command.addArgument(topologyArgument(WORKBENCH_NAMES)))
    .description('Learn a bundle from labelled files or, without files, from the simulator.')
    .requiredOption('--out <dir>', 'where to write the bundle')
    .addOption(new Option('--method <name>', 'ours, or the method as published').choices(METHODS).default('default'))
    .option('--circuit <file>', 'for traction: an edited bond graph to derive the network from')
    .action(async (topology: string, files: string[], options: Options) => {
      const { method, circuit } = options
      if (circuit !== undefined && topology !== 'traction') {
        throw new InputError(
          'bad-option',
          `--circuit is for traction, and ${topology} has no bond graph. Leave it out.`,
        )
      }
      // Before the work, so that a folder that cannot be made does not waste it.
      await mkdir(options.out, { recursive: true })
      const rebuild = rebuildCommand(topology, files, options)
      const { bundle, report } = await train({
        ...jobChoicesOf(files, options),
        topology,
        method,
        circuit,
        rebuild,
        note,
      })
      await writeBundle(options.out, bundle)
      if (options.json) printJson({ ...report, model: bundle.manifest.hash })
      else print(formatReport(report))
      note(`Wrote bundle ${bundle.manifest.hash} to ${options.out}. Use it with --models ${options.out}.`)
    })
}

/** Bundles get shared, so it names files without their folders. */
function rebuildCommand(topology: string, files: readonly string[], options: Options): string {
  return [
    `wheeltapper train ${topology}`,
    ...files.map((file) => basename(file)),
    options.labels && `--labels ${basename(options.labels)}`,
    options.mapping && `--mapping ${basename(options.mapping)}`,
    options.circuit && `--circuit ${basename(options.circuit)}`,
    options.method !== 'default' && `--method ${options.method}`,
    options.baseline && `--baseline ${options.baseline / 1e6}s`,
    options.quick && '--quick',
    `--seed ${options.seed} --out models/${topology}`,
  ]
    .filter(Boolean)
    .join(' ')
}
