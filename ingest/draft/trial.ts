// Reads the files by a draft, to say what it would do with them.
import { InputError } from '../../schemas/errors.ts'
import type { HoldRule } from '../framing/held-values.ts'
import { lostShareOf } from '../losses.ts'
import { parseMapping } from '../mapping/load.ts'
import { openFiles } from '../open-files.ts'
import type { PartSummary } from '../part-list.ts'
import { SerialFoldersError } from '../serial-folders.ts'

export interface Trial {
  /** Sentences for the user. */
  readonly findings: readonly string[]
  readonly parts: readonly PartSummary[]
  readonly holdRule: HoldRule | undefined
  /** Of folders that stopped the reading because they follow each other in time. */
  readonly serialKey?: string
}

export async function tryDraft(draft: string, paths: readonly string[]): Promise<Trial> {
  const untried = (finding: string): Trial => ({ findings: [finding], parts: [], holdRule: undefined })
  if (/^ [^#\n]*: (?:#| \})/m.test(draft)) return untried('The draft has empty values, so it was not tried.')
  try {
    return await read(draft, paths)
  } catch (error) {
    if (!(error instanceof InputError)) throw error
    const serialKey = error instanceof SerialFoldersError ? error.key : undefined
    return { ...untried(`Reading by this draft stops. ${error.message}`), serialKey }
  }
}

async function read(draft: string, paths: readonly string[]): Promise<Trial> {
  const files = await openFiles(paths, { mapping: parseMapping(draft, 'the draft'), receivedMicros: Date.now() * 1000 })
  try {
    const { parts, losses, holdRule, notes } = files
    const byCode = new Map<string, { count: number; first: string }>()
    // Rejections come before the frames, which need not be made.
    for await (const batch of files.batches) {
      for (const input of batch) {
        if (input.kind !== 'unreadable') continue
        const { count = 0, first = `${input.origin.source}:${input.origin.position}: ${input.reason}` } =
          byCode.get(input.code) ?? {}
        byCode.set(input.code, { count: count + 1, first })
      }
      if (batch.at(-1)?.kind === 'frame') break
    }
    const percent = 100 * lostShareOf(losses, { used: 1, rejected: 0 })
    const trains = new Set(parts.map(({ train }) => train))
    const sensors = parts.reduce((sum, { channels }) => sum + channels.length, 0)
    const findings = [
      `Tried on ${paths.length === 1 ? paths[0] : `${paths.length} files`}. Trains: ${trains.size}. Parts: ${parts.length}. Sensors: ${sensors}. ` +
        `Rejected: ${byCode.size === 0 ? 'nothing' : `${Number(percent.toPrecision(2))}% of the readings`}.`,
      ...Array.from(byCode, ([code, { count, first }]) => `It would reject ${count} as ${code}, first at ${first}`),
      ...notes.filter((text) => !text.includes('not in the mapping')),
    ]
    return { findings, parts, holdRule }
  } finally {
    files.close()
  }
}
