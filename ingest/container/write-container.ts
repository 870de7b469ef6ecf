import { createHash } from 'node:crypto'
import { writeFile } from 'node:fs/promises'
import { toAvsc } from '../../schemas/avro.ts'
import { codecOf } from '../../schemas/codec.ts'
import { type Frame, frameSchema } from '../../schemas/frame.ts'
import { blockStartType, headerType, SYNC_BYTES } from './blocks.ts'

const BLOCK_BYTES = 256 * 1024

/** Uncompressed, since noisy floats barely shrink. The same frames give the same bytes. */
export async function writeContainer(path: string, frames: Iterable<Frame>): Promise<void> {
  await writeFile(path, containerBytes(frames))
}

function* containerBytes(frames: Iterable<Frame>): Generator<Buffer> {
  const schema = Buffer.from(JSON.stringify(toAvsc(frameSchema)))
  const sync = createHash('sha256').update(schema).digest().subarray(0, SYNC_BYTES)
  const meta = { 'avro.schema': schema, 'avro.codec': Buffer.from('null') }
  yield headerType.toBuffer({ magic: Buffer.from('Obj\x01'), meta, sync })

  const codec = codecOf(frameSchema)
  let records: Buffer[] = []
  let size = 0
  const block = (): Buffer =>
    Buffer.concat([blockStartType.toBuffer({ count: records.length, size }), ...records, sync])
  for (const frame of frames) {
    const record = codec.encode(frame)
    records.push(record)
    size += record.length
    if (size < BLOCK_BYTES) continue
    yield block()
    records = []
    size = 0
  }
  if (records.length > 0) yield block()
}
