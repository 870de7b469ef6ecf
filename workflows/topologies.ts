import { z } from 'zod'
import type { Topology } from '../operators/topology.ts'
import type { Bundle } from '../schemas/bundle.ts'
import { InputError } from '../schemas/errors.ts'
import type { Subsystem } from '../topologies/subsystem.ts'
import { findBundles } from './bundles.ts'
import { catalogueEntry } from './catalogue.ts'

/** What every command that runs a topology lets the user choose. */
export interface TopologyChoices {
  readonly models?: string
  readonly baselineMicros?: number
  /** Each topology's own options, by its name. */
  readonly options?: Readonly<Record<string, unknown>>
}

export interface LoadedTopology {
  readonly subsystem: Subsystem
  readonly bundle: Bundle
  readonly topology: Topology
}

export async function loadTopologies(
  names: readonly string[],
  choices: TopologyChoices = {},
): Promise<LoadedTopology[]> {
  for (const name of names) catalogueEntry(name)
  const bundles = await findBundles(names, choices.models)
  return Promise.all(bundles.map((bundle) => buildTopology(bundle, choices)))
}

export async function buildTopology(bundle: Bundle, choices: TopologyChoices = {}): Promise<LoadedTopology> {
  const subsystem = await catalogueEntry(bundle.manifest.topology).subsystem()
  const options = optionsOf(subsystem, choices)
  const topology = await subsystem.build(bundle, { baselineMicros: choices.baselineMicros, options })
  return { subsystem, bundle, topology }
}

/** Throws on settings that the topology cannot use. */
export function optionsOf(subsystem: Subsystem, choices: TopologyChoices): unknown {
  const { name } = subsystem
  const options = subsystem.options.safeParse(choices.options?.[name] ?? {})
  if (!options.success) {
    const known = subsystem.options instanceof z.ZodObject ? Object.keys(subsystem.options.shape) : []
    const problem = `${z.prettifyError(options.error)}\nIts options are: ${known.join(', ') || 'none'}.`
    throw new InputError('bad-option', `The settings of ${name} cannot be used.\n${problem}`)
  }
  return options.data
}
