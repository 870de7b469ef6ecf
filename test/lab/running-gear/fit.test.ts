import { expect, it } from 'vitest'
import type { SlowFeatures } from '../../../algorithms/sfa.ts'
import { GRADES } from '../../../topologies/running-gear/model.ts'
import { fitGrader } from '../../../lab/running-gear/fit.ts'

it('says what to do about grades that look alike', () => {
  const grades = [...GRADES, ...GRADES]
  const tensors = grades.map(() => [1, 2, 3, 4])
  const set = { key: 'k', slowFeatures: { kept: 2 } as SlowFeatures, cost: 1, tensors, grades, healthyTensors: tensors }
  expect(() => fitGrader(set, 1)).toThrow(/give several days of each grade/)
})
