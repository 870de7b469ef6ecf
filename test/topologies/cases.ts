// One short run with a fault, and its sound twin, for each topology.
import type { Frame } from '../../schemas/frame.ts'
import { DAY_MICROS, MINUTE_MICROS } from '../../schemas/time.ts'
import { carFrames } from './brake/valves.ts'
import { inject, train } from './running-gear/support.ts'
import { ride } from './suspension/bogies.ts'
import { captures } from './traction/captures.ts'
import { inSeconds, metresOf, signals } from './vibration/signals.ts'

interface Case {
  name: string
  baselineMicros?: number
  /** The first stretch is healthy. In a sick run, the fault starts in the second and is found within it. */
  stretchMicros: [learning: number, onset: number]
  simulate: (run: 'sound' | 'sick') => Frame[]
  fault: string
}

export const CASES: Case[] = [
  {
    name: 'running-gear',
    baselineMicros: DAY_MICROS,
    stretchMicros: [2 * DAY_MICROS, DAY_MICROS],
    simulate: (run) => train(5, run === 'sick' ? [inject('wear', 'A1', 2, 1)] : []),
    fault: 'car1/bogie2 wear A1',
  },
  {
    name: 'suspension',
    baselineMicros: MINUTE_MICROS,
    stretchMicros: [2 * MINUTE_MICROS, 2 * MINUTE_MICROS],
    simulate: (run) => ride({ seconds: 420, faults: run === 'sick' ? [['lateral-damper', null, 120]] : [] }),
    fault: 'car1/bogie1 lateral-damper null',
  },
  {
    name: 'brake',
    stretchMicros: [138 * MINUTE_MICROS, 42 * MINUTE_MICROS],
    simulate: (run) => carFrames(110, { faults: run === 'sick' ? [{ condition: 'internal-leak', after: 70 }] : [] }),
    fault: 'car1/valve1 internal-leak null',
  },
  {
    name: 'traction',
    stretchMicros: [MINUTE_MICROS / 3, MINUTE_MICROS / 3],
    simulate: (run) => [...captures(0, 4), ...captures(4, 10, { open: run === 'sick' ? ['b.lower'] : [] })],
    fault: 'car2/inverter1 igbt-open b.lower',
  },
  {
    name: 'vibration',
    stretchMicros: [20 * MINUTE_MICROS, 20 * MINUTE_MICROS],
    simulate: (run) =>
      inSeconds([...signals(0, 2), ...signals(2, 9, { impacts: run === 'sick' ? [[metresOf(8.3), 4]] : [] })]),
    fault: 'car1/bogie1 bearing-defect A1',
  },
]
