import type { Command } from 'commander'
import { findBundles } from '../../workflows/bundles.ts'
import { catalogueEntry } from '../../workflows/catalogue.ts'
import { withJob } from '../../workflows/jobs.ts'
import { addJobOptions, jobChoicesOf, type JobOptions } from '../job-options.ts'
import { formatReport, print, printJson } from '../output.ts'
import { modelsOption } from '../topology-options.ts'

interface Options extends JobOptions {
  readonly models?: string
}

export function define(command: Command): void {
  addJobOptions(command)
    .description('Score a bundle on labelled files or, without files, on simulated trains that it never saw.')
    .addOption(modelsOption())
    .action(async (topology: string, files: string[], options: Options) => {
      const [bundle] = await findBundles([topology], options.models)
      const workbench = await catalogueEntry(topology).workbench()
      const report = await withJob(jobChoicesOf(files, options), (job) => workbench.evaluate({ ...job, bundle }))
      if (options.json) printJson(report)
      else print(formatReport(report))
    })
}
