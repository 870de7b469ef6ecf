// The shipped topologies. Each piece loads only when it is used, which keeps start-up quick.
import { InputError } from '../schemas/errors.ts'
import type { Plant } from '../simulator/plant.ts'
import type { Subsystem } from '../topologies/subsystem.ts'
import type { Workbench } from '../lab/workbench.ts'

interface Entry {
  subsystem(): Promise<Subsystem>
  plant(): Promise<Plant>
  workbench(): Promise<Workbench>
}

const CATALOGUE: Readonly<Record<string, Entry>> = {
  'running-gear': {
    subsystem: async () => (await import('../topologies/running-gear/index.ts')).subsystem,
    plant: async () => (await import('../simulator/running-gear/index.ts')).plant,
    workbench: async () => (await import('../lab/running-gear/index.ts')).workbench,
  },
  suspension: {
    subsystem: async () => (await import('../topologies/suspension/index.ts')).subsystem,
    plant: async () => (await import('../simulator/suspension/index.ts')).plant,
    workbench: async () => (await import('../lab/suspension/index.ts')).workbench,
  },
  brake: {
    subsystem: async () => (await import('../topologies/brake/index.ts')).subsystem,
    plant: async () => (await import('../simulator/brake/index.ts')).plant,
    workbench: async () => (await import('../lab/brake/index.ts')).workbench,
  },
  traction: {
    subsystem: async () => (await import('../topologies/traction/index.ts')).subsystem,
    plant: async () => (await import('../simulator/traction/index.ts')).plant,
    workbench: async () => (await import('../lab/traction/index.ts')).workbench,
  },
}

export const TOPOLOGY_NAMES: readonly string[] = Object.keys(CATALOGUE)

export function catalogueEntry(name: string): Entry {
  if (Object.hasOwn(CATALOGUE, name)) return CATALOGUE[name]
  throw new InputError('no-such-topology', `"${name}" is not a topology. Choose from ${TOPOLOGY_NAMES.join(', ')}.`)
}
