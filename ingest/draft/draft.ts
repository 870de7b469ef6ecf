// A first mapping for a table. What the table proves is filled in; what only its owner knows is left empty or marked.
import { median } from '../../algorithms/statistics.ts'
import { InputError } from '../../schemas/errors.ts'
import { MINUTE_MICROS, SECOND_MICROS } from '../../schemas/time.ts'
import { openFrameLog } from '../container/frame-log.ts'
import { formatOf } from '../file-bytes.ts'
import { findFiles, type FoundFile } from '../find-files.ts'
import { durationText, onChangeSetting } from '../framing/change-log.ts'
import { channelNameOf } from '../known-channels.ts'
import { isLabelsTable } from '../labels.ts'
import { MIB } from '../limits.ts'
import { parseMapping } from '../mapping/load.ts'
import type { Mapping } from '../mapping/schema.ts'
import { followEachOther, type PartSummary } from '../part-list.ts'
import { decimalMarks } from '../rows/numbers.ts'
import { TIME_HEADERS } from '../rows/row-clock.ts'
import { partNameSplitter } from '../rows/texts.ts'
import { formatShownBy } from '../rows/times.ts'
import { namingKeysOf } from '../tables/folder-columns.ts'
import { headerPlace, requireDecoded, splitHeader } from '../tables/header.ts'
import { openTable } from '../tables/open-table.ts'
import { type Row, type Table, textOf } from '../tables/table.ts'
import { channelLine, type DraftedChannel, longSources, nameChannels, wideSources } from './channels.ts'
import { type Column, columnsOf, hasRole, oneOrList, sampleOf } from './columns.ts'
import { draftFlag, flagFor, isFlagColumn } from './flags.ts'
import { partPatternOf } from './names.ts'
import { type Sample, type Shape, shapeOf } from './shape.ts'
import { chooseTimeColumns, timeLines, timesOf } from './time.ts'
import { type Trial, tryDraft } from './trial.ts'
import { draftWavMapping } from './wav.ts'
import { comment, flow, indented } from './yaml-text.ts'

/** A folder's files are tried until they pass this size. */
const TRIAL_BYTES = 64 * MIB
/** Fewer rows at one time are more likely of parts that nothing names. */
const LEAST_ROWS_IN_A_STAMP = 4

export interface DraftOptions {
  readonly encoding?: string
  readonly sheet?: string
  /** Told what the trial found, and what was guessed. The draft's first lines say the same. */
  readonly note?: (text: string) => void
}

interface Draft {
  readonly tableLines: readonly string[]
  readonly timeLines: readonly string[]
  readonly shape: Shape
  readonly partPattern: string | undefined
  readonly rowFlag: Column | undefined
  readonly channels: readonly DraftedChannel[]
  /** Whether the channels come from a long table whose rows give all that is needed. */
  readonly isListOptional: boolean
  readonly serialKey?: string
}

/** For a folder, drafts from its first table. */
export async function draftMapping(
  fileOrFolder: string,
  { encoding, sheet, note }: DraftOptions = {},
): Promise<string> {
  parseMapping(JSON.stringify({ version: 1, table: { encoding } }), '--encoding')
  const files = findFiles([fileOrFolder], {}, () => {})
  if (formatOf(files[0].path) === 'wav') return draftWavMapping(files[0].path)
  let bytes = 0
  const tried = files.filter(({ size }) => (bytes += size) - size < TRIAL_BYTES).map(({ path }) => path)
  const [table, rule] = await openFirstTable(files, { encoding, sheet })
  const folderKeys = namingKeysOf(files.map(({ path }) => path))
  // Only reading a lake shows which of its folders are pieces of one recording.
  const serialKey =
    folderKeys.length > 0 ? (await tryDraft(render(await draftOf(table, rule, [])), tried)).serialKey : undefined
  const draft = {
    ...(await draftOf(
      table,
      rule,
      folderKeys.filter((key) => key !== serialKey),
    )),
    serialKey,
  }
  const first = await tryDraft(render(draft), tried)
  const text = render(draft, first)
  const { findings } = text === render(draft) ? first : await tryDraft(text, tried)
  const guessed = draft.channels.filter(({ unitFrom, doubt }) => unitFrom === 'values' && !doubt)
  const guesses = guessed.map(({ name, unit }) => `${name} in ${unit}`).join(', ')
  const remarks = guesses ? [...findings, `Check the units, which the table does not give: ${guesses}.`] : findings
  for (const remark of remarks) note?.(remark)
  return [
    ...['A draft. Fill in each empty value, and check the lines with comments.', ...remarks].map(comment),
    text,
  ].join('\n')
}

type TableRule = NonNullable<Mapping['table']>

async function openFirstTable(files: readonly FoundFile[], rule: TableRule): Promise<[Table, TableRule]> {
  for (const { path } of files) {
    if (formatOf(path) === 'avro' && openFrameLog(path)) {
      throw new InputError('needs-no-mapping', `${path} holds frames, which need no mapping.`)
    }
    const table = await openTable(path, rule, TIME_HEADERS)
    if (isLabelsTable(table)) continue
    const isData = table.header.some((name) => (formatShownBy(name) ?? 'elapsed') !== 'elapsed')
    if (table.header.length > 0 && !isData) return [table, rule]
    const headless = { header: 'none', ...rule } as const
    return [await openTable(path, headless, []), headless]
  }
  throw new InputError('no-usable-rows', `${files[0].path} holds labels, not readings.`)
}

async function draftOf(
  table: Table,
  { header, encoding, sheet }: TableRule,
  folderKeys: readonly string[],
): Promise<Draft> {
  requireDecoded(table.header.join(), headerPlace(table))
  const { rows, listed } = await sampleOf(table)
  if (rows.length === 0) throw new InputError('no-usable-rows', `${table.path} has no rows to draft a mapping from.`)
  const columns = columnsOf(table, rows)
  const timeColumns = chooseTimeColumns(columns, rows, listed)
  const sample = { table, rows, times: timesOf(rows, timeColumns) }
  const shape = shapeOf(
    sample,
    columns.filter((column) => !timeColumns.includes(column)),
    folderKeys,
  )
  const inFile = shape.others.filter(({ index }) => index < (table.firstFolderColumn ?? Infinity))
  const [flags, others] = [inFile.filter(isFlagColumn), inFile.filter((column) => !isFlagColumn(column))]
  const names = shape.long?.signal.texts ?? others.map((column) => column.header)
  const partPattern = shape.parts.length > 0 ? undefined : partPatternOf(names)
  const split = partNameSplitter(partPattern === undefined ? undefined : { header: partPattern })
  const sources = shape.long
    ? longSources(sample, shape.long, split)
    : wideSources(
        sample,
        others,
        flags,
        timeColumns.map(({ index }) => index),
        split,
      )
  const hasClearNumbers = areNumbersClear(table, rows)
  const channels = nameChannels(sources, hasClearNumbers)
  const settings = Object.entries({ header, encoding, sheet }).flatMap(([key, own]) =>
    own ? `${key}: ${flow(own)}` : [],
  )
  const lines = await timeLines(table, timeColumns)
  return {
    tableLines: hasClearNumbers
      ? settings
      : [...settings, "decimal: # '.' or ',': the numbers could be read either way"],
    timeLines: timeColumns.length > 0 ? [...lines, ...rateLines(sample, shape)] : lines,
    shape,
    partPattern,
    rowFlag: flags.find(
      (flag) => shape.long ?? !others.some((column) => flagFor(table, column, flags, 'own') === flag),
    ),
    channels,
    isListOptional:
      !!shape.long &&
      channels.every(
        ({ name, written, unitFrom, doubt }) =>
          unitFrom === 'table' && !doubt && name === channelNameOf(splitHeader(written).name),
      ),
  }
}

function areNumbersClear(table: Table, rows: readonly Row[]): boolean {
  const columns = [...table.header.keys()]
  try {
    columns.forEach(decimalMarks(table, rows, columns))
    return true
  } catch {
    return false
  }
}

/** For lists of samples, and for many rows of one series under each whole second or minute. */
function rateLines({ rows, times }: Sample, { train, parts, long }: Shape): string[] {
  const keys = [train, ...parts, long?.signal].filter((column) => column !== undefined)
  const seriesOf = ({ cells }: Row): string => keys.map(({ index }) => textOf(cells[index])).join('\n')
  const own = [...rows.keys()].filter((row) => seriesOf(rows[row]) === seriesOf(rows[0]))
  const byStamp = Map.groupBy(own, (row) => times[row])
  const stamps = [...byStamp.keys()].sort((a, b) => a - b)
  const stepMicros = median(stamps.slice(1).map((micros, at) => micros - stamps[at]))
  const samples = Math.max(1, ...rows[0].cells.map((cell) => (Array.isArray(cell) ? cell.length : 1)))
  const count = median([...byStamp.values()].map(({ length }) => length))
  const rateHz = Number(((samples * count * SECOND_MICROS) / stepMicros).toPrecision(3))
  if (samples > 1) return [`rateHz: ${rateHz > 0 ? `${rateHz} ` : ''}# of the samples in each list`]
  const isCoarse = count >= LEAST_ROWS_IN_A_STAMP && [SECOND_MICROS, MINUTE_MICROS].includes(stepMicros)
  return isCoarse ? [`rateHz: ${rateHz} # ${count} rows share each time, and are spread at this rate`] : []
}

/** With a trial, it also has the settings that only reading the files could show. */
function render(draft: Draft, trial?: Trial): string {
  const { shape, rowFlag, channels } = draft
  const { train, long } = shape
  const held = trial?.holdRule
  const flag = rowFlag && draftFlag(rowFlag)
  const label = long ? undefined : shape.others.find((column) => hasRole(column, 'label') && !isFlagColumn(column))
  const listing = [
    'channels: # rename those that a topology knows, such as speed or A1.temperature',
    ...indented(
      channels.map((channel) => {
        const micros = held?.channelHoldsMicros.get(channel.name)
        return channelLine(channel, micros === undefined ? undefined : durationText(micros))
      }),
    ),
  ]
  const hasRate = draft.timeLines.some((line) => line.startsWith('rateHz'))
  return [
    'version: 1',
    'table:',
    ...indented([...draft.tableLines, 'missing: [] # values that stand for no reading, such as -999']),
    'time:',
    ...indented(
      held && !hasRate ? [...draft.timeLines, `period: ${durationText(held.periodMicros)}`] : draft.timeLines,
    ),
    ...(held ? [`${onChangeSetting(held)} # values seem to be logged only when they change`] : []),
    train
      ? `train: ${flow({ column: train.rule })}${hasRole(train, 'train') ? '' : ' # check that this names the train'}`
      : "# train: NAME # left out, it is the file's name",
    partLine(draft, trial?.parts ?? []),
    ...(draft.serialKey
      ? [`ignore: ${flow([draft.serialKey])} # its folders follow each other in time: check that they are not vehicles`]
      : []),
    ...(flag ? [`quality: ${flow(flag.rule)}${flag.doubt ? ` ${comment(flag.doubt)}` : ''}`] : []),
    ...(long
      ? [
          'long:',
          ...indented([`signal: ${flow({ column: long.signal.rule })}`, `value: ${flow(oneOrList(long.values))}`]),
          ...(long.unit ? [`  unit: ${flow({ column: long.unit.rule })}`] : []),
          '# With "channels", only the signals listed are read.',
        ]
      : []),
    ...(draft.isListOptional && !held?.channelHoldsMicros.size ? listing.map(comment) : listing),
    ...(label
      ? [
          '# labels: # for train and evaluate',
          `#   status: { column: ${flow(label.rule)}, values: { 0: healthy, 1: faulty } }`,
        ]
      : []),
    '',
  ].join('\n')
}

function partLine({ shape: { train, parts }, partPattern }: Draft, found: readonly PartSummary[]): string {
  if (partPattern !== undefined) return `part: { header: '${partPattern}' } # names without a part go to every part`
  if (parts.length === 1) return `part: ${flow({ column: parts[0].rule })}`
  if (parts.length > 1) return `part: ${flow({ template: parts.map(({ header }) => `{${header}}`).join('/') })}`
  const byTrain = [...Map.groupBy(found, (part) => (train ? part.train : '')).values()]
  if (found.length === byTrain.length || !byTrain.every(followEachOther))
    return "# part: NAME # left out, it is the file's name"
  return train
    ? "part: part1 # a train's files follow each other in time, so they are taken as one part"
    : '# part: NAME # the files follow each other in time: if they are of one part, name the train and the part'
}
