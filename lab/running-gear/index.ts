import type { Workbench } from '../workbench.ts'
import { evaluate } from './evaluate.ts'
import { falseFaults } from './healthy-fleet.ts'
import { smallestDetectable } from './sensitivity.ts'
import { train } from './train.ts'

export const workbench: Workbench = {
  paper:
    'Health Assessment of High-Speed Train Running Gear System under Complex Working Conditions Based on Data-Driven Model',
  train,
  evaluate,
  falseFaults,
  smallestDetectable,
}
