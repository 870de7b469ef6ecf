// Has several readers share both passes over the files, with the result of one.
import { InputError } from '../schemas/errors.ts'
import type { Progress } from '../schemas/progress.ts'
import type { Contents, Plans, Reader, ReadSettings } from './file-reader.ts'
import type { FoundFile } from './find-files.ts'
import type { PartPlan } from './framing/part-plan.ts'
import type { StoredPart } from './framing/part-rows.ts'
import { listSharer } from './framing/shared-lists.ts'
import type { ChannelName } from './rows/channels.ts'
import { EVERY_PART } from './rows/reading.ts'
import { shareFiles } from './shares.ts'

export interface JointContents extends Omit<Contents, 'tableRows'> {
  /** One for each of the tables' parts. */
  readonly plans: readonly PartPlan[]
}

/** Several readers may fail where one would not, or with another of the files' mistakes than the first. */
export async function readTogether(
  files: readonly FoundFile[],
  readers: readonly Reader[],
  settings: ReadSettings,
  progress: Progress,
): Promise<JointContents> {
  const shares = await readShares(files, readers, settings, progress)
  const tableParts = withSharedSignals(joinParts(shares))
  const planned = await planShares(tableParts, readers, settings, progress)
  const flagged = shares.flatMap(({ tableRows }) => tableRows).reduce((sum, each) => sum + each.flagged, 0)
  return {
    tableParts,
    plans: planned.flatMap(({ plans }) => plans),
    logParts: shares.flatMap(({ logParts }) => logParts),
    logPieces: shares.flatMap(({ logPieces }) => logPieces),
    rejections: [...shares, ...planned].flatMap(({ rejections }) => rejections),
    notes: [
      ...shares.flatMap(({ notes }) => notes),
      ...emptyTables(shares).map((path) => `${path} has no rows to read.`),
      ...(flagged > 0 ? [`Readings that a quality flag marks as bad, and that count as missing: ${flagged}.`] : []),
    ],
  }
}

function emptyTables(shares: readonly Contents[]): string[] {
  const counts = shares.flatMap(({ tableRows }) => tableRows)
  const byPath = Map.groupBy(counts, ({ path }) => path)
  return [...byPath].flatMap(([path, own]) => (own.every(({ taken }) => taken === 0) ? path : []))
}

/** Gives each reader a way to say how much of its share is done. It reports nothing once the work has ended or failed. */
async function together<T>(
  readers: readonly Reader[],
  onDone: (total: number) => void,
  work: (reader: Reader, index: number, onDone: (own: number) => void) => Promise<T>,
): Promise<T[]> {
  const done = readers.map(() => 0)
  let report: typeof onDone | undefined = onDone
  const start = (reader: Reader, index: number): Promise<T> =>
    work(reader, index, (own) => {
      done[index] = own
      report?.(done.reduce((sum, each) => sum + each))
    })
  return Promise.all(readers.map(start)).finally(() => (report = undefined))
}

function readShares(
  files: readonly FoundFile[],
  readers: readonly Reader[],
  settings: ReadSettings,
  progress: Progress,
): Promise<Contents[]> {
  const totalBytes = files.reduce((sum, file) => sum + file.size, 0)
  const shares = shareFiles(files, readers.length)
  return together(
    readers,
    (bytes) => progress('Reading files', bytes, totalBytes),
    (reader, index, onDone) => reader.read({ ...settings, share: shares[index] }, onDone),
  )
}

function planShares(
  parts: readonly StoredPart[],
  readers: readonly Reader[],
  settings: ReadSettings,
  progress: Progress,
): Promise<Plans[]> {
  const size = Math.ceil(parts.length / readers.length)
  return together(
    readers,
    (count) => progress('Ordering rows', count, parts.length),
    (reader, index, onDone) =>
      reader.plan({ ...settings, parts: parts.slice(index * size, (index + 1) * size) }, onDone),
  )
}

/** Sorted by name, so that the order of rows in the files does not matter. */
function joinParts(shares: readonly Contents[]): StoredPart[] {
  const share = listSharer<ChannelName>()
  const pieces = shares.flatMap(({ tableParts }) => tableParts)
  for (const { runs } of pieces) for (const layout of runs[0].tag.layouts) layout.channels = share(layout.channels)
  return [...Map.groupBy(pieces, ({ train, part }) => `${train}\n${part}\n${train.length}`)]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, own]) => ({ train: own[0].train, part: own[0].part, runs: own.flatMap(({ runs }) => runs) }))
}

/** Gives each part the signals of its train that name no part, such as its speed. */
function withSharedSignals(all: readonly StoredPart[]): StoredPart[] {
  const shared = new Map(all.filter(({ part }) => part === EVERY_PART).map(({ train, runs }) => [train, runs]))
  const parts = all.filter(({ part }) => part !== EVERY_PART)
  const named = new Set(parts.map(({ train }) => train))
  const lone = shared.keys().find((train) => !named.has(train))
  if (lone !== undefined) {
    throw new InputError(
      'bad-mapping',
      `No mapped signal of ${JSON.stringify(lone)} matches "part.header" in the mapping.`,
    )
  }
  return parts.map((part) => ({ ...part, runs: [...(shared.get(part.train) ?? []), ...part.runs] }))
}
