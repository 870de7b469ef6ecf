import { expect, it } from 'vitest'
import { LogRecord } from '../../../kafka/log-record.ts'
import type { Fetched } from '../../../kafka/reader.ts'
import { EventLog } from '../../../runtime/kafka/event-log.ts'

const record = (source: string, position: number, receivedMicros: number) =>
  LogRecord.of({ source, position, receivedMicros }, undefined)

/** Events 0 and 2, appended at 15 and 40, with markers at 1 and 3. They were read at 100 on the worker's clock. */
function eventLog() {
  const log = new EventLog(0)
  log.append({
    records: [record('e', 0, 15), record('e', 2, 40)],
    nextOffset: 4,
    epochs: [],
    answeredAtMs: 100,
  } as unknown as Fetched)
  return log
}

function merged(eventOffset: number, drainedAtMs?: number) {
  const records = [10, 15, 20].map((micros, index) => record('f', index, micros))
  const slice = eventLog().mergeInto({ records, inputOffset: 3, eventOffset }, drainedAtMs)
  return [slice.records.map(({ source, position }) => source + position).join(' '), slice.eventOffset]
}

it('holds an event back while frames that were appended before it may still come', () => {
  expect(merged(0)).toEqual(['f0 f1 e0 f2', 2])
  expect(merged(0, 99)).toEqual(['f0 f1 e0 f2', 2])
})

it('releases it once a later fetch has found the partition drained, and passes markers', () => {
  expect(merged(0, 101)).toEqual(['f0 f1 e0 f2 e2', 4])
  expect(merged(2, 101)).toEqual(['f0 f1 f2 e2', 4])
  expect(merged(3)).toEqual(['f0 f1 f2', 4])
})
