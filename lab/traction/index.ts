import type { Workbench } from '../workbench.ts'
import { evaluate } from './evaluate.ts'
import { falseFaultRateOf, runHealthyDrives } from './healthy-fleet.ts'
import { train } from './train.ts'

export const workbench: Workbench = {
  paper: 'Bayesian Network Based Fault Prognosis via Bond Graph Modeling of High-Speed Railway Traction Device',
  train,
  evaluate,
  falseFaults: async (job) => falseFaultRateOf(await runHealthyDrives(job)),
  // A switch works or does not, and no baseline is involved.
  smallestDetectable: () => [
    {
      condition: 'igbt-open',
      size: 'one open switch, from 0.1 s of a drive that runs at 19 Hz or more (0.2 s from 10 Hz)',
    },
    { condition: 'igbt-short', size: 'one shorted switch, from its trip record' },
  ],
}
