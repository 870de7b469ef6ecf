import { Argument, type Command, Option } from 'commander'
import { InputError } from '../schemas/errors.ts'
import { topologyNames } from '../workflows/catalogue.ts'
import type { TopologyChoices } from '../workflows/topologies.ts'
import { durationMicros, repeated } from './options.ts'
import { readSettingsFile } from './settings.ts'

export function topologyOption(description: string, names: readonly string[] = topologyNames()): Option {
  return new Option('--topology <name>', description).choices(names)
}

export function topologyArgument(names: readonly string[] = topologyNames()): Argument {
  return new Argument('<topology>').choices(names)
}

export function modelsOption(): Option {
  return new Option('--models <dir>', 'a bundle, or a folder with one for each topology (default: the shipped ones)')
}

export function baselineOption(): Option {
  return new Option(
    '--baseline <duration>',
    "learn each part's normal from this much of its first data, such as 15m",
  ).argParser(durationMicros)
}

/** The options of every command that runs a topology. */
export function addTopologyOptions(command: Command): Command {
  return command
    .addOption(modelsOption())
    .addOption(baselineOption())
    .option('--set <topology.option=value>', "one of a topology's own options; may be repeated", repeated)
}

export async function topologyChoicesOf(command: Command): Promise<TopologyChoices> {
  const { models, baseline, set = [] } = command.opts<{ models?: string; baseline?: number; set?: string[] }>()
  const file = await readSettingsFile()
  const options: Record<string, unknown> = Object.fromEntries(topologyNames().map((name) => [name, file[name] ?? {}]))
  for (const setting of set) {
    const [, topology = '', path, text] = /^([^.]+)\.(\w[\w.-]*)=(.*)$/.exec(setting) ?? []
    if (!topologyNames().includes(topology)) {
      const form = `Write topology.option=value, where the topology is one of ${topologyNames().join(', ')}.`
      throw new InputError('bad-option', `--set ${setting} cannot be used. ${form}`)
    }
    const { parse } = await import('yaml')
    options[topology] = withValue(options[topology], path.split('.'), parse(text, { logLevel: 'silent' }))
  }
  return { models, baselineMicros: baseline, options }
}

/** A copy with one value set, however deep, as in `limits.axle-box.above`. */
function withValue(section: unknown, [key, ...deeper]: readonly string[], value: unknown): unknown {
  const fields = new Map(typeof section === 'object' && section !== null ? Object.entries(section) : [])
  return Object.fromEntries(fields.set(key, deeper.length > 0 ? withValue(fields.get(key), deeper, value) : value))
}
