import { createReadStream } from 'node:fs'
import { pipeline, type Readable } from 'node:stream'
import { createGunzip } from 'node:zlib'
import { InputError } from '../../schemas/errors.ts'
import { cannotRead, formatOf, type Range } from '../file-bytes.ts'
import { FILE_LIMITS, MIB, overLimit } from '../limits.ts'

const CHUNK_BYTES = 64 * 1024
const BYTE_ORDER_MARKS: Record<string, string> = { fffe: 'utf-16le', feff: 'utf-16be', efbb: 'utf-8' }

export interface Lines {
  /** Whole lines, joined by \n, with none at the end. */
  readonly text: string
  readonly firstLine: number
  readonly count: number
  /** Set on a file's last line, if no line break follows it. */
  readonly ending?: 'none'
}

/** Reads from the start each time. `onRead` is told how many bytes of the file have been read. */
export type LineSource = (onRead?: (bytes: number) => void) => AsyncIterable<Lines>

export async function readHead(source: LineSource, count: number): Promise<Lines> {
  let lines: string[] = []
  let characters = 0
  for await (const { text } of source()) {
    lines = lines.concat(text.split('\n', count - lines.length))
    characters += text.length
    if (lines.length >= count || characters > FILE_LIMITS.lineCharacters) break
  }
  return { text: lines.join('\n'), firstLine: 1, count: lines.length }
}

/** A text file, gzipped or not, in pieces of bounded size. */
export async function* readLines(
  path: string,
  encoding = 'utf-8',
  onRead?: (bytes: number) => void,
): AsyncGenerator<Lines> {
  let decoder: InstanceType<typeof TextDecoder> | undefined
  let rest = ''
  let firstLine = 1
  const take = (raw: string): Lines => {
    const text = raw.includes('\r') ? raw.replaceAll(/\r+\n|\r+$|\r/g, '\n').slice(0, -1) : raw.slice(0, -1)
    const count = countLines(text)
    firstLine += count
    return { text, firstLine: firstLine - count, count }
  }
  for await (const chunk of readChunks(path, onRead)) {
    decoder ??= new TextDecoder(BYTE_ORDER_MARKS[chunk.toString('hex', 0, 2)] ?? encoding)
    const text = decoder.decode(chunk, { stream: true })
    if (rest.length + Math.max(0, text.search(/[\r\n]|$/)) > FILE_LIMITS.lineCharacters) {
      const problem = `a line is over the limit of ${FILE_LIMITS.lineCharacters} characters`
      throw overLimit(
        `${path} line ${firstLine}`,
        problem,
        'Check that this is a table, or JSON Lines, with one row on each line',
      )
    }
    // A final \r waits, because its \n may be in the next chunk.
    const end = text.lastIndexOf('\n') + 1 || text.slice(0, -1).lastIndexOf('\r') + 1
    if (end > 0) yield take(rest + text.slice(0, end))
    rest = end > 0 ? text.slice(end) : rest + text
  }
  rest += decoder?.decode() ?? ''
  if (rest !== '') yield { ...take(`${rest}\n`), ending: rest.endsWith('\r') ? undefined : 'none' }
}

function countLines(text: string): number {
  let count = 1
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) count++
  return count
}

/** The lines that begin in a range of characters. */
export async function* linesWithin(pieces: AsyncIterable<Lines>, { from, to }: Range): AsyncGenerator<Lines> {
  let passed = 0
  for await (const lines of pieces) {
    const { text } = lines
    const lineStartFrom = (at: number): number =>
      at <= passed ? 0 : text.indexOf('\n', at - passed - 1) + 1 || text.length + 1
    const [start, end] = [lineStartFrom(from), lineStartFrom(to)]
    if (start === 0 && end > text.length) yield lines
    else if (start < end) {
      const own = text.slice(start, end - 1)
      yield { text: own, firstLine: lines.firstLine + countLines(text.slice(0, start)) - 1, count: countLines(own) }
    }
    passed += text.length + 1
    if (passed >= to) return
  }
}

async function* readChunks(path: string, onRead?: (bytes: number) => void): AsyncGenerator<Buffer> {
  const format = formatOf(path)
  const file = createReadStream(path, { highWaterMark: CHUNK_BYTES })
  const stream: Readable = format === 'gzip' ? pipeline(file, createGunzip({ chunkSize: CHUNK_BYTES }), () => {}) : file
  let bytes = 0
  try {
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      bytes += chunk.length
      if (bytes > Math.max(8 * MIB, FILE_LIMITS.gzipRatio * file.bytesRead)) {
        const problem = `it unpacks to over ${FILE_LIMITS.gzipRatio} times its size, which is the limit`
        throw overLimit(path, problem, 'If it is real data, unpack it first')
      }
      onRead?.(file.bytesRead)
      yield chunk
    }
  } catch (error) {
    throw error instanceof InputError ? error : cannotRead(path, error)
  }
}
