import * as avro from '../../schemas/avro.ts'
import { featureSumsSchema, newFeatureSums } from './features.ts'
import { holdSchema, meansSchema, startHold } from './hold.ts'
import { restWatchSchema } from './rest.ts'

const applicationSchema = avro.record('Application', {
  commandMicros: avro.double,
  releaseMicros: avro.double,
  levelKpa: avro.double,
  sums: featureSumsSchema,
  hold: holdSchema,
  reservoirSumKpa: avro.double,
  reservoirTicks: avro.double,
  peaks: avro.array(avro.double),
})
export type Application = avro.Infer<typeof applicationSchema>

export const cutterSchema = avro.record('Cutter', {
  /**
   * An application goes from `filling` through `holding` to `releasing`, or is `abandoned` on the way.
   * After a gap the phase is `resuming`, or `interrupted` if the gap has already cost an application.
   */
  phase: avro.oneOf(['resuming', 'interrupted', 'released', 'filling', 'holding', 'releasing', 'abandoned']),
  application: applicationSchema,
  /** The demand's level, what it read when it last moved, and when that was. */
  demandKpa: avro.double,
  movedToKpa: avro.double,
  steadyMicros: avro.double,
  /** Sums over the present tick. */
  tick: avro.record('Tick', {
    endMicros: avro.double,
    samples: avro.double,
    demandKpa: avro.double,
    cv1Kpa: avro.double,
    bcKpa: avro.double,
  }),
  lastTick: avro.nullable(meansSchema),
  lastSampleMicros: avro.double,
  missingSamples: avro.double,
  rest: restWatchSchema,
  lastReservoirKpa: avro.double,
})
export type Cutter = avro.Infer<typeof cutterSchema>

export function newApplication(commandMicros: number, peakCount: number): Application {
  return {
    commandMicros,
    releaseMicros: 0,
    levelKpa: 0,
    sums: newFeatureSums(),
    hold: startHold(0),
    reservoirSumKpa: 0,
    reservoirTicks: 0,
    peaks: Array.from({ length: peakCount }, () => -Number.MAX_VALUE),
  }
}

export function newCutter(): Cutter {
  return {
    phase: 'resuming',
    application: newApplication(0, 0),
    demandKpa: 0,
    movedToKpa: 0,
    steadyMicros: 0,
    tick: { endMicros: 0, samples: 0, demandKpa: 0, cv1Kpa: 0, bcKpa: 0 },
    lastTick: null,
    lastSampleMicros: 0,
    missingSamples: 0,
    rest: { cv1: [], bc: [], reading: null },
    lastReservoirKpa: 0,
  }
}
