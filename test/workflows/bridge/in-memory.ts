import { parseMapping } from '../../../ingest/index.ts'
import { statedHoldRule } from '../../../ingest/framing/held-values.ts'
import { periodMicrosOf } from '../../../ingest/rows/times.ts'
import { LogRecord } from '../../../kafka/log-record.ts'
import type { AvroJson } from '../../../schemas/avro.ts'
import { valueDecoder } from '../../../workflows/bridge/decoder.ts'
import { frameReader } from '../../../workflows/bridge/frame-reader.ts'
import { Joiner } from '../../../workflows/bridge/joiner.ts'
import { RECEIVED_MICROS } from '../../ingest/files.ts'

/** What the bridge makes of these values when they all come at once. `yaml` is a mapping without its version. */
export async function bridged(yaml: string, values: (string | Buffer)[], schema?: AvroJson) {
  const mapping = parseMapping(`version: 1\n${yaml}`, 'mapping.yaml')
  const [read, decode] = [frameReader(mapping), valueDecoder(undefined, schema)]
  const messages = []
  for (const [position, value] of values.entries()) {
    messages.push(await read(LogRecord.of({ source: 't/0', position, receivedMicros: 0 }, Buffer.from(value)), decode))
  }
  const joiner = new Joiner(
    Object.keys(mapping.channels ?? {}),
    statedHoldRule(mapping, periodMicrosOf(mapping.time!)!),
  )
  const { frames, counts, rejections } = joiner.join(messages, [], RECEIVED_MICROS)
  return { frames, counts, rejections: rejections.map(([, rejection]) => rejection) }
}
