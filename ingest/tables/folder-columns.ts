// Data lakes keep some columns in the names of folders, as in `vehicle=401/date=2026-03-01/part-0.parquet`.
import { unescape } from 'node:querystring'
import { dirname, sep } from 'node:path'
import type { ColumnRule } from '../mapping/schema.ts'
import { findColumn } from './header.ts'
import type { Table } from './table.ts'

const NULL_VALUE = '__HIVE_DEFAULT_PARTITION__'
const TIME_KEY = /(?:^|_)(?:date|dt|ds|year|month|week|day|hour|minute)$/i
const DATE_VALUE = /^(?:19|20)\d\d(?:-\d\d|\d{4}(?:\d\d)?$)/
const WRITTEN_DATE = /^\d\d?([-._])\d\d?\1(?:19|20)\d\d$|^(?:19|20)\d\d([._])\d\d\2\d\d$/
const YEAR_VALUE = /^20\d\d$/
/** As Spark, Hive, Arrow, DuckDB and Kafka Connect name the files of a partition. */
const GENERATED_NAME = /^(?:(?:part|data|chunk|file)\b|data_\d|[\d_-]+$)|[\da-f]{8}-?[\da-f]{4}|\+\d+\+\d+/i

interface FolderColumn {
  readonly key: string
  readonly value: string
}

function columnOf(folder: string): FolderColumn | undefined {
  const [, key, value] = /^([^=]+)=(.*)$/.exec(folder) ?? []
  return key === undefined ? undefined : { key: unescape(key), value: value === NULL_VALUE ? '' : unescape(value) }
}

const folderColumnsOf = (path: string): FolderColumn[] =>
  dirname(path)
    .split(sep)
    .flatMap((folder) => columnOf(folder) ?? [])

/** A column of the file itself comes before a folder of the same name. */
export function withFolderColumns(table: Table): Table {
  const columns = folderColumnsOf(table.path).filter(({ key }) => findColumn(table, key) === undefined)
  if (columns.length === 0) return table
  const values = columns.map(({ value }) => value)
  const width = table.header.length
  return {
    ...table,
    header: [...table.header, ...columns.map(({ key }) => key)],
    firstFolderColumn: width,
    async *batches(onRead, range) {
      for await (const rows of table.batches(onRead, range)) {
        yield rows.map((row) => (row.problem ? row : { ...row, cells: row.cells.slice(0, width).concat(values) }))
      }
    },
  }
}

/** Without those that give a date. */
export function namingColumnsOf(path: string): FolderColumn[] {
  const columns = folderColumnsOf(path)
  const isSmall = (column: FolderColumn | undefined): boolean => /^\d\d?$/.test(column?.value ?? '')
  // In any language: a year, then a month and a day.
  const year = columns.findIndex(({ value }, at) => YEAR_VALUE.test(value) && isSmall(columns[at + 1]))
  const isTime = (column: FolderColumn, at: number): boolean =>
    TIME_KEY.test(column.key) ||
    DATE_VALUE.test(column.value) ||
    WRITTEN_DATE.test(column.value) ||
    (year >= 0 && (at === year || (at > year && at <= year + 2 && isSmall(column))))
  return columns.filter((column, at) => !isTime(column, at))
}

/** The keys that are not dates, and that have several values among these files. */
export function namingKeysOf(paths: readonly string[]): string[] {
  const byKey = Map.groupBy(paths.flatMap(namingColumnsOf), ({ key }) => key)
  return [...byKey].flatMap(([key, own]) => (own.some(({ value }) => value !== own[0].value) ? key : []))
}

/** The name that stands for the train or part of a file in a lake. Its days and its generated file names are left out. */
export function nameInLake(path: string, stem: string, ignored: readonly ColumnRule[]): string | undefined {
  if (folderColumnsOf(path).length === 0) return undefined
  const names = namingColumnsOf(path).flatMap(({ key, value }) => (ignored.includes(key) ? [] : value))
  if (!GENERATED_NAME.test(stem)) names.push(stem)
  const folders = dirname(path).split(sep)
  return names.filter(Boolean).join('/') || folders[folders.findIndex(columnOf) - 1] || 'lake'
}
