// Decompression under a limit. The broker limits only a batch's compressed size, and 1 MB of zstd can hold 30 GB.
import { gunzipSync, zstdDecompressSync } from 'node:zlib'
import { compressionsAlgorithms as codecs } from '@platformatic/kafka'

const XERIAL_MAGIC = Buffer.from('\x82SNAPPY\0', 'latin1')
const XERIAL_HEADER_BYTES = 16
const LZ4_FLAGS = { dictionary: 1, contentChecksum: 4, contentSize: 8, blockChecksum: 16 }
const LZ4_STORED_BLOCK = 2 ** 31
const LZ4_BEST_RATIO = 255

/** Undefined if the result would be over `limitBytes`. Throws if the data is damaged. `codec` is Kafka's number. */
export function decompress(codec: number, data: Buffer, limitBytes: number): Buffer | undefined {
  switch (codec) {
    case codecs.gzip.bitmask:
    case codecs.zstd.bitmask:
      try {
        return (codec === codecs.gzip.bitmask ? gunzipSync : zstdDecompressSync)(data, { maxOutputLength: limitBytes })
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE') return undefined
        throw error
      }
    // These two decoders take no limit, so the size is worked out first.
    case codecs.snappy.bitmask:
      return snappyBytes(data) > limitBytes ? undefined : codecs.snappy.decompressSync(data)
    case codecs.lz4.bitmask: {
      const { frame, mostBytes } = firstLz4Frame(data)
      return mostBytes > limitBytes ? undefined : codecs.lz4.decompressSync(frame)
    }
    default:
      throw new Error(`the codec ${codec} is unknown`)
  }
}

/** Each block starts with its expanded size. Java's producer sends a series of them, and librdkafka one. */
function snappyBytes(data: Buffer): number {
  const declaredAt = (start: number): number => {
    let size = 0
    for (let index = 0; index < 5; index++) {
      const byte = data.readUInt8(start + index)
      size += (byte & 0x7f) * 128 ** index
      if (byte < 0x80) break
    }
    return size
  }
  if (!data.subarray(0, XERIAL_MAGIC.length).equals(XERIAL_MAGIC)) return declaredAt(0)
  let total = 0
  for (let at = XERIAL_HEADER_BYTES; at < data.length; at += 4 + data.readUInt32BE(at)) total += declaredAt(at + 4)
  return total
}

/** Kafka reads no further than the first frame. Producers fill all blocks but the last, so the bound is close. */
function firstLz4Frame(data: Buffer): { frame: Buffer; mostBytes: number } {
  const flags = data.readUInt8(4)
  const bytesIf = (flag: number, bytes: number): number => (flags & flag ? bytes : 0)
  const fullBlockBytes = 256 * 4 ** ((data.readUInt8(5) >> 4) & 7)
  let at = 7 + bytesIf(LZ4_FLAGS.contentSize, 8) + bytesIf(LZ4_FLAGS.dictionary, 4)
  let mostBytes = 0
  for (let header = data.readUInt32LE(at); header !== 0; header = data.readUInt32LE(at)) {
    const size = header % LZ4_STORED_BLOCK
    mostBytes += header >= LZ4_STORED_BLOCK ? size : Math.min(fullBlockBytes, LZ4_BEST_RATIO * size)
    at += 4 + size + bytesIf(LZ4_FLAGS.blockChecksum, 4)
  }
  return { frame: data.subarray(0, at + 4 + bytesIf(LZ4_FLAGS.contentChecksum, 4)), mostBytes }
}
