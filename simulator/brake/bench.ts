// The paper's test bench: one valve, one application, sampled at 1 kHz.
import type { Random } from '../../algorithms/random.ts'
import type { Frame } from '../../schemas/frame.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import { transduce } from './transducer.ts'
import { BENCH_VALVE, type Command, respond } from './valve.ts'

export interface BenchTest {
  readonly demandKpa: number
  readonly internalLeakMm2: number
  readonly externalLeakMm2: number
}

/** A sound valve at the level of Table 4. */
export const BENCH_TEST: BenchTest = { demandKpa: 254.45, internalLeakMm2: 0, externalLeakMm2: 0 }

const RATE_HZ = 1000
const SECONDS = { apply: 1, release: 13, end: 18 } as const

export function runBenchTest(test: BenchTest, startMicros: number, random: Random): Frame {
  const applied: Command = {
    fromSeconds: SECONDS.apply,
    demandKpa: test.demandKpa,
    emergencyKpa: 0,
    cylinder: 'connected',
  }
  const commands = [applied, { ...applied, fromSeconds: SECONDS.release, demandKpa: 0 }]
  const condition = { ...test, reservoirKpa: 850, frictionKpa: 0 }
  const pressures = respond(BENCH_VALVE, condition, commands, SECONDS.end * RATE_HZ, RATE_HZ)
  for (const samples of [pressures.cv1, pressures.bc]) transduce(samples, 0, 1, RATE_HZ, random)
  return {
    train: 'sim-bench',
    part: 'car1/valve1',
    start: startMicros,
    durationMicros: SECONDS.end * SECOND_MICROS,
    channels: (['demand', 'cv1', 'bc'] as const).map((name) => ({ name, unit: 'kPa', samples: pressures[name] })),
  }
}
