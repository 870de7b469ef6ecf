// Settings come from flags, then WHEELTAPPER_* variables, then wheeltapper.yaml in the working folder.
import { existsSync, readFileSync } from 'node:fs'
import { Command, type Option } from 'commander'
import { InputError, messageOf } from '../schemas/errors.ts'
import { registerTopologies, topologyNames } from '../workflows/catalogue.ts'
import { COMMANDS } from './command-list.ts'

const SETTINGS_FILE = 'wheeltapper.yaml'
const TOPOLOGIES_KEY = 'topologies'

export async function readSettingsFile(): Promise<Record<string, unknown>> {
  if (!existsSync(SETTINGS_FILE)) return {}
  const { parse } = await import('yaml')
  try {
    // Without the source's own lines in the message, which may hold a secret.
    const settings: unknown = parse(readFileSync(SETTINGS_FILE, 'utf8'), { prettyErrors: false }) ?? {}
    if (typeof settings !== 'object' || Array.isArray(settings))
      throw new Error('Write one "option: value" on each line')
    return settings as Record<string, unknown>
  } catch (error) {
    throw new InputError('bad-settings', `${SETTINGS_FILE} cannot be read: ${messageOf(error)}.`)
  }
}

/** Adds the user's own topologies to the catalogue. */
export async function registerListedTopologies(): Promise<void> {
  const listed = process.env.WHEELTAPPER_TOPOLOGIES?.split(',') ?? (await readSettingsFile())[TOPOLOGIES_KEY] ?? []
  const paths: unknown[] = [listed].flat()
  if (!paths.every((path) => typeof path === 'string')) {
    throw new InputError('bad-settings', `${TOPOLOGIES_KEY} in ${SETTINGS_FILE} must list files, such as [./door.ts].`)
  }
  await registerTopologies(paths.map((path) => path.trim()).filter(Boolean))
}

/** Lets the variables and the file set each option of a command and its subcommands. */
export async function applySettings(command: Command): Promise<void> {
  const settings = await readSettingsFile()
  const options = optionsOf(command)
  await refuseUnknown(Object.keys(settings).filter((key) => !options.some((option) => option.name() === key)))
  bind(command, settings)
}

function bind(command: Command, settings: Record<string, unknown>): void {
  for (const option of command.options) {
    const variable = `WHEELTAPPER_${option.name().toUpperCase().replaceAll('-', '_')}`
    const text = process.env[variable] ?? textOf(settings[option.name()])
    if (text === undefined || text === '') continue
    try {
      const value = valueOf(option, text)
      if (value !== undefined) command.setOptionValueWithSource(option.attributeName(), value, 'config')
    } catch (error) {
      const place = variable in process.env ? variable : `${option.name()} in ${SETTINGS_FILE}`
      throw new InputError('bad-settings', `${place} cannot be used. ${messageOf(error)}`)
    }
  }
  for (const subcommand of command.commands) bind(subcommand, settings)
}

function valueOf(option: Option, text: string): unknown {
  if (option.required) return option.parseArg ? option.parseArg(text, undefined) : text
  if (/^(1|true|yes)$/i.test(text)) return true
  if (/^(0|false|no)$/i.test(text)) return undefined
  throw new Error('Write true or false.')
}

function textOf(value: unknown): string | undefined {
  if (value === undefined || value === null) return undefined
  if (Array.isArray(value)) return value.join(',')
  return typeof value === 'string' ? value : JSON.stringify(value)
}

function optionsOf(command: Command): Option[] {
  return [...command.options, ...command.commands.flatMap(optionsOf)]
}

/** Refuses a setting that no command has, since it is probably misspelt. */
async function refuseUnknown(keys: readonly string[]): Promise<void> {
  let unknown = keys.filter((key) => key !== TOPOLOGIES_KEY && !topologyNames().includes(key))
  for (const { load } of Object.values(COMMANDS)) {
    if (unknown.length === 0) return
    const other = new Command()
    ;(await load()).define(other)
    unknown = unknown.filter((key) => !optionsOf(other).some((option) => option.name() === key))
  }
  if (unknown.length === 0) return
  throw new InputError(
    'bad-settings',
    `${SETTINGS_FILE} sets "${unknown[0]}", which is no option or topology. Spell it as the flag, such as session-timeout.`,
  )
}
