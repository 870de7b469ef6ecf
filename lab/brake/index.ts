import type { Topology } from '../../operators/topology.ts'
import type { Bundle } from '../../schemas/bundle.ts'
import { buildTopology } from '../../workflows/topologies.ts'
import type { Job, Workbench } from '../workbench.ts'
import { evaluateRecorded } from './evaluate-recorded.ts'
import { evaluateSimulated } from './evaluate-simulated.ts'
import { falseFaultRateOf, runHealthyFleet } from './healthy-fleet.ts'
import { smallestDetectable } from './sensitivity.ts'
import { train } from './train.ts'

async function topologyOf({ bundle, baselineMicros }: Job & { readonly bundle: Bundle }): Promise<Topology> {
  return (await buildTopology(bundle, { baselineMicros })).topology
}

export const workbench: Workbench = {
  train,
  async evaluate(job) {
    const topology = await topologyOf(job)
    return job.recordings ? evaluateRecorded(topology, job.recordings) : evaluateSimulated(topology, job)
  },
  falseFaults: async (job) => falseFaultRateOf(await runHealthyFleet(await topologyOf(job), job)),
  smallestDetectable,
}
