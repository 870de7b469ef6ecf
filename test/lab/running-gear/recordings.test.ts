import { expect, it } from 'vitest'
import { scorePronostia, scoreSkab } from '../../../bench/running-gear/recordings.ts'
import { describeWithReference, referencePath } from '../../support/reference.ts'

describeWithReference('PRONOSTIA through analyze', 'data/pronostia', () => {
  it('warns of every failure, in the second half of life, and calls the broken probe a sensor', async () => {
    const lives = await scorePronostia(referencePath('data/pronostia'))
    expect(lives).toHaveLength(6)
    for (const { bearing, faults, alarmsInFirstHalf, statusChanges } of lives) {
      const { sensor = [], wear = [], anomaly } = Object.groupBy(faults, ({ condition }) => condition)
      expect(sensor.map(({ component }) => component)).toEqual(
        bearing === 'bearing2_6' ? ['horizontal.temperature'] : [],
      )
      expect(anomaly).toBeUndefined()
      expect(wear[0].shareOfLife).toBeGreaterThan(0.5)
      expect(wear[0].warningSeconds).toBeGreaterThan(20)
      expect(alarmsInFirstHalf).toBe(0)
      expect(statusChanges).toBeLessThanOrEqual(2)
    }
  })
})

describeWithReference('SKAB through analyze', 'data/skab', () => {
  it("beats the leaderboard's F1 at half its false alarms, and opens nothing on the fault-free run", async () => {
    const { experiments, faultFreeFaults } = await scoreSkab(referencePath('data/skab'))
    expect(experiments.total).toBe(25_078 - 23 * 400)
    expect(experiments.f1).toBeGreaterThanOrEqual(0.8)
    expect(experiments.falseAlarmShare).toBeLessThanOrEqual(0.068)
    expect(faultFreeFaults).toBe(0)
  })
})
