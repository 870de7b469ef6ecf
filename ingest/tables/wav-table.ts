// A WAV recording as a table: a row for each sample, and a column for each channel.
import { createReadStream } from 'node:fs'
import { type AudioData, decoder } from '@audio/decode-wav'
import { InputError, messageOf } from '../../schemas/errors.ts'
import { FRAME_LIMITS } from '../../schemas/frame.ts'
import { withFile } from '../file-bytes.ts'
import type { Row, Table } from './table.ts'

const CHUNK_BYTES = 1 << 15
/** The decoder keeps all that comes before the first sample. */
const MOST_HEADER_BYTES = 4 << 20
const MOST_RATE_HZ = 500_000
/** A recorder that streams cannot go back to write the length, and leaves this or 0. */
const UNKNOWN_LENGTH = 0xff_ff_ff_ff

/** Integer samples become shares of full scale, from −1 to 1. Floating-point ones stay as they are. */
export async function openWavTable(path: string): Promise<Table> {
  const [first] = await firstOf(blocksOf(path))
  if (!first) throw unreadable(path, 'no samples were found in it')
  const { channelData, sampleRate } = first
  if (sampleRate < 1 || sampleRate > MOST_RATE_HZ) throw unreadable(path, `it states a rate of ${sampleRate} Hz`)
  if (channelData.length > FRAME_LIMITS.channels) throw unreadable(path, `it states ${channelData.length} channels`)
  const doubt = isCutShort(path) ? 'the file is shorter than its header says, and may have been cut.' : undefined
  return {
    path,
    header: channelData.map((_, index) => `channel${index + 1}`),
    positions: 'sample',
    rateHz: sampleRate,
    async *batches(onRead) {
      let position = 0
      let last: Row[] = []
      for await (const { channelData: channels } of blocksOf(path, onRead)) {
        if (last.length > 0) yield last
        last = Array.from(channels[0], (_, at) => ({ cells: channels.map((own) => own[at]), position: ++position }))
      }
      yield last.with(-1, { ...last.at(-1)!, doubt })
    },
  }
}

async function firstOf(blocks: AsyncIterable<AudioData>): Promise<AudioData[]> {
  for await (const block of blocks) return [block]
  return []
}

async function* blocksOf(path: string, onRead?: (bytes: number) => void): AsyncGenerator<AudioData> {
  const wav = decoder()
  let [bytes, hasSamples] = [0, false]
  for await (const chunk of createReadStream(path, { highWaterMark: CHUNK_BYTES }) as AsyncIterable<Buffer>) {
    let block: AudioData
    try {
      block = wav.decode(new Uint8Array(chunk))
    } catch (error) {
      throw unreadable(path, messageOf(error))
    }
    onRead?.((bytes += chunk.length))
    if (block.channelData[0]?.length > 0) {
      hasSamples = true
      yield block
    } else if (!hasSamples && bytes > MOST_HEADER_BYTES) return
  }
}

function isCutShort(path: string): boolean {
  return withFile(path, (file) => {
    const length = file.read(4, 4).readUInt32LE()
    return length !== UNKNOWN_LENGTH && file.size < length + 8
  })
}

function unreadable(path: string, problem: string): InputError {
  const remedy = 'Save it again as plain PCM or floating point, without tags.'
  return new InputError('unreadable-file', `${path} cannot be read as WAV: ${problem}. ${remedy}`)
}
