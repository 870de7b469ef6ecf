import { expect, it } from 'vitest'
import { noEvidence, weighDamper } from '../../../topologies/suspension/evidence.ts'
import { optionsSchema } from '../../../topologies/suspension/options.ts'
import { DAMPER_LIMITS } from '../../../topologies/suspension/tuning.ts'

/** The strength after ten minutes at 300 km/h, in which the lateral estimate repeats these values. */
function strengthAfter(healths: number[], track: 'like' | 'unlike', huntingRms = 1) {
  const { lateral } = noEvidence()
  for (let index = 0; index < 120; index++) {
    const own = { speedKmh: 300, endMicros: index * 5e6, huntingRms }
    const window: any = { own, normal: { track, health: { lateral: 1 } } }
    const estimate: any = {
      network: 'paired',
      health: { lateral: healths[index % healths.length] },
      limits: DAMPER_LIMITS.paired,
    }
    weighDamper(lateral, 'lateral', window, estimate, optionsSchema.parse({}))
  }
  return lateral.alarm.strength
}

it('does not add up dips in odd windows, but still finds a damper that is weak in all', () => {
  const dipping = [1, 0, 1, 0, 1]
  expect(strengthAfter(dipping, 'unlike')).toBeLessThan(0.1)
  expect(strengthAfter(dipping, 'like')).toBeLessThan(0.1)
  expect(strengthAfter([0.5], 'unlike')).toBeGreaterThan(1)
})

it('trusts a baseline less on other track, and not at all while the flanges strike', () => {
  expect(strengthAfter([0.7], 'like')).toBeGreaterThan(1)
  expect(strengthAfter([0.7], 'unlike')).toBeLessThan(0.8)
  expect(strengthAfter([0.7], 'like', 3)).toBeLessThan(0.5)
  expect(strengthAfter([0.05], 'like', 3)).toBeGreaterThan(1)
})
