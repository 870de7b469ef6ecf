// What a depot is told about a leak.
import type { Explanation } from '../../operators/verdict/assessment.ts'
import type { Plot } from '../../schemas/evidence.ts'
import { BLOCK_MIDDLES_SECONDS, type Cycle, type Leak } from './cycle.ts'
import { DRAGGING_KPA, GROSS_LEAK_KPA } from './tuning.ts'

export const ADVICE: Readonly<Record<Leak, string>> = {
  'internal-leak':
    "Test the relay valve's supply seat and seals, and exchange the valve if it passes air. Check that the pads come clear on release.",
  'external-leak':
    "Apply the brake and leak-test the cylinder, its hoses and fittings, and the relay valve's exhaust port.",
}

export interface LeakEvidence {
  readonly sinceMicros: number
  readonly shiftKpa: number
  /** What gave the leak away. */
  readonly sign: 'level' | 'decay' | 'fleet'
  readonly cycle: Cycle
  readonly expectedKpa: readonly number[]
  /** The evidence over its threshold after each recent cycle. */
  readonly trail: readonly number[]
}

export function explainLeak(leak: Leak, evidence: LeakEvidence): Explanation {
  const { sinceMicros, shiftKpa, sign, cycle } = evidence
  const standard = sign === 'fleet' ? "the fleet's valves do" : 'it did when sound'
  const holds = `holds ${Math.abs(shiftKpa).toFixed(1)} kPa ${shiftKpa > 0 ? 'higher' : 'lower'} than ${standard}`
  const common = {
    sinceMicros,
    size: Math.abs(shiftKpa),
    values: { shiftKpa, followingErrorKpa: cycle.features.followingErrorKpa, demandKpa: cycle.demandKpa },
    plots: [plotHold(cycle, evidence.expectedKpa), plotEvidence(evidence.trail)],
  }
  if (leak === 'external-leak') {
    const loses = sign === 'decay' ? ', and loses its overshoot several times faster' : ''
    const severity = shiftKpa < -GROSS_LEAK_KPA ? 'urgent' : 'plan'
    const summary = `Air is escaping from the brake cylinder or its pipes: the cylinder ${holds}${loses}.`
    const advice = severity === 'urgent' ? `The leak is large, so inspect it today. ${ADVICE[leak]}` : ADVICE[leak]
    return { ...common, severity, summary, advice }
  }
  const summary = `The relay valve is leaking reservoir air into the brake cylinder, which ${holds}.`
  const releasedKpa = cycle.rest?.bc ?? 0
  if (releasedKpa < DRAGGING_KPA) return { ...common, severity: 'plan', summary, advice: ADVICE[leak] }
  const dragging = `The released cylinder holds ${releasedKpa.toFixed(0)} kPa, so check today for a dragging brake.`
  return { ...common, severity: 'urgent', summary, advice: `${dragging} ${ADVICE[leak]}` }
}

function plotHold(cycle: Cycle, expectedKpa: readonly number[]): Plot {
  const blocks = Math.min(cycle.profileKpa.length, expectedKpa.length)
  return {
    title: `The last hold, at a demand of ${cycle.demandKpa.toFixed(0)} kPa`,
    xLabel: 'time since the cylinder filled [s]',
    yLabel: 'bc - cv1 [kPa]',
    x: BLOCK_MIDDLES_SECONDS.slice(0, blocks),
    series: [
      { name: 'last cycle', role: 'observed', y: cycle.profileKpa.slice(0, blocks) },
      { name: 'expected', role: 'reference', y: expectedKpa.slice(0, blocks) },
    ],
  }
}

function plotEvidence(trail: readonly number[]): Plot {
  // A sum that has just left zero would otherwise be a single point.
  const y = trail.length < 10 ? [0, ...trail] : [...trail]
  return {
    title: 'Evidence from the sequential tests',
    xLabel: 'application, the last being 0',
    yLabel: 'share of the threshold',
    x: y.map((_, index) => index + 1 - y.length),
    series: [
      { name: 'evidence', role: 'observed', y },
      { name: 'threshold', role: 'limit', y: y.map(() => 1) },
    ],
  }
}
