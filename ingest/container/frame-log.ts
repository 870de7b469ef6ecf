// A container of frames. It is a log, so its order is kept.
import avsc from 'avsc'
import { type AvroJson, toAvsc } from '../../schemas/avro.ts'
import { boundedType } from '../../schemas/bounded-type.ts'
import { codecOf } from '../../schemas/codec.ts'
import { InputError, messageOf } from '../../schemas/errors.ts'
import { FrameReader } from '../../schemas/frame-reader.ts'
import { type Frame, frameSchema } from '../../schemas/frame.ts'
import type { Input } from '../../schemas/input.ts'
import { canonicalFormOf } from '../../schemas/wire.ts'
import { decodeBlock, openContainer } from './blocks.ts'
import { writerTypeOf } from './record-table.ts'

export type FrameLog = (receivedMicros: number, onRead?: (bytes: number) => void) => Generator<Input>

/** One for all files, since each holds a cache of names. */
let sharedReader: FrameReader | undefined

/** Undefined where the container holds other records, which are then a table. */
export function openFrameLog(path: string): FrameLog | undefined {
  const container = openContainer(path)
  const writer = writerTypeOf(container)
  if (writer.name?.split('.').at(-1) !== 'Frame') return undefined
  const reader = (sharedReader ??= new FrameReader())
  const decode =
    canonicalFormOf(container.schema as AvroJson) === canonicalFormOf(toAvsc(frameSchema))
      ? (bytes: Buffer, offset: number) => ({ value: reader.readAt(bytes, offset), offset: reader.position })
      : resolvingDecoder(path, writer, reader)
  return function* (receivedMicros, onRead) {
    for (const block of container.blocks()) {
      for (const record of decodeBlock(block, decode)) {
        const origin = { source: path, position: record.position, receivedMicros }
        yield 'value' in record
          ? { kind: 'frame', frame: record.value, origin }
          : { kind: 'unreadable', code: 'undecodable', reason: record.problem, origin }
      }
      onRead?.(block.endOffset)
    }
  }
}

/** For a writer that added or reordered fields. Its records are written again our way, to meet the same checks. */
function resolvingDecoder(
  path: string,
  writer: avsc.Type,
  reader: FrameReader,
): (bytes: Buffer, offset: number) => { value: Frame; offset: number } {
  try {
    codecOf(frameSchema).type.createResolver(avsc.Type.forSchema(writer.schema()), { ignoreNamespaces: true })
  } catch (error) {
    throw new InputError('incompatible-schema', `${path}: its Frame schema does not fit ours: ${messageOf(error)}.`)
  }
  const ours = boundedType(toAvsc(frameSchema))
  return (bytes, start) => {
    const { value, offset } = writer.decode(bytes, start)
    if (offset < 0) throw new Error('The record is cut short.')
    return { value: reader.read(ours.toBuffer(value)), offset }
  }
}
