import { appendFile, writeFile } from 'node:fs/promises'
import { type Frame, sampleCountOf } from '../schemas/frame.ts'
import { csvCells, exactInstant } from './tables/csv-text.ts'

const FLUSH_CHARACTERS = 256 * 1024

/**
 * Writes frames as a plain table that reads back as the same samples, and returns the paths written. Frames with
 * other channels than the first go to `name-2.csv` and so on. A slower channel's cell is empty between its samples.
 */
export async function writeTable(path: string, frames: Iterable<Frame>): Promise<string[]> {
  const tables = new Map<string, { path: string; text: string }>()
  for (const frame of frames) {
    const columns = frame.channels.map(({ name, unit }) => `${name} [${unit}]`)
    const key = columns.join('\n')
    let table = tables.get(key)
    if (!table) {
      table = { path: tables.size === 0 ? path : path.replace(/(?:\.csv)?$/, `-${tables.size + 1}$&`), text: '' }
      tables.set(key, table)
      await writeFile(table.path, `${csvCells(['time', 'train', 'part', ...columns])}\n`)
    }
    table.text += linesOf(frame)
    if (table.text.length < FLUSH_CHARACTERS) continue
    await appendFile(table.path, table.text)
    table.text = ''
  }
  for (const table of tables.values()) await appendFile(table.path, table.text)
  return [...tables.values()].map((table) => table.path)
}

function linesOf(frame: Frame): string {
  const rows = sampleCountOf(frame)
  const names = csvCells([frame.train, frame.part])
  let text = ''
  for (let row = 0; row < rows; row++) {
    text += `${exactInstant(frame.start + Math.round((row * frame.durationMicros) / rows))},${names}`
    for (const { samples } of frame.channels) {
      const index = Math.floor((row * samples.length) / rows)
      const isDue = samples.length > 0 && Math.ceil((index * rows) / samples.length) === row
      text += isDue ? `,${shortestText(samples[index])}` : ','
    }
    text += '\n'
  }
  return text
}

/** Seven digits name most 32-bit floats, and nine name all. */
function shortestText(sample: number): string {
  const short = Number(sample.toPrecision(7))
  return Math.fround(short) === sample ? String(short) : sample.toPrecision(9)
}
