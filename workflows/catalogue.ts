// The topologies that commands know by name: the shipped ones, and those of the user's files.
import { existsSync } from 'node:fs'
import { registerHooks } from 'node:module'
import { extname, resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { InputError, messageOf } from '../schemas/errors.ts'
import type { Quantities } from '../schemas/quantity.ts'
import type { Subsystem } from '../topologies/subsystem.ts'

/** Each is the module `topologies/<name>/index.ts`, which loads only when it is used. */
export const SHIPPED_TOPOLOGIES: readonly string[] = ['running-gear', 'suspension', 'brake', 'traction', 'vibration']

/** A consumer group has the first, and a key of the settings has the second. */
const RESERVED_NAMES = ['events', 'topologies']

/** The URL of each topology's module, by its name. */
const modules = new Map(SHIPPED_TOPOLOGIES.map((name) => [name, ownModule(`topologies/${name}/index`)]))
const userFiles: string[] = []

/** TypeScript in a clone, and JavaScript once built. */
function ownModule(path: string): string {
  return new URL(`../${path}${extname(import.meta.filename)}`, import.meta.url).href
}

export function topologyNames(): string[] {
  return [...modules.keys()]
}

export function checkTopologyIsKnown(name: string): void {
  if (modules.has(name)) return
  const remedy = `Choose from ${topologyNames().join(', ')}, or list its file under "topologies" in wheeltapper.yaml.`
  throw new InputError('no-such-topology', `"${name}" is not a topology. ${remedy}`)
}

export async function loadSubsystem(name: string): Promise<Subsystem> {
  checkTopologyIsKnown(name)
  return importSubsystem(modules.get(name)!)
}

/** For the console, by topology. */
export async function loadQuantities(names = topologyNames()): Promise<Record<string, Quantities | undefined>> {
  const { SHIPPED_QUANTITIES } = await import('../topologies/quantities.ts')
  const load = async (name: string): Promise<[string, Quantities | undefined]> => [
    name,
    SHIPPED_QUANTITIES.get(name) ?? (await loadSubsystem(name)).quantities,
  ]
  return Object.fromEntries(await Promise.all(names.map(load)))
}

/** A thread has its own catalogue, so it must register these too. */
export function registeredFiles(): readonly string[] {
  return userFiles
}

/** Runs each file, and adds the topology that it exports. */
export async function registerTopologies(paths: readonly string[]): Promise<void> {
  if (paths.length === 0) return
  // The file then needs no package of its own, and cannot get another release than the one that runs it.
  const hooks = registerHooks({
    resolve: (specifier, context, next) => next(specifier === 'wheeltapper' ? ownModule('index') : specifier, context),
  })
  try {
    for (const path of paths) {
      await register(resolve(path)).catch((cause: unknown) => {
        throw new InputError('bad-topology', `The topology in ${path} cannot be used. ${problemOf(cause)}`, { cause })
      })
    }
  } finally {
    hooks.deregister()
  }
}

async function register(file: string): Promise<void> {
  if (userFiles.includes(file)) return
  if (!existsSync(file)) throw new Error(`There is no file ${file}.`)
  const url = pathToFileURL(file).href
  const { name } = await importSubsystem(url)
  if (modules.has(name) || RESERVED_NAMES.includes(name))
    throw new Error(`The name "${name}" is taken. Choose another.`)
  modules.set(name, url)
  userFiles.push(file)
}

async function importSubsystem(url: string): Promise<Subsystem> {
  const [{ subsystemOf }, exports] = await Promise.all([import('../topologies/subsystem.ts'), import(url)])
  return subsystemOf(exports)
}

/** For a mistake in the user's code, gives the stack, which has its file and line. */
function problemOf(error: unknown): string {
  const isInCode = [SyntaxError, TypeError, ReferenceError, RangeError].some((kind) => error instanceof kind)
  if (!isInCode) return messageOf(error)
  const lines = String((error as Error).stack).split('\n')
  return `\n${lines.filter((line) => !line.includes('node:')).join('\n')}`
}
