import { z } from 'zod'
import { changeLimits } from '../operators/limits/settings.ts'
import type { Topology } from '../operators/topology.ts'
import type { Bundle } from '../schemas/bundle.ts'
import { InputError } from '../schemas/errors.ts'
import type { BuildSettings, Subsystem } from '../topologies/subsystem.ts'
import { findBundles } from './bundles.ts'
import { checkTopologyIsKnown, loadSubsystem } from './catalogue.ts'

/** What every command that runs a topology lets the user choose. */
export interface TopologyChoices {
  readonly models?: string
  readonly baselineMicros?: number
  readonly partBaselinesMicros?: BuildSettings<unknown>['partBaselinesMicros']
  /** Each topology's own options and its `limits`, by its name. */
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
  for (const name of names) checkTopologyIsKnown(name)
  const bundles = await findBundles(names, choices.models)
  return Promise.all(bundles.map((bundle) => buildTopology(bundle, choices)))
}

export async function buildTopology(bundle: Bundle, choices: TopologyChoices = {}): Promise<LoadedTopology> {
  const subsystem = await loadSubsystem(bundle.manifest.topology)
  const topology = await subsystem.build(bundle, buildSettingsOf(subsystem, choices))
  return { subsystem, bundle, topology }
}

/** Throws on settings that the topology cannot use. */
export function buildSettingsOf(
  subsystem: Subsystem,
  { baselineMicros, partBaselinesMicros, options }: TopologyChoices,
): BuildSettings<unknown> {
  const { name } = subsystem
  const refuse = (error: z.ZodError): never => {
    const known = subsystem.options instanceof z.ZodObject ? Object.keys(subsystem.options.shape) : []
    const problem = `${z.prettifyError(error)}\nIts options are: ${[...known, 'limits'].join(', ')}.`
    throw new InputError('bad-option', `The settings of ${name} cannot be used.\n${problem}`)
  }
  const section = z.looseObject({}).safeParse(options?.[name] ?? {})
  const { limits, ...rest } = section.success ? section.data : refuse(section.error)
  const own = subsystem.options.safeParse(rest)
  return {
    baselineMicros,
    partBaselinesMicros,
    options: own.success ? own.data : refuse(own.error),
    limits: changeLimits(name, subsystem.limits, limits),
  }
}
