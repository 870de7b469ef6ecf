import { InputError } from '../../schemas/errors.ts'
import type { Workbench } from '../workbench.ts'
import { evaluateRecorded } from './evaluate-recorded.ts'
import { evaluateSimulated } from './evaluate-simulated.ts'
import { falseFaults } from './healthy-fleet.ts'

export const workbench: Workbench = {
  train() {
    const remedy = 'Run analyze as it is, or set its thresholds from your healthy recordings with commission.'
    throw new InputError('nothing-to-train', `vibration has no model to train. ${remedy}`)
  },
  evaluate: (job) => (job.recordings ? evaluateRecorded(job, job.recordings) : evaluateSimulated(job)),
  falseFaults,
  // It learns no baseline, so there is no scatter to go by.
  smallestDetectable: () => [],
}
