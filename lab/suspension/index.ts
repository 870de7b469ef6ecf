import type { Workbench } from '../workbench.ts'
import { evaluate } from './evaluate.ts'
import { falseFaults } from './healthy-fleet.ts'
import { smallestDetectable } from './sensitivity.ts'
import { train } from './train.ts'

export const workbench: Workbench = {
  paper:
    'Deep learning-based fault diagnostic network of high-speed train secondary suspension systems for immunity to track irregularities and wheel wear',
  train,
  evaluate,
  falseFaults,
  smallestDetectable,
}
