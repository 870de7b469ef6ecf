import { setImmediate } from 'node:timers/promises'
import { InputError } from '../schemas/errors.ts'
import type { Input } from '../schemas/input.ts'
import type { Label } from '../schemas/label.ts'
import { noProgress, type Progress } from '../schemas/progress.ts'
import { type FrameLog, openFrameLog } from './container/frame-log.ts'
import { formatOf } from './file-bytes.ts'
import { findFiles, type FoundFile } from './find-files.ts'
import { mergeByTime } from './framing/merge.ts'
import { framesOf, type Upcoming } from './framing/part-frames.ts'
import type { Rejections } from './framing/rejections.ts'
import { TableStore } from './framing/table-store.ts'
import { isLabelsTable } from './labels.ts'
import { MIB } from './limits.ts'
import { type Mapping, PLAIN_MAPPING } from './mapping/schema.ts'
import { lookalikesIn, PartList, type PartSummary } from './part-list.ts'
import { expectedColumns, openRowReader } from './rows/row-reader.ts'
import { openTable } from './tables/open-table.ts'
import { quoted } from './tables/table.ts'
import { type FrameSource, groupByTrain } from './train-groups.ts'

/** Small enough that a batch, and what a topology makes of it, dies young. */
const BATCH = { inputs: 512, channels: 2048, samples: 1 << 19 }
const MAX_NOTES = 20

export interface OpenOptions {
  /** Without one, tables must be plain. */
  readonly mapping?: Mapping
  /** The start of the run. */
  readonly receivedMicros: number
  readonly progress?: Progress
  /** How many bytes of rows are held before they go to a temporary file. */
  readonly memoryBytes?: number
}

export interface TrainGroup {
  readonly trains: ReadonlySet<string>
  readonly batches: AsyncIterable<Input[]>
}

export interface OpenedFiles {
  readonly parts: readonly PartSummary[]
  /** From the mapping. */
  readonly labels: readonly Label[]
  /** What was assumed or passed over. Show them. */
  readonly notes: readonly string[]
  /** Unusable rows first, then frames in time order. Each iteration starts afresh and gives the same. */
  readonly batches: AsyncIterable<Input[]>
  /** The same inputs, a few whole trains at a time. The first group also has the unusable rows. */
  readonly groups: readonly TrainGroup[]
  /** Frees the temporary file. */
  close(): void
}

/** Reads every file once, so that a mistake in any of them shows before the first frame is used. */
export async function openFiles(paths: readonly string[], options: OpenOptions): Promise<OpenedFiles> {
  const { mapping = PLAIN_MAPPING, receivedMicros, progress = noProgress, memoryBytes = 32 * MIB } = options
  const notes = new Set<string>()
  const note = (text: string): void => void notes.add(notes.size < MAX_NOTES || notes.has(text) ? text : 'And more.')
  const files = findFiles(paths, mapping.files, note)
  const totalBytes = files.reduce((sum, file) => sum + file.size, 0)
  const store = new TableStore(memoryBytes)
  const parts = new PartList(receivedMicros)
  const sources: FrameSource[] = []
  const labels: Label[] = []
  try {
    let doneBytes = 0
    for (const file of files) {
      const onRead = (bytes: number): void => progress('Reading files', doneBytes + bytes, totalBytes)
      const log = formatOf(file.path) === 'avro' ? openFrameLog(file.path) : undefined
      if (log) sources.push(...scanLog(log, parts, receivedMicros, onRead))
      else await addTable(store, file, mapping, note, onRead)
      doneBytes += file.size
    }
    let planned = 0
    for (const plan of store.plans(receivedMicros)) {
      progress('Ordering rows', ++planned, store.partCount)
      parts.addPlan(plan)
      for (const label of plan.labels) labels.push(label)
      const open = (): Iterator<Upcoming> => framesOf(plan, receivedMicros, memoryBytes / 2 / store.partCount)
      sources.push({ firstMicros: plan.firstRowMicros, open, trains: new Set([plan.rows.train]) })
      const empty = plan.rows.channels.find(({ name }) => !plan.channels.some((channel) => channel.name === name))
      if (empty) note(`"${empty.name}" is empty throughout for some part, and is taken as not fitted there.`)
    }
    if (sources.length === 0) throw new InputError('no-usable-rows', `There is no data in ${paths.join(', ')}.`)
  } catch (error) {
    store.close()
    throw error
  }
  const summaries = parts.summaries()
  const [first, second] = lookalikesIn(summaries) ?? []
  if (second) note(`${quoted(first)} and ${quoted(second)} differ only in case or spacing, and are kept apart.`)
  const repeatedRows = summaries.reduce((sum, part) => sum + part.repeatedRows, 0)
  if (repeatedRows > 0) note(`Rows that repeat another exactly, and count once: ${repeatedRows}.`)
  const batchesFrom = (chosen: readonly FrameSource[], rejections?: Rejections): AsyncIterable<Input[]> => ({
    [Symbol.asyncIterator]: () =>
      batchesOf([
        rejections?.inputs(receivedMicros) ?? [],
        mergeByTime(chosen, (next) => next.timeMicros).map((next) => next.make()),
      ]),
  })
  return {
    parts: summaries,
    labels,
    notes: [...notes],
    batches: batchesFrom(sources, store.rejections),
    groups: groupByTrain(sources).map((group, index) => ({
      trains: group.trains,
      batches: batchesFrom(group.sources, index === 0 ? store.rejections : undefined),
    })),
    close: () => store.close(),
  }
}

const timeOf = (input: Input): number => (input.kind === 'frame' ? input.frame.start : Number.MIN_SAFE_INTEGER)

function scanLog(
  log: FrameLog,
  parts: PartList,
  receivedMicros: number,
  onRead: (bytes: number) => void,
): FrameSource[] {
  const trains = new Set<string>()
  let firstMicros: number | undefined
  for (const input of log(receivedMicros, onRead)) {
    firstMicros ??= timeOf(input)
    if (input.kind !== 'frame') continue
    parts.addFrame(input.frame, input.origin.source)
    trains.add(input.frame.train)
  }
  const open = (): Iterator<Upcoming> =>
    log(receivedMicros).map((input) => ({ timeMicros: timeOf(input), make: () => input }))
  return firstMicros === undefined ? [] : [{ firstMicros, open, trains }]
}

async function addTable(
  store: TableStore,
  { path, name, size }: FoundFile,
  mapping: Mapping,
  note: (text: string) => void,
  onRead: (bytes: number) => void,
): Promise<void> {
  const table = await openTable(path, mapping.table, expectedColumns(mapping))
  // `simulate` writes its truth beside its frames.
  if (isLabelsTable(table)) return note(`${path} holds labels, not readings, and was not read.`)
  const rows = size === 0 ? 0 : await store.add(table, await openRowReader(table, { mapping, name, note }), onRead)
  if (rows === 0) note(`${path} has no rows to read.`)
}

async function* batchesOf(streams: readonly Iterable<Input>[]): AsyncGenerator<Input[]> {
  const inputs = streams.values().flatMap((stream) => stream)
  try {
    for (let batch = takeBatch(inputs); batch.length > 0; batch = takeBatch(inputs)) {
      yield batch
      // Nothing here waits on the event loop, so signals and timers would otherwise never have their turn.
      await setImmediate()
    }
  } finally {
    inputs.return?.()
  }
}

function takeBatch(inputs: Iterator<Input>): Input[] {
  const batch: Input[] = []
  let channels = 0
  let samples = 0
  while (batch.length < BATCH.inputs && channels < BATCH.channels && samples < BATCH.samples) {
    const next = inputs.next()
    if (next.done) break
    const input = next.value
    batch.push(input)
    if (input.kind === 'frame') {
      channels += input.frame.channels.length
      for (const channel of input.frame.channels) samples += channel.samples.length
    } else samples += input.origin.bytes?.length ?? 0
  }
  return batch
}
