import { loadPlant } from '../../../simulator/plants.ts'
import { loadTopologies } from '../../../workflows/topologies.ts'

/** As shipped, with baselines short enough for a fault to show within one simulated run. */
export async function chaosTopology(name: string) {
  const plant = await loadPlant(name)
  const [{ topology }] = await loadTopologies([name], { baselineMicros: plant.demo.baselineMicros })
  return { plant, topology }
}
