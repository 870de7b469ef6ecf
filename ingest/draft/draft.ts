// A first mapping for a table. What the table proves is filled in; what only its owner knows is left empty or marked.
import { stringify } from 'yaml'
import { InputError } from '../../schemas/errors.ts'
import { quantityOf } from '../../schemas/units.ts'
import { openFrameLog } from '../container/frame-log.ts'
import { formatOf } from '../file-bytes.ts'
import { findFiles } from '../find-files.ts'
import { channelNameOf, knownChannel } from '../known-channels.ts'
import { isRowNumber } from '../rows/channels.ts'
import { decimalMarks, isNumber, parseNumber } from '../rows/numbers.ts'
import { type Role, suggests } from '../rows/roles.ts'
import { TIME_HEADERS, timeCellOf } from '../rows/row-clock.ts'
import { SAMPLE_ROWS } from '../rows/row-reader.ts'
import { findTimeFormat, formatShownBy } from '../rows/times.ts'
import { headerKey, headerPlace, requireDecoded, splitHeader } from '../tables/header.ts'
import { openTable, sampleRows } from '../tables/open-table.ts'
import { type Row, type Table, textOf } from '../tables/table.ts'
import { parseMapping } from '../mapping/load.ts'

const ELAPSED_UNITS: Record<string, string> = {
  us: 'microseconds',
  ms: 'milliseconds',
  s: 'seconds',
  sec: 'seconds',
  seconds: 'seconds',
  min: 'minutes',
  h: 'hours',
}
const STAND_IN_ORIGIN = '  origin: 2020-01-01T00:00:00Z # a stand-in: put when the recording began'

interface Column {
  readonly index: number
  readonly header: string
  /** How a mapping refers to it. */
  readonly rule: string
  /** Its first cells that are not empty. */
  readonly cells: readonly unknown[]
}

/** One YAML value on one line, whatever the text holds. */
function scalar(text: string): string {
  return /^[\p{L}_][\p{L}\d_./ -]*$/u.test(text) ? stringify(text, { lineWidth: 0 }).trim() : JSON.stringify(text)
}

/** For a folder, drafts from its first file. */
export async function draftMapping(fileOrFolder: string, { encoding }: { encoding?: string } = {}): Promise<string> {
  const [{ path }] = findFiles([fileOrFolder], undefined, () => {})
  if (formatOf(path) === 'avro' && openFrameLog(path)) {
    throw new InputError('needs-no-mapping', `${path} holds frames, which need no mapping.`)
  }
  parseMapping(JSON.stringify({ version: 1, table: { encoding } }), '--encoding')
  let table = await openTable(path, { encoding }, TIME_HEADERS)
  const isData = table.header.some((name) => (formatShownBy(name) ?? 'elapsed') !== 'elapsed')
  const header = table.header.length === 0 || isData ? 'none' : undefined
  if (header) table = await openTable(path, { encoding, header }, [])
  requireDecoded(table.header.join(), headerPlace(table))
  const sample = await sampleRows(table, SAMPLE_ROWS)
  if (sample.length === 0) throw new InputError('no-usable-rows', `${path} has no rows to draft a mapping from.`)

  const left = table.header.map((name, index): Column => {
    const isUnique = name !== '' && table.header.filter((other) => headerKey(other) === headerKey(name)).length === 1
    const cells = sample.map((row) => row.cells[index]).filter((cell) => textOf(cell).trim() !== '')
    return { index, header: name, rule: isUnique ? scalar(name) : String(index + 1), cells }
  })
  const take = (test: (column: Column) => boolean): Column | undefined => {
    const index = left.findIndex(test)
    return index < 0 ? undefined : left.splice(index, 1)[0]
  }
  const settings = [header && `header: ${header}`, encoding && `encoding: ${scalar(encoding)}`].filter(Boolean)
  return [
    '# A draft. Fill in each empty value, and check the lines with comments.',
    'version: 1',
    'table:',
    ...[...settings, ...decimalLines(table, sample)].map((line) => `  ${line}`),
    '  missing: [] # values that stand for no reading, such as -999',
    ...(await timeLines(table, take)),
    ...(['train', 'part'] as const).map((key) => {
      const column = take(hasRole(key))
      return column ? `${key}: { column: ${column.rule} }` : `# ${key}: NAME # left out, it is the file's name`
    }),
    ...(longLines(left, sample, take) ?? wideLines(left)),
    '',
  ].join('\n')
}

type Take = (test: (column: Column) => boolean) => Column | undefined

const hasRole = (role: Role) => (column: Column) => suggests(column.header, role)
const isNumeric = ({ cells }: Column): boolean => cells.filter(isNumber).length > cells.length / 2

function decimalLines(table: Table, sample: readonly Row[]): string[] {
  const columns = [...table.header.keys()]
  try {
    columns.forEach(decimalMarks(table, sample, columns))
    return []
  } catch {
    return ["decimal: # '.' or ',': the numbers could be read either way"]
  }
}

async function timeLines(table: Table, take: Take): Promise<string[]> {
  const shownBy = (column: Column): string => formatShownBy(column.cells[0]) ?? ''
  const isDate = (column: Column): boolean => /iso|first|ambiguous/.test(shownBy(column))
  const isClock = (column: Column): boolean => shownBy(column) === 'time-of-day'
  const first =
    take(isDate) ?? take(isClock) ?? take(hasRole('time')) ?? take((each) => shownBy(each).startsWith('epoch'))
  if (!first) return ['time:', '  rateHz: # rows a second, since no column holds times', STAND_IN_ORIGIN]
  const clock = isDate(first) ? take(isClock) : undefined
  const columns = clock ? [first, clock] : [first]
  const lines = ['time:', `  column: ${clock ? `[${first.rule}, ${clock.rule}]` : first.rule}`]
  const format = await findTimeFormat(table, timeCellOf(columns.map(({ index }) => index))).catch((error: unknown) => {
    if (error instanceof InputError && error.code === 'ambiguous-time') return undefined
    throw error
  })
  if (!format && !isDate(first)) {
    const unit = splitHeader(first.header).unit ?? headerKey(first.header).split(' ').at(-1)!
    const elapsed = Object.hasOwn(ELAPSED_UNITS, unit)
      ? ELAPSED_UNITS[unit]
      : '# seconds, milliseconds, minutes or hours'
    return [...lines, `  format: ${elapsed}`, STAND_IN_ORIGIN]
  }
  lines.push(`  format: ${format ?? '# day-first or month-first: the dates could be either'}`)
  if (format === 'time-of-day') lines.push('  origin: 2020-01-01 # a stand-in: put the first day')
  const hasOffset = format?.startsWith('epoch') || /:.*(?:Z|UTC|[+-]\d\d:?\d\d)$/.test(textOf(columns.at(-1)!.cells[0]))
  return hasOffset ? lines : [...lines, '  zone: UTC # the times give no offset: put their zone, such as Europe/Berlin']
}

const CHANNELS_LINE = 'channels: # rename those that a topology knows, such as speed or A1.temperature'

/** `source` says where the values are, and `written` is the name that the table gives them. */
function channelLine(written: string, source: string, statedUnit: string | undefined, used: Set<string>): string {
  const header = splitHeader(written)
  let name = channelNameOf(header.name)
  while (used.has(name)) name += '_'
  used.add(name)
  const line = (unit: string, comment = ''): string => `  ${scalar(name)}: { ${source}, unit: ${unit} }${comment}`
  const stated = statedUnit ?? header.unit
  if (stated !== undefined) return line(scalar(stated || '1'))
  const suffix = /[_ ]([^_ ]+)$/.exec(header.name)?.[1]
  // A, B and C also name phases, and V a direction.
  if (suffix && quantityOf(suffix) && (!/^[abcfkv1-]$/i.test(suffix) || /temp.*[cfk]$/i.test(header.name))) {
    return line(scalar(suffix), " # the unit is a guess from the column's name")
  }
  const known = knownChannel(name)
  return known ? line('', ` # such as ${known.unit}`) : line('unknown', ' # put its unit')
}

function longLines(left: readonly Column[], sample: readonly Row[], take: Take): string[] | undefined {
  if (!left.some(hasRole('signal')) || !left.some(hasRole('value'))) return undefined
  const [signal, value, unit] = [take(hasRole('signal'))!, take(hasRole('value'))!, take(hasRole('unit'))]
  const unitOf = ({ cells }: Row): string | undefined =>
    (unit && textOf(cells[unit.index]).trim()) || splitHeader(value.header).unit
  const units = new Map(sample.map((row) => [textOf(row.cells[signal.index]).trim(), unitOf(row)]))
  units.delete('')
  const used = new Set<string>()
  const listing = [
    CHANNELS_LINE,
    ...[...units].map(([name, each]) => channelLine(name, `signal: ${scalar(name)}`, each, used)),
  ]
  const isSelfDescribing = [...units].every(([name, each]) => (each ?? splitHeader(name).unit) !== undefined)
  return [
    'long:',
    `  signal: { column: ${signal.rule} }`,
    `  value: ${value.rule}`,
    ...(unit ? [`  unit: { column: ${unit.rule} }`] : []),
    `# With "channels", only the signals listed are read. These are the ones in the first ${sample.length} rows.`,
    ...listing.map((line) => (isSelfDescribing ? `# ${line}` : line)),
  ]
}

function wideLines(left: readonly Column[]): string[] {
  const used = new Set<string>()
  const channels = left.map((column) => {
    const line = channelLine(column.header || `column${column.index + 1}`, `column: ${column.rule}`, undefined, used)
    const doubt = whyNotAChannel(column)
    return doubt ? `  # ${line.trim().replace(/(?<=\}) #[^}]*$/, '')} # ${doubt}` : line
  })
  const label = left.find(hasRole('label'))
  const labels = label && `#   status: { column: ${label.rule}, values: { 0: healthy, 1: faulty } }`
  return [CHANNELS_LINE, ...channels, ...(labels ? ['# labels: # for train and evaluate', labels] : [])]
}

function whyNotAChannel(column: Column): string | undefined {
  if (splitHeader(column.header).unit !== undefined) return undefined
  if (hasRole('label')(column)) return 'looks like a label'
  if (column.cells.length > 0 && !isNumeric(column)) return 'holds text'
  const values = column.cells.map((cell) => parseNumber(textOf(cell), '.') ?? NaN)
  const step = values[1] - values[0]
  const isCounter = values.length > 2 && step !== 0 && values.every((value, at) => value === values[0] + at * step)
  return isCounter && (values.length > 20 || isRowNumber(column.header)) ? 'only counts' : undefined
}
