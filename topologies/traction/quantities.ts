import type { Quantities } from '../../schemas/quantity.ts'
import { BELIEF } from './tuning.ts'

const probability = { scale: [0, 1] } as const

export const quantities: Quantities = {
  belief: {
    label: 'Probability that the switch has failed',
    ...probability,
    limits: { degraded: BELIEF.degraded, fault: BELIEF.opening },
    leads: true,
  },
  currentRmsAmps: { label: 'Phase current, RMS', unit: 'A', leads: true },
  unbalance: { label: 'Unbalance of the currents (negative over positive sequence)', scale: [0, 0.5], leads: true },
  frequencyHz: { label: 'Electrical frequency', unit: 'Hz' },
  peakAmps: { label: 'Peak current after the trip', unit: 'A' },
  onesidedness: { label: 'Lean of the current (±1 flows one way only)', scale: [-1, 1] },
  dwell: { label: 'Share of a half-wave held at zero', scale: [0, 1] },
  prognosis: { label: 'Probability of harm to the motor', ...probability },
}
