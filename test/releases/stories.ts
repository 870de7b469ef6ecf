// The situations in which the small stored values were taken. A set's tests rely on them, so add to them only.
import { LogRecord } from '../../kafka/log-record.ts'
import type { Fetched } from '../../kafka/reader.ts'
import type { EventInput, History } from '../../runtime/kafka/history-selection.ts'
import type { Input } from '../../schemas/input.ts'
import { at, eventAt, frameAt } from '../support/gauge.ts'

export const CHECKPOINT = {
  inputOffset: 123_456,
  eventOffset: 7,
  inputTopicId: '4f1c7a52-0000-4000-8000-000000000001',
  eventsTopicId: '4f1c7a52-0000-4000-8000-000000000002',
  partitionCount: 12,
}

export const CONSOLE_LOG = { name: 'wheeltapper', generation: 'health faults' }
export const CONSOLE_POSITIONS = { 'wheeltapper.health/0': 4000, 'wheeltapper.faults/0': 40 }

/** The bridge has read offsets 10 to 15, and released only these. */
export const BRIDGE_RELEASED = [11, 12, 14]

export const bridgeRecord = (position: number, receivedMicros: number) =>
  LogRecord.of({ source: 'telemetry/0', position, receivedMicros }, Buffer.of(position))

export const bridgeFetch: Fetched = {
  topic: 'telemetry',
  partition: 0,
  records: [10, 11, 12, 13, 14, 15].map((position) => bridgeRecord(position, 15)),
  nextOffset: 16,
  epochs: [],
  compactedCount: 0,
  stableEndOffset: 16,
  endOffset: 16,
  askedAtMs: 0,
  answeredAtMs: 0,
}

const originAt = (position: number) => ({ source: 'fixture/0', position, receivedMicros: at(100) })

export const replayFrame = (seconds: number): Input => {
  return { kind: 'frame', frame: frameAt(seconds, [0]), origin: originAt(seconds) }
}

/** A replay has got as far as second 15, between these two events. It ends at offset 100. */
export const replayHistory: History = {
  fromMicros: null,
  toMicros: null,
  trains: null,
  events: [10, 20].map((seconds, index): EventInput => {
    return { kind: 'event', event: eventAt(seconds, { kind: 'part-replaced' }), origin: originAt(index) }
  }),
  eventsEndOffset: 2,
}

export const MAPPING = `version: 1
table: { separator: ';', decimal: ',', missing: [-999] }
time: { column: [Date, Time], format: day-first, zone: Europe/Berlin }
train: { column: Unit, values: { '101': 377-101 } }
part: { template: 'car{Car}/bogie{Bogie}' }
channels:
  speed: { column: V, unit: km/h, scale: 3.6 }
  A1.temperature: { column: T1, unit: Cel, offset: -40 }
`

export const MAPPED_TABLE = `Date;Time;Unit;Car;Bogie;V;T1
01.03.2026;08:00:00;101;3;1;10,0;71,5
01.03.2026;08:01:00;101;3;1;20,0;72,5
01.03.2026;08:02:00;101;3;1;30,0;73,5
01.03.2026;08:03:00;101;3;1;40,0;-999
`
