// Each shipped topology's workbench, which loads only when it is used.
import { InputError } from '../schemas/errors.ts'
import type { Workbench } from './workbench.ts'

const WORKBENCHES = new Map<string, () => Promise<{ workbench: Workbench }>>([
  ['running-gear', () => import('./running-gear/index.ts')],
  ['suspension', () => import('./suspension/index.ts')],
  ['brake', () => import('./brake/index.ts')],
  ['traction', () => import('./traction/index.ts')],
  ['vibration', () => import('./vibration/index.ts')],
])

export const WORKBENCH_NAMES: readonly string[] = [...WORKBENCHES.keys()]

export async function loadWorkbench(topology: string): Promise<Workbench> {
  const load = WORKBENCHES.get(topology)
  if (load) return (await load()).workbench
  const remedy = `Choose from ${WORKBENCH_NAMES.join(', ')}, or learn its baselines and thresholds with commission.`
  throw new InputError('no-such-topology', `"${topology}" cannot be trained or evaluated. ${remedy}`)
}
