import type { Workbench } from '../workbench.ts'
import { evaluate } from './evaluate.ts'
import { falseFaults } from './healthy-fleet.ts'
import { smallestDetectable } from './sensitivity.ts'
import { train } from './train.ts'

export const workbench: Workbench = { train, evaluate, falseFaults, smallestDetectable }
