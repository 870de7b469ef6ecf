import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { onTestFinished } from 'vitest'
import { draftMapping, openFiles, parseMapping } from '../../ingest/index.ts'
import type { Frame } from '../../schemas/frame.ts'
import type { Input } from '../../schemas/input.ts'

export const START_MICROS = Date.UTC(2026, 2, 1, 8) * 1000
export const RECEIVED_MICROS = Date.UTC(2027, 0) * 1000
export const fixture = (name: string) => join(import.meta.dirname, '../fixtures/ingest', name)

/** A temporary folder with these files in it. */
export function folderOf(files: Record<string, string | Uint8Array> = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'ingest-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true })
    writeFileSync(join(folder, name), content)
  }
  return folder
}

export const fileOf = (content: string | Uint8Array, name = 'a.csv') => join(folderOf({ [name]: content }), name)

/** `mapping` is YAML without its version. */
export async function open(path: string, mapping?: string, memoryBytes?: number) {
  const parsed = mapping === undefined ? undefined : parseMapping(`version: 1\n${mapping}`, 'mapping.yaml')
  const files = await openFiles([path], { mapping: parsed, receivedMicros: RECEIVED_MICROS, memoryBytes })
  onTestFinished(() => files.close())
  return files
}

export async function readPath(path: string, mapping?: string, memoryBytes?: number) {
  const files = await open(path, mapping, memoryBytes)
  const inputs: Input[] = (await Array.fromAsync(files.batches)).flat()
  const frames = inputs.flatMap((input) => (input.kind === 'frame' ? input.frame : []))
  const rejected = inputs.flatMap((input) => (input.kind === 'unreadable' ? { ...input, ...input.origin } : []))
  return { ...files, frames, rejected }
}

export const read = (content: string | Uint8Array, mapping?: string) => readPath(fileOf(content), mapping)

export const valuesOf = (frames: Frame[], name: string) =>
  frames.flatMap((frame) => [...frame.channels.find((channel) => channel.name === name)!.samples])

/** A plain table with one channel, whose value is the number of the row. */
export const tableAt = (offsetsMicros: number[]) =>
  `time,x [1]\n${offsetsMicros.map((offset, row) => `${START_MICROS + offset},${row}`).join('\n')}`

export const at = (second: number) => new Date(START_MICROS / 1000 + 1000 * second).toISOString()
export const tableOf = (header: string, count: number, line: (row: number) => string) =>
  [header, ...Array.from({ length: count }, (_, row) => line(row)), ''].join('\n')
export const noisy = (row: number) => (40 + 7 * Math.sin(row * row)).toFixed(1)

/** Reads a table by its unedited draft. */
export async function drafted(content: string, path = fileOf(content)) {
  const text = await draftMapping(path)
  const result = await readPath(path, text.replace('version: 1', ''))
  const sensors = result.parts.map(
    ({ train, part, channels }) => `${train} ${part}: ${channels.map(({ name }) => name).join(' ')}`,
  )
  return { ...result, text, sensors, mapping: parseMapping(text, 'draft') }
}
