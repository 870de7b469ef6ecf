import type { Workbench } from '../workbench.ts'
import { evaluateRecorded } from './evaluate-recorded.ts'
import { evaluateSimulated } from './evaluate-simulated.ts'
import { falseFaults } from './healthy-fleet.ts'
import { smallestDetectable } from './sensitivity.ts'
import { train } from './train.ts'

export const workbench: Workbench = {
  paper:
    'Latent Leakage Fault Identification and Diagnosis Based on Multi-Source Information Fusion Method for Key Pneumatic Units in Chinese Standard Electric Multiple Units (EMU) Braking System',
  train,
  evaluate: (job) => (job.recordings ? evaluateRecorded(job, job.recordings) : evaluateSimulated(job)),
  falseFaults,
  smallestDetectable,
}
