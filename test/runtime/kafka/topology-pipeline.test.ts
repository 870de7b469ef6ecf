import { pino } from 'pino'
import { expect, it } from 'vitest'
import { LogRecord } from '../../../kafka/log-record.ts'
import { InputDecoder } from '../../../runtime/kafka/input-decoder.ts'
import { topologyPipeline } from '../../../runtime/kafka/topology-pipeline.ts'
import { frameSchema } from '../../../schemas/frame.ts'
import { confluentHeader, encodeMessage } from '../../../schemas/wire.ts'
import { around, at, frameAt, gauge } from '../../support/gauge.ts'

it('on a second pass rejects a frame that only the first could read, and repeats no other rejection', async () => {
  const asIs = (record: never) => record
  const counted: string[] = []
  const pipeline = topologyPipeline(
    gauge(),
    { group: 'g', inputTopic: 't', stateTopic: 's' },
    {
      decoder: new InputDecoder(undefined),
      writers: { health: asIs, faults: asIs, rejected: asIs } as never,
      log: pino({ enabled: false }),
      observer: {
        stepsOf: () => () => {},
        processed: (_name, _records, { rejected }) => void counted.push(...rejected.map(({ code }) => code)),
      },
    },
  )
  const origin = { source: 't/0', position: 0, receivedMicros: at(60) }
  const values = [encodeMessage(frameSchema, frameAt(0, around(0, 30)), confluentHeader(7)), Buffer.from('garbage')]
  const records = values.map((value) => LogRecord.of(origin, value))
  const processed = await pipeline.open(0, new Map(), { partitionCount: 1 }).process(records, 'again', 2)
  expect(processed).toMatchObject({ outputs: [{ code: 'unknown-schema' }], checkpoint: 'now' })
  expect(counted).toEqual(['unknown-schema'])
})
