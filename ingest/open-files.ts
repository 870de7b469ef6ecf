import { InputError } from '../schemas/errors.ts'
import type { Input } from '../schemas/input.ts'
import type { Label } from '../schemas/label.ts'
import { noProgress, type Progress } from '../schemas/progress.ts'
import { FileReader, type Reader, type ReadSettings } from './file-reader.ts'
import { findFiles } from './find-files.ts'
import { describeHolding, widestRule } from './framing/change-log.ts'
import type { HoldRule } from './framing/held-values.ts'
import { summarizeRejections } from './framing/rejected-rows.ts'
import { MIB } from './limits.ts'
import type { Losses } from './losses.ts'
import { type Mapping, PLAIN_MAPPING } from './mapping/schema.ts'
import { Notes } from './notes.ts'
import { lookalikesIn, PartList, type PartSummary } from './part-list.ts'
import { readTogether } from './read-together.ts'
import { refuseSerialFolders } from './serial-folders.ts'
import { quoted } from './tables/table.ts'
import { batchesOf, type FrameSource, groupByTrain, type TrainGroup } from './train-groups.ts'
import { trainsRecordedWhole } from './whole-recordings.ts'

export interface OpenOptions {
  /** Without one, tables must be plain. */
  readonly mapping?: Mapping
  /** The start of the run. */
  readonly receivedMicros: number
  readonly progress?: Progress
  /** How many bytes of rows are held before they go to a temporary file. */
  readonly memoryBytes?: number
  /** Readers to share the work, with the same result. They must outlast the use of the files. */
  readonly readers?: readonly Reader[]
}

interface Opened {
  readonly parts: readonly PartSummary[]
  /** From the mapping. */
  readonly labels: readonly Label[]
  /** What was assumed or passed over. Show them. */
  readonly notes: readonly string[]
  readonly losses: Losses
  /** Set where any part is a log of changes. It suits all of those. */
  readonly holdRule: HoldRule | undefined
  /** Frees the temporary file. */
  close(): void
}

export interface OpenedFiles extends Opened {
  /** Unusable rows first, then frames in time order. Each iteration starts afresh and gives the same. */
  readonly batches: AsyncIterable<Input[]>
}

export interface GroupedFiles extends Opened {
  /** A few whole trains each, for `batchesOf`. */
  readonly groups: readonly TrainGroup[]
}

/** Reads every file once, so that a mistake in any of them shows before the first frame is used. */
export async function openFiles(paths: readonly string[], options: OpenOptions): Promise<OpenedFiles> {
  const { fleet, ...opened } = await open(paths, options, 'together')
  let isOpen = true
  const start = (): AsyncGenerator<Input[]> => {
    if (isOpen) return batchesOf(fleet)
    throw new Error('The files have been closed.')
  }
  const close = (): void => {
    isOpen = false
    opened.close()
  }
  return { ...opened, batches: { [Symbol.asyncIterator]: start }, close }
}

/** The same inputs as `openFiles` gives, a few whole trains at a time. */
export async function openGroups(paths: readonly string[], options: OpenOptions): Promise<GroupedFiles> {
  const { fleet, ...opened } = await open(paths, options, 'apart')
  return { ...opened, groups: groupByTrain(fleet, opened.parts) }
}

async function open(
  paths: readonly string[],
  options: OpenOptions,
  trains: ReadSettings['trains'],
): Promise<Opened & { readonly fleet: TrainGroup }> {
  const { mapping = PLAIN_MAPPING, receivedMicros, progress = noProgress, memoryBytes = 32 * MIB } = options
  const settings = { mapping, receivedMicros, memoryBytes, trains }
  const notes = new Notes()
  const files = findFiles(paths, mapping, notes.add)
  using untilOpened = new DisposableStack()
  const own = untilOpened.use(new FileReader())
  const readers = options.readers?.length ? options.readers : [own]
  // If one of several readers fails, a single reader starts again. A table may not be divisible where it was cut, and
  // the mistake that is reported must be the first in the files.
  const contents = await readTogether(files, readers, settings, progress).catch((error: unknown) => {
    if (readers.length === 1) throw error
    return readTogether(files, [own], settings, progress)
  })
  const { tableParts, plans, rejections } = contents

  const place = paths.join(', ')
  const list = new PartList(receivedMicros)
  for (const text of contents.notes) notes.add(text)
  for (const part of contents.logParts) list.addSummary(part, place)
  const logs = Map.groupBy(contents.logPieces, ({ path, train }) => JSON.stringify([path, train]))
  const sources = Array.from(logs.values(), (each): FrameSource => ({ kind: 'log', pieces: each }))
  const { byPart: rejectedRows, losses } = summarizeRejections(tableParts, plans, rejections)
  for (const [index, plan] of plans.entries()) {
    list.addPlan(tableParts[index], plan, place)
    sources.push({ kind: 'table', stored: tableParts[index], plan, rejectedRows: rejectedRows[index] })
    if (plan.unfitted !== undefined)
      notes.add(`"${plan.unfitted}" is empty throughout for some part, and is taken as not fitted there.`)
  }
  const holdRule = widestRule(plans.flatMap((plan) => plan.holdRule ?? []))
  if (holdRule && !mapping.onChange) notes.add(describeHolding(holdRule))
  if (sources.length + rejections.length === 0) throw new InputError('no-usable-rows', `There is no data in ${place}.`)

  const parts = list.summaries()
  refuseSerialFolders(files, parts, mapping)
  const recordedWhole = trainsRecordedWhole(parts)
  noteSurprises(parts, recordedWhole, notes)
  const names = new Set(parts.map(({ train }) => train))
  const resources = untilOpened.move()
  return {
    parts,
    labels: plans.flatMap(({ labels }) => labels),
    notes: notes.list(),
    losses,
    holdRule,
    fleet: { trains: names, sources, rejections, recordedWhole, receivedMicros, memoryBytes },
    close: () => resources.dispose(),
  }
}

function noteSurprises(parts: readonly PartSummary[], recordedWhole: ReadonlySet<string>, notes: Notes): void {
  const [first, second] = lookalikesIn(parts) ?? []
  if (second) notes.add(`${quoted(first)} and ${quoted(second)} differ only in case or spacing, and are kept apart.`)
  const repeatedRows = parts.reduce((sum, part) => sum + part.repeatedRows, 0)
  if (repeatedRows > 0) notes.add(`Rows that repeat another exactly, and count once: ${repeatedRows}.`)
  const [train] = recordedWhole
  if (train === undefined) return
  notes.add(
    `Each part of ${quoted(train)} has one long frame. Such a frame goes on as two, so that siblings are found.`,
  )
}
