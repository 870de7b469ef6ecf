import * as avro from '../../schemas/avro.ts'
import { restSchema } from './cycle.ts'
import { featureSumsSchema, newFeatureSums } from './features.ts'

const ticks = avro.array(avro.double)

const recordingSchema = avro.record('Recording', {
  fromMicros: avro.double,
  wasApplied: avro.boolean,
  startKpa: avro.double,
  demand: ticks,
  cv1: ticks,
  bc: ticks,
  load: ticks,
  /** Whether another brake has taken over. From then on `bc` is not recorded. */
  isOverridden: avro.boolean,
  /** The cylinder's reading at the end of the last tick, and its smallest change from one tick to the next. */
  lastKpa: avro.double,
  stepKpa: avro.double,
  reservoirKpa: avro.nullable(avro.double),
  /** The release is over when the cylinder is below this. */
  emptyKpa: avro.double,
  sums: featureSumsSchema,
  peaks: avro.array(avro.double),
})
export type Recording = avro.Infer<typeof recordingSchema>

export const cutterSchema = avro.record('TickCutter', {
  /** It is `resuming` after a gap, until the next reading. */
  phase: avro.oneOf(['resuming', 'released', 'applied', 'releasing']),
  recording: recordingSchema,
  /** Sums over the present tick. */
  tick: avro.record('Tick', {
    endMicros: avro.double,
    samples: avro.double,
    demandKpa: avro.double,
    bcKpa: avro.double,
    cv1Samples: avro.double,
    cv1Kpa: avro.double,
  }),
  /** The newest readings, and when `demand` with `bc`, and `cv1`, were last read. */
  demandKpa: avro.double,
  bcKpa: avro.double,
  readMicros: avro.double,
  cv1ReadMicros: avro.double,
  isNominal: avro.boolean,
  releaseMicros: avro.double,
  /** The last released tick, and the last two that agreed. */
  restTick: avro.nullable(restSchema),
  rest: avro.nullable(restSchema),
})
export type Cutter = avro.Infer<typeof cutterSchema>

export function newRecording(fromMicros: number, startKpa: number, peakCount: number): Recording {
  return {
    fromMicros,
    wasApplied: false,
    startKpa,
    demand: [],
    cv1: [],
    bc: [],
    load: [],
    isOverridden: false,
    lastKpa: startKpa,
    stepKpa: Number.MAX_VALUE,
    reservoirKpa: null,
    emptyKpa: 0,
    sums: newFeatureSums(),
    peaks: Array.from({ length: peakCount }, () => -Number.MAX_VALUE),
  }
}

export function newCutter(): Cutter {
  return {
    phase: 'resuming',
    recording: newRecording(0, 0, 0),
    tick: { endMicros: 0, samples: 0, demandKpa: 0, bcKpa: 0, cv1Samples: 0, cv1Kpa: 0 },
    demandKpa: 0,
    bcKpa: 0,
    readMicros: 0,
    cv1ReadMicros: 0,
    isNominal: false,
    releaseMicros: 0,
    restTick: null,
    rest: null,
  }
}
