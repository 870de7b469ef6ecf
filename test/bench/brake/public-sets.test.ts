import { expect, it } from 'vitest'
import { accuracy, scoreHydraulic, scoreMetro, scoreTable4 } from '../../../bench/brake/public-sets.ts'
import { describeWithReference, referencePath } from '../../support/reference.ts'

describeWithReference('the SVM on real data', 'data/relay-valve-table4', () => {
  it("names all 25 of the paper's bench tests, leaving one out", () => {
    const outcomes = scoreTable4(referencePath('data/relay-valve-table4'), 'centre')
    expect([outcomes.length, accuracy(outcomes)]).toEqual([25, 1])
  })

  it('grades pump leakage from three pressures', () => {
    expect(scoreHydraulic(referencePath('data/hydraulic')).test).toBeGreaterThanOrEqual(0.8)
  })

  it("finds air leaks in a metro train's compressor", () => {
    expect(scoreMetro(referencePath('data/metropt3-windows')).test).toBeGreaterThanOrEqual(0.9)
  })
})
