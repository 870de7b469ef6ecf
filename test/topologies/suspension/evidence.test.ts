import { expect, it } from 'vitest'
import { type DamperEvidence, noEvidence, weighDamper } from '../../../topologies/suspension/evidence.ts'

/** Adds a block of one minute for each score, and gives the strength after each. */
function weigh(evidence: DamperEvidence, scores: number[], isAgainstBaseline = true) {
  return scores.map((score) => {
    weighDamper(evidence, { health: 0.5, score, doubt: score, certainty: 1, isAgainstBaseline }, 60, 0)
    return evidence.alarm.strength
  })
}
const minutesOf = (minutes: number, score: number) => Array.from({ length: minutes }, () => score)

function raised() {
  const { lateral } = noEvidence()
  weigh(lateral, minutesOf(10, 1.5))
  expect(lateral.alarm.standing).toBe('raised')
  return lateral
}

it('opens no fault on one block, however weak it looks, nor adds up a steady slight doubt', () => {
  expect(Math.max(...weigh(noEvidence().lateral, [0, 1000, 0, 0]))).toBeLessThan(1)
  expect(Math.max(...weigh(noEvidence().lateral, minutesOf(600, 0.4)))).toBeLessThan(0.5)
})

it('clears a weak damper when it looks sound, and not when it looks uncertain', () => {
  const evidence = raised()
  weigh(evidence, minutesOf(120, 0.2))
  expect(evidence.alarm.standing).toBe('raised')
  weigh(evidence, minutesOf(5, -0.5))
  expect(evidence.alarm).toMatchObject({ standing: 'quiet', strength: 0 })
})

it('does not clear without a baseline what was found against one', () => {
  const evidence = raised()
  weigh(evidence, minutesOf(120, -1), false)
  expect(evidence).toMatchObject({ isJudged: false, alarm: { standing: 'raised' } })
})
