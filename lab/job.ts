// Sets up training or evaluation, on the simulator or on a user's labelled files.
import { readLabels } from '../ingest/index.ts'
import { InputError } from '../schemas/errors.ts'
import { describeFiles, type FileChoices, withFiles } from '../workflows/files.ts'
import type { Job } from './workbench.ts'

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
