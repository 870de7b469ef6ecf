// A WAV recording as a table: a row for each sample, and a column for each channel.
import { createReadStream } from 'node:fs'
import { type AudioData, decoder } from '@audio/decode-wav'
import { InputError, messageOf } from '../../schemas/errors.ts'
import { FRAME_LIMITS } from '../../schemas/frame.ts'
import { withFile } from '../file-bytes.ts'
import type { Row, Table } from './table.ts'

const CHUNK_BYTES = 1 << 15
const MOST_CHUNKS = 1000
const MOST_FORMAT_BYTES = 1024
const MOST_RATE_HZ = 500_000
/** A recorder that streams cannot go back to write the length, and leaves this or 0. */
const UNKNOWN_LENGTH = 0xff_ff_ff_ff

/** Integer samples become shares of full scale, from −1 to 1. Floating-point ones stay as they are. */
export async function openWavTable(path: string): Promise<Table> {
  const layout = layoutOf(path)
  const [first] = await firstOf(blocksOf(path, layout))
  if (!first) throw unreadable(path, 'no samples were found in it')
  const { channelData, sampleRate } = first
  if (sampleRate < 1 || sampleRate > MOST_RATE_HZ) throw unreadable(path, `it states a rate of ${sampleRate} Hz`)
  if (channelData.length > FRAME_LIMITS.channels) throw unreadable(path, `it states ${channelData.length} channels`)
  return {
    path,
    header: channelData.map((_, index) => `channel${index + 1}`),
    positions: 'sample',
    rateHz: sampleRate,
    async *batches(onRead) {
      let position = 0
      let last: Row[] = []
      for await (const { channelData: channels } of blocksOf(path, layout, onRead)) {
        if (last.length > 0) yield last
        last = Array.from(channels[0], (_, at) => ({ cells: channels.map((own) => own[at]), position: ++position }))
      }
      yield last.with(-1, { ...last.at(-1)!, doubt: layout.doubt })
    },
  }
}

async function firstOf(blocks: AsyncIterable<AudioData>): Promise<AudioData[]> {
  for await (const block of blocks) return [block]
  return []
}

interface Layout {
  /** The file's first bytes and its format chunk. */
  readonly head: Buffer
  /** Where the chunk of samples starts. */
  readonly dataAt: number
  readonly doubt: string | undefined
}

/** The decoder overlooks the pad byte after a chunk of odd length, which tags often have. So it is given no tags. */
function layoutOf(path: string): Layout {
  return withFile(path, (file) => {
    const riff = file.read(0, 12)
    let format: Buffer | undefined
    for (let at = riff.length, count = 0; at + 8 <= file.size && count < MOST_CHUNKS; count++) {
      const header = file.read(at, 8)
      const [name, length] = [header.toString('latin1', 0, 4), header.readUInt32LE(4)]
      if (name === 'fmt ' && length <= MOST_FORMAT_BYTES) format = file.read(at, 8 + length)
      if (name === 'data' && format) {
        const isStreamed = length === 0 || length === UNKNOWN_LENGTH
        const doubt = isStreamed ? undefined : doubtOf(file.size, at + 8 + length, riff.readUInt32LE(4) + 8)
        return { head: Buffer.concat([riff, format]), dataAt: at, doubt }
      }
      at += 8 + length + (length % 2)
    }
    throw unreadable(path, 'no samples were found in it')
  })
}

function doubtOf(fileBytes: number, samplesEnd: number, statedBytes: number): string | undefined {
  if (fileBytes < samplesEnd) return 'the file is shorter than its header says, and may have been cut.'
  // A recorder that loses power leaves the length that it last wrote. One byte more is padding.
  const unreadBytes = fileBytes - Math.max(samplesEnd, statedBytes)
  return unreadBytes > 1 ? `${unreadBytes} bytes follow the end that its header gives, and were not read.` : undefined
}

async function* blocksOf(
  path: string,
  { head, dataAt }: Layout,
  onRead?: (bytes: number) => void,
): AsyncGenerator<AudioData> {
  const wav = decoder()
  const decode = (bytes: Buffer): AudioData => {
    try {
      return wav.decode(new Uint8Array(bytes))
    } catch (error) {
      throw unreadable(path, messageOf(error))
    }
  }
  decode(head)
  let bytes = dataAt
  const chunks: AsyncIterable<Buffer> = createReadStream(path, { start: dataAt, highWaterMark: CHUNK_BYTES })
  for await (const chunk of chunks) {
    const block = decode(chunk)
    onRead?.((bytes += chunk.length))
    if (block.channelData[0]?.length > 0) yield block
  }
}

function unreadable(path: string, problem: string): InputError {
  const remedy = 'Save it again as plain PCM or floating point.'
  return new InputError('unreadable-file', `${path} cannot be read as WAV: ${problem}. ${remedy}`)
}
