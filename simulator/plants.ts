// Each shipped topology's plant, which loads only when it is used.
import { InputError } from '../schemas/errors.ts'
import type { Plant } from './plant.ts'

const PLANTS = new Map<string, () => Promise<{ plant: Plant }>>([
  ['running-gear', () => import('./running-gear/index.ts')],
  ['suspension', () => import('./suspension/index.ts')],
  ['brake', () => import('./brake/index.ts')],
  ['traction', () => import('./traction/index.ts')],
  ['vibration', () => import('./vibration/index.ts')],
])

export const PLANT_NAMES: readonly string[] = [...PLANTS.keys()]

export async function loadPlant(topology: string): Promise<Plant> {
  const load = PLANTS.get(topology)
  if (load) return (await load()).plant
  throw new InputError('no-such-topology', `"${topology}" has no simulator. Choose from ${PLANT_NAMES.join(', ')}.`)
}
