// Training and evaluation, on the simulator or on a user's labelled files.
import { basename, resolve } from 'node:path'
import { loadMapping, type OpenedFiles, openFiles, readLabels } from '../ingest/index.ts'
import { InputError } from '../schemas/errors.ts'
import type { Progress } from '../schemas/progress.ts'
import type { Job } from '../lab/workbench.ts'

export interface FileChoices {
  readonly files: readonly string[]
  readonly mapping?: string
}

/** Without their folders, since reports and bundles get shared. */
export function describeFiles(files: readonly string[]): string {
  const names = files.slice(0, 3).map((file) => basename(resolve(file)))
  return names.join(', ') + (files.length > 3 ? ' and others' : '')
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

export interface JobChoices extends FileChoices, Omit<Job, 'recordings'> {
  readonly labels?: string
}

/** Runs `work` with the user's recordings, or with none where no files were given. */
export async function withJob<T>(choices: JobChoices, work: (job: Job) => Promise<T>): Promise<T> {
  const { files, seed, effort, baselineMicros, progress } = choices
  const job = { seed, effort, baselineMicros, progress }
  if (files.length === 0) {
    if (choices.labels === undefined && choices.mapping === undefined) return work(job)
    throw new InputError('no-files', '--labels and --mapping describe files. Name the files too.')
  }
  return withFiles(choices, progress, async (opened) => {
    const labels = choices.labels === undefined ? opened.labels : await readLabels(choices.labels)
    if (labels.length === 0) {
      const remedy = 'Give --labels, or a mapping with labels. To learn without any, use commission.'
      throw new InputError('no-labels', `The files have no labels. ${remedy}`)
    }
    const description = `${opened.parts.length} parts from ${describeFiles(files)}`
    return work({ ...job, recordings: { read: () => opened.batches, labels, description } })
  })
}
