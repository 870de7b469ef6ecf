import { type Command, Option } from 'commander'
import type { JobChoices } from '../lab/job.ts'
import { jsonOption, wholeNumber } from './options.ts'
import { showProgress } from './output.ts'
import { baselineOption } from './topology-options.ts'

export interface JobOptions {
  readonly labels?: string
  readonly mapping?: string
  readonly seed: number
  readonly quick?: true
  readonly baseline?: number
  readonly json?: true
}

export function mappingOption(): Option {
  return new Option('--mapping <file>', 'says how to read tables that are not plain')
}

export function findingsOption(): Option {
  return new Option('--labels <file>', 'inspection findings, as `event export` writes them')
}

export function seedOption(): Option {
  return new Option('--seed <number>', 'the same seed gives the same result').argParser(wholeNumber(0)).default(1)
}

/** What `train` and `evaluate` have in common. */
export function addJobOptions(command: Command): Command {
  return command
    .argument('[files...]', 'labelled recordings (default: the simulator)')
    .option('--labels <file>', 'a CSV of train,part,from,to,condition,component,status,group')
    .addOption(mappingOption())
    .addOption(seedOption())
    .addOption(baselineOption())
    .option('--quick', 'a small run that takes seconds, for a first look')
    .addOption(jsonOption())
}

export function jobChoicesOf(files: readonly string[], options: JobOptions): JobChoices {
  const { labels, mapping, seed, baseline } = options
  const effort = options.quick ? 'quick' : 'full'
  return { files, labels, mapping, seed, effort, baselineMicros: baseline, progress: showProgress() }
}
