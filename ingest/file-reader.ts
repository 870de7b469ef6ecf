// The two passes over all the data that come before the first frame. Several readers, in threads of their own, can each
// take a share of either, so what they are given and what they return is plain data.
import { openFrameLog } from './container/frame-log.ts'
import { type LogPiece, scanLog } from './container/log-pieces.ts'
import { formatOf, isWholeFile, WHOLE_FILE } from './file-bytes.ts'
import { type PartPlan, planPart, type PlannedChannel } from './framing/part-plan.ts'
import type { StoredPart } from './framing/part-rows.ts'
import { Rejections } from './framing/rejections.ts'
import type { Run } from './framing/runs.ts'
import { ScratchFile } from './framing/scratch-file.ts'
import { listSharer } from './framing/shared-lists.ts'
import { Sorter } from './framing/sorter.ts'
import { type TableCounts, type TableProgress, TableStore } from './framing/table-store.ts'
import { isLabelsTable } from './labels.ts'
import type { Mapping } from './mapping/schema.ts'
import { Notes } from './notes.ts'
import { PartList, type PartSummary } from './part-list.ts'
import { expectedColumns, openRowReader } from './rows/row-reader.ts'
import { partNameSplitter } from './rows/texts.ts'
import { periodMicrosOf } from './rows/times.ts'
import type { FileRange } from './shares.ts'
import { openTable } from './tables/open-table.ts'

export interface ReadSettings {
  readonly mapping: Mapping
  readonly receivedMicros: number
  readonly memoryBytes: number
  /** Of a log that holds several. */
  readonly trains: 'together' | 'apart'
}

/** How many rows were taken from a table, or from a range of it. */
interface TableRows extends TableCounts {
  readonly path: string
}

/** What a share of the files holds. */
export interface Contents {
  readonly tableParts: readonly StoredPart[]
  readonly tableRows: readonly TableRows[]
  readonly logParts: readonly PartSummary[]
  readonly logPieces: readonly LogPiece[]
  readonly rejections: readonly Run<null>[]
  readonly notes: readonly string[]
}

export interface Plans {
  /** One for each part. */
  readonly plans: readonly PartPlan[]
  readonly rejections: readonly Run<null>[]
}

/** `onDone` is told how many bytes, or parts, are done. */
export interface Reader {
  readonly read: (
    job: ReadSettings & { readonly share: readonly FileRange[] },
    onDone: (bytes: number) => void,
  ) => Promise<Contents>
  readonly plan: (
    job: ReadSettings & { readonly parts: readonly StoredPart[] },
    onDone: (parts: number) => void,
  ) => Promise<Plans>
}

/** What it returns can be used until it is disposed of. */
export class FileReader implements Reader, Disposable {
  readonly #scratch = new ScratchFile()

  readonly read: Reader['read'] = async ({ share, mapping, receivedMicros, memoryBytes, trains }, onDone) => {
    const sorter = new Sorter(this.#scratch, memoryBytes)
    const rejections = new Rejections(sorter)
    const store = new TableStore(sorter, rejections, periodMicrosOf(mapping.time ?? {}))
    const parts = new PartList(receivedMicros)
    const notes = new Notes()
    const pieces: LogPiece[][] = []
    const tableRows: TableRows[] = []
    let doneBytes = 0
    for (const { file, range } of share) {
      const ownBytes = Math.min(file.size, range.to) - range.from
      const onRead = (bytes: number): void => onDone(doneBytes + Math.min(ownBytes, Math.max(0, bytes - range.from)))
      const log = formatOf(file.path) === 'avro' ? openFrameLog(file.path) : undefined
      if (log) pieces.push(scanLog(file.path, log, range, { trains, sorter, rejections, parts, onRead }))
      else {
        const rows = await addTable(store, { file, range }, mapping, { onRead, note: notes.add })
        if (rows !== 'passed-over') tableRows.push({ path: file.path, ...rows })
      }
      doneBytes += ownBytes
    }
    sorter.finish()
    return {
      tableParts: store.parts(),
      tableRows,
      logParts: parts.summaries(),
      logPieces: pieces.flat(),
      rejections: rejections.runs,
      notes: notes.list(),
    }
  }

  readonly plan: Reader['plan'] = async ({ parts, mapping, receivedMicros, memoryBytes }, onDone) => {
    const sorter = new Sorter(this.#scratch, memoryBytes)
    const rejections = new Rejections(sorter)
    const share = listSharer<PlannedChannel>()
    const plans = parts.map((part, index) => {
      onDone(index)
      const plan = planPart(part, mapping, receivedMicros, rejections)
      return { ...plan, channels: share(plan.channels) }
    })
    sorter.finish()
    return { plans, rejections: rejections.runs }
  };

  [Symbol.dispose](): void {
    this.#scratch[Symbol.dispose]()
  }
}

async function addTable(
  store: TableStore,
  own: FileRange,
  mapping: Mapping,
  progress: TableProgress,
): Promise<TableCounts | 'passed-over'> {
  const { path, name, size } = own.file
  const { note } = progress
  const isListed = mapping.long ?? (mapping.channels && !partNameSplitter(mapping.part))
  const table = await openTable(path, mapping.table, expectedColumns(mapping), isListed ? 'expected' : 'all')
  // `simulate` writes its truth beside its frames.
  if (isLabelsTable(table)) {
    note(`${path} holds labels, not readings, and was not read.`)
    return 'passed-over'
  }
  const reader = size === 0 ? undefined : await openRowReader(table, { mapping, name, order: 'file', note })
  // A table that can only be read from its start goes to whoever has that.
  const isIndivisible = !reader || reader.dependsOnOrder || ['gzip', 'zip'].includes(formatOf(path))
  if (isIndivisible && own.range.from > 0) return 'passed-over'
  const range = isIndivisible ? WHOLE_FILE : own.range
  const rows = reader ? await store.add(table, reader, range, progress) : { taken: 0, flagged: 0 }
  if (!isWholeFile(range) && reader?.dependsOnOrder) throw new Error(`${path} must be read whole.`)
  return rows
}
