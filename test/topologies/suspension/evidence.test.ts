import { expect, it } from 'vitest'
import { noEvidence, weighDamper } from '../../../topologies/suspension/evidence.ts'

/** The strength after ten minutes at 300 km/h, in which the lateral estimate repeats these values. */
function strengthAfter(healths: number[], track: 'like' | 'unlike') {
  const { lateral } = noEvidence()
  for (let index = 0; index < 120; index++) {
    const own = { speedKmh: 300, endMicros: index * 5e6 }
    const window: any = {
      own,
      normal: { track, health: { lateral: 1 } },
      estimate: { kind: 'estimated', network: 'paired' },
    }
    weighDamper(lateral, 'lateral', window, healths[index % healths.length], { absolute: 0.6, relative: 0.33 })
  }
  return lateral.alarm.strength
}

it('does not add up dips in odd windows on unfamiliar track, but still finds a damper that is weak in all', () => {
  const dipping = [1, 0, 1, 0, 1]
  expect(strengthAfter(dipping, 'unlike')).toBeLessThan(0.1)
  expect(strengthAfter(dipping, 'like')).toBeGreaterThan(1)
  expect(strengthAfter([0.5], 'unlike')).toBeGreaterThan(1)
})
