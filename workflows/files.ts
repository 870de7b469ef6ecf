import { basename, dirname, resolve, sep } from 'node:path'
import { loadMapping, type OpenedFiles, openFiles } from '../ingest/index.ts'
import type { Progress } from '../schemas/progress.ts'

export interface FileChoices {
  readonly files: readonly string[]
  readonly mapping?: string
}

/** Without their folders, since reports and bundles get shared. */
export function describeFiles(files: readonly string[]): string {
  const names = files.slice(0, 3).map((file) => basename(resolve(file)))
  return names.join(', ') + (files.length > 3 ? ' and others' : '')
}

/** The absolute folders that hold these, each with its last separator. The root gives nothing away. */
export function foldersOf(paths: readonly string[]): string[] {
  return [...new Set(paths.map((path) => dirname(resolve(path))))]
    .filter((folder) => folder !== sep)
    .map((folder) => folder + sep)
}

/** Opens files for as long as `use` runs. */
export async function withFiles<T>(
  { files, mapping }: FileChoices,
  progress: Progress,
  use: (opened: OpenedFiles) => Promise<T>,
): Promise<T> {
  const opened = await openFiles(files, {
    mapping: mapping === undefined ? undefined : await loadMapping(mapping),
    receivedMicros: Date.now() * 1000,
    progress,
  })
  try {
    return await use(opened)
  } finally {
    opened.close()
  }
}
