import { expect, it } from 'vitest'
import { scoreInverter, scoreWindings } from '../../../bench/traction/public-sets.ts'
import { describeWithReference, referencePath } from '../../support/reference.ts'

describeWithReference('a laboratory inverter', 'data/pmsm-inverter', () => {
  it('is diagnosed with a macro F1 of 0.97', () => {
    expect(scoreInverter(referencePath('data/pmsm-inverter'), 'test').allSignals).toBeGreaterThanOrEqual(0.97)
  })
})

describeWithReference('a motor with shorted turns', 'data/itsc', () => {
  it('is diagnosed in 37 of 39 recordings', () => {
    const { files, wrong } = scoreWindings(referencePath('data/itsc'))
    expect(files - wrong.length).toBeGreaterThanOrEqual(37)
  })
})
