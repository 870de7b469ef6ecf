// What a depot is told about a fault.
import type { Explanation } from '../../operators/verdict/assessment.ts'
import type { Condition } from './cycle.ts'
import type { Test, Weighed } from './evidence.ts'
import type { Learning } from './judged.ts'
import type { InContext } from './peers.ts'
import { heldKpaOf, plotsOf, type Stop } from './plots.ts'
import { LEAK_SHAPE_STRENGTH, URGENT } from './tuning.ts'

export const ADVICE: Readonly<Record<Condition, string>> = {
  'internal-leak':
    "Test the relay valve's supply seat and seals, and exchange the valve if it passes air. Check that the pads come clear on release.",
  'external-leak':
    "Apply the brake and leak-test the cylinder, its hoses and fittings, and the relay valve's exhaust port.",
  'low-pressure':
    'Apply the brake and compare the cylinder with a test gauge. Leak-test it, then check its supply, its isolating cock, the pilot and load valves, and the relay valve.',
  'slow-release':
    "Check the relay valve's exhaust port and silencer, the wheel-slide valve and the hoses for dirt, ice or kinks. Inspect the pads for heat.",
}

type Cycle = InContext | Learning
type Wording = Pick<Explanation, 'severity' | 'summary' | 'advice'>

export function explain(
  condition: Condition,
  test: Test,
  tallies: Weighed['tallies'],
  cycle: Cycle,
  stops: readonly Stop[],
): Explanation {
  const { sinceMicros, size, trail } = tallies[test]
  const measured: Record<string, number> =
    test === 'release'
      ? { releaseRatio: 1 + size }
      : test === 'leakierThanPeers'
        ? { lossKpaPerSecond: size }
        : { shiftKpa: size }
  return {
    ...wordingOf(condition, test, tallies, cycle),
    sinceMicros,
    size: Math.abs(size),
    values: {
      heldKpa: heldKpaOf(cycle),
      expectedKpa: cycle.pressureKpa,
      ...measured,
      followingErrorKpa: cycle.features?.followingErrorKpa ?? Number.NaN,
      demandKpa: cycle.isNominal ? Number.NaN : Math.max(...cycle.demandKpa),
    },
    plots: plotsOf(test, cycle, stops, trail),
  }
}

function wordingOf(condition: Condition, test: Test, tallies: Weighed['tallies'], cycle: Cycle): Wording {
  const { size } = tallies[test]
  const advice = ADVICE[condition]
  const urgentIf = (isUrgent: boolean, why: string, summary: string): Wording =>
    isUrgent ? { severity: 'urgent', summary, advice: `${why} ${advice}` } : { severity: 'plan', summary, advice }
  const standard =
    cycle.kind === 'learning'
      ? "the fleet's valves do"
      : test === 'belowPeers'
        ? "the train's other valves do"
        : 'it did when sound'
  const holds = `holds ${Math.abs(size).toFixed(1)} kPa ${size > 0 ? 'higher' : 'lower'} than ${standard}`
  const shows = (shape: Test): boolean => tallies[shape].strength >= LEAK_SHAPE_STRENGTH
  switch (condition) {
    case 'slow-release':
      return {
        severity: 'plan',
        summary: `The brake takes ${(1 + size).toFixed(1)} times as long to release as it did when sound.`,
        advice,
      }
    case 'low-pressure': {
      const cause =
        test === 'shortfall' && !shows('lowered')
          ? 'Its pilot is low too, so the cause lies before the relay valve.'
          : 'These signals cannot tell a leak from another cause, such as a sticking valve, a poor supply or the sensor.'
      const isLarge = -size > URGENT.shortfallShare * Math.max(...cycle.expectedKpa)
      return urgentIf(
        isLarge,
        'This brake gives much less than is asked of it, so tell operations today.',
        `The brake cylinder ${holds}. ${cause}`,
      )
    }
    case 'external-leak': {
      const sign = shows('sag')
        ? ', and sinks as the application goes on'
        : shows('decay')
          ? ', and loses pressure faster while the valve is shut'
          : ''
      const how =
        test === 'leakierThanPeers'
          ? `has lost ${size.toFixed(1)} kPa/s more than the train's others since its baseline`
          : holds + sign
      const doubt =
        test === 'lowered' && !sign ? ' Only the level shows it, so friction in the valve may also be the cause.' : ''
      const summary = `Air is escaping from the brake cylinder or its pipes: the cylinder ${how}.${doubt}`
      return urgentIf(size < -URGENT.leakKpa, 'The leak is large, so inspect it today.', summary)
    }
    case 'internal-leak': {
      const isUnsure = cycle.kind === 'compared' && !cycle.hasPilot && !shows('creep')
      const doubt = isUnsure ? ' These signals cannot tell that from a pilot that is too high.' : ''
      const dragging = `The released cylinder holds ${cycle.releasedKpa.toFixed(0)} kPa, so check today for a dragging brake.`
      const summary = `The relay valve is leaking reservoir air into the brake cylinder, which ${holds}.${doubt}`
      return urgentIf(cycle.releasedKpa >= URGENT.releasedKpa, dragging, summary)
    }
  }
}
