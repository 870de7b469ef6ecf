import type { Command } from 'commander'
import { WORKBENCH_NAMES } from '../../lab/workbenches.ts'
import { InputError } from '../../schemas/errors.ts'
import { evaluate } from '../../lab/evaluate.ts'
import { findBundles } from '../../workflows/bundles.ts'
import { withJob } from '../../lab/job.ts'
import { addJobOptions, jobChoicesOf, type JobOptions } from '../job-options.ts'
import { showReport } from '../report-output.ts'
import { modelsOption, topologyArgument } from '../topology-options.ts'

interface Options extends JobOptions {
  readonly models?: string
  readonly out?: string
  readonly falseFaults?: true
}

export function define(command: Command): void {
  addJobOptions(command.addArgument(topologyArgument(WORKBENCH_NAMES).argOptional()))
    .description(
      'Score a bundle on labelled files or, without files, on simulated trains that it never saw. ' +
        "With no topology, set all topologies' false faults against the budget.",
    )
    .addOption(modelsOption())
    .option('--false-faults', 'estimate the false-fault rate on a healthy simulated fleet instead')
    .option('--out <dir>', 'also write the report, with its plots, as report.html')
    .action(async (topology: string | undefined, files: string[], options: Options) => {
      if (options.falseFaults && files.length > 0) {
        throw new InputError(
          'bad-option',
          '--false-faults uses the simulator. For the rate on your own files, run commission.',
        )
      }
      const bundles = await findBundles(topology ? [topology] : WORKBENCH_NAMES, options.models)
      const measure = !topology || options.falseFaults ? 'budget' : 'detection'
      const report = await withJob(jobChoicesOf(files, options), (job) => evaluate(bundles, job, measure))
      await showReport(report, options)
    })
}
