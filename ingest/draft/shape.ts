// Which columns name the train, the part and the signal. The rows decide, and the headers only tell those roles apart.
import { quantityOf } from '../../schemas/units.ts'
import { namesSeveralSeries } from '../rows/mixed-series.ts'
import { isNumber } from '../rows/numbers.ts'
import { cellText } from '../rows/texts.ts'
import { mayHoldNames } from '../rows/unread-columns.ts'
import { type Row, type Table, textOf } from '../tables/table.ts'
import { type Column, hasRole, isNumeric, unitOf } from './columns.ts'
import { whyNotAChannel } from './doubts.ts'
import { isFlagColumn } from './flags.ts'
import { suggestName } from './names.ts'
import { holdsTimes } from './time.ts'

export interface Shape {
  readonly train: Column | undefined
  /** Several make one name together, as a car and a bogie do. */
  readonly parts: readonly Column[]
  readonly long:
    | { readonly signal: Column; readonly values: readonly Column[]; readonly unit: Column | undefined }
    | undefined
  /** The columns that have none of these roles. */
  readonly others: readonly Column[]
}

export interface Sample {
  readonly table: Table
  readonly rows: readonly Row[]
  /** For each row, its time in microseconds from any start, or NaN. */
  readonly times: readonly number[]
}

/** `columns` are all but those of the time. `folderKeys` are those of the folders that tell the files of a lake apart. */
export function shapeOf(sample: Sample, columns: readonly Column[], folderKeys: readonly string[]): Shape {
  const { table, rows } = sample
  const left = new Set(columns)
  const take = (column: Column | undefined): Column | undefined => (column && left.delete(column) ? column : undefined)
  const isName = (column: Column): boolean =>
    column.texts.length > 0 &&
    unitOf(column) === undefined &&
    !isFlagColumn(column) &&
    !hasRole(column, 'value') &&
    !holdsTimes(column) &&
    !suggestName(column.header)
  const isInFile = ({ index }: Column): boolean => index < (table.firstFolderColumn ?? Infinity)
  const named = (role: 'train' | 'part'): Column[] =>
    columns.filter(
      (column) => isName(column) && hasRole(column, role) && (hasRole(column, 'identity') || column.texts.length === 1),
    )
  // One `fleet` or `set` names the train only where nothing tells trains apart.
  const [headedTrain] = named('train').toSorted(
    (a, b) => Number(hasRole(b, 'identity')) - Number(hasRole(a, 'identity')),
  )
  let train = headedTrain && hasRole(headedTrain, 'identity') ? take(headedTrain) : undefined
  const parts = columns.filter(
    (column) =>
      left.has(column) &&
      isName(column) &&
      (named('part').includes(column) || (hasRole(column, 'identity') && !hasRole(column, 'train'))),
  )
  parts.forEach(take)

  const candidates = [...left].filter(
    (column) =>
      isName(column) &&
      isInFile(column) &&
      column.texts.length > 1 &&
      (mayHoldNames(table, rows, column.index) || hasRole(column, 'signal')),
  )
  const keys = keysAmong(sample, candidates, train ? [train, ...parts] : parts)
  const long = longColumnsOf([...left], candidates, keys, rows)
  for (const column of [long?.signal, ...(long?.values ?? []), long?.unit]) take(column)
  const unplaced = keys.filter((column) => left.has(column))
  train ??= take(
    unplaced.find((column) => hasRole(column, 'train')) ?? unplaced.find((column) => !hasRole(column, 'part')),
  )
  parts.push(...unplaced.filter((column) => take(column)))
  train ??= take([...left].find((column) => !isInFile(column) && folderKeys.includes(column.header)) ?? headedTrain)
  train ??= take([...left].find((column) => isName(column) && isInFile(column) && isConstantIdentifier(column)))
  return { train, parts: parts.toSorted((a, b) => a.index - b.index), long, others: [...left] }
}

/** The fewest of the candidates that tell apart the series which run side by side. The least likely are dropped first. */
function keysAmong({ rows, times }: Sample, candidates: readonly Column[], known: readonly Column[]): Column[] {
  const likelihoodOf = (column: Column): number =>
    4 * Number((['signal', 'train', 'part'] as const).some((role) => hasRole(column, role))) +
    2 * Number(!isNumeric(column)) +
    Number(column.texts.some(suggestName)) -
    Number(hasRole(column, 'unit') || column.texts.every(quantityOf))
  const keys = new Set(candidates)
  const contents = rows.map(({ cells }) => cells.map(textOf).join())
  for (const column of candidates.toReversed().toSorted((a, b) => likelihoodOf(a) - likelihoodOf(b))) {
    keys.delete(column)
    // Whole numbers are more often readings, which differ between any two rows and would hide the true key.
    const others = [...known, ...keys].filter((other) => known.includes(other) || likelihoodOf(other) > 0).slice(0, 8)
    const named = rows.map(({ cells }, row) => ({
      series: others.map(({ index }) => textOf(cells[index])).join('\n'),
      timeMicros: times[row],
      content: contents[row],
      name: textOf(cells[column.index]),
    }))
    if (namesSeveralSeries(named)) keys.add(column)
  }
  return candidates.filter((column) => keys.has(column))
}

/** A long table has one column of readings, whose header says nothing of what they are. */
function longColumnsOf(
  columns: readonly Column[],
  candidates: readonly Column[],
  keys: readonly Column[],
  rows: readonly Row[],
): Shape['long'] {
  const readings = columns.filter(
    (column) => isNumeric(column) && !keys.includes(column) && !isFlagColumn(column) && !whyNotAChannel(column),
  )
  const [lone] =
    readings.length === 1 && unitOf(readings[0]) === undefined && !suggestName(readings[0].header) ? readings : []
  const headedValues = columns.filter((column) => hasRole(column, 'value'))
  const value = headedValues.find(isNumeric) ?? headedValues[0] ?? lone
  if (!value || readings.some((column) => column !== value && suggestName(column.header))) return undefined
  // `Unit` may also head the numbers of multiple units.
  const isUnit = (column: Column): boolean =>
    hasRole(column, 'unit')
      ? !column.texts.every((text) => /\d\d/.test(text))
      : !isNumeric(column) &&
        2 * column.texts.filter((text) => text.length > 1 && quantityOf(text)).length > column.texts.length
  // Changes that are logged one by one share no times, but their names change from row to row.
  const takesTurns = ({ index }: Column): boolean =>
    4 * rows.filter(({ cells }, row) => row > 0 && cells[index] !== rows[row - 1].cells[index]).length > rows.length
  const mayBeSignal = (column: Column): boolean =>
    column !== value && !isUnit(column) && !hasRole(column, 'train') && !hasRole(column, 'part')
  const knownCount = ({ texts }: Column): number => texts.filter(suggestName).length
  const ranked = [...keys, ...candidates.filter((column) => !isNumeric(column) && takesTurns(column))]
    .filter(mayBeSignal)
    .toSorted(
      (a, b) =>
        Number(hasRole(b, 'signal')) - Number(hasRole(a, 'signal')) ||
        knownCount(b) - knownCount(a) ||
        b.index - a.index,
    )
  const headed = hasRole(value, 'value') ? columns.find((column) => hasRole(column, 'signal')) : undefined
  const signal = ranked[0] ?? headed
  // Some historians have a column for each type of number, and fill one in each row.
  const typed = headedValues.filter(isNumeric)
  const fillsOne = typed.reduce((sum, { cells }) => sum + cells.length, 0) < 1.1 * rows.length
  return signal && { signal, values: typed.length > 1 && fillsOne ? typed : [value], unit: columns.find(isUnit) }
}

/** Such as `ET 4711`, or any one value under `unit_id`. A version or a date is none. */
function isConstantIdentifier(column: Column): boolean {
  const [text] = column.texts
  if (column.texts.length !== 1 || /vers|firmware|build|schema|type|^(?:sw|fw)/i.test(column.header)) return false
  const isHeadedSo = /(?:[\W_]|^)(?:id|no|nr|number|serial)\.?$|[a-z]I[Dd]$|nummer$/i.test(column.header)
  return isHeadedSo || (!isNumber(text) && /\d/.test(text) && !/\d[.:/]\d/.test(cellText(text)))
}
