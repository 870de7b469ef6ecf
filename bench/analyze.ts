// `analyze` on the same simulated trains as CSV, Parquet and Avro.
import { mkdtempDisposableSync, readFileSync, statSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { parquetWriteFile } from 'hyparquet-writer'
import { note } from '../cli/output.ts'
import type { Report } from '../schemas/report.ts'
import { parseInstantMicros } from '../schemas/time.ts'
import { type Launch, start } from './command.ts'
import { baselineFlags, simulation } from './recordings.ts'

const TRAINS = 4

export interface FleetFile {
  readonly topology: string
  readonly format: string
  readonly path: string
  readonly frames: number
}

/** They go when `cleanUp` is disposed. */
export async function writeFleetFiles(
  topologies: readonly string[],
  scale: number,
  cleanUp: AsyncDisposableStack,
): Promise<FleetFile[]> {
  const folder = cleanUp.use(mkdtempDisposableSync(join(tmpdir(), 'wheeltapper-bench-'))).path
  const files: FleetFile[] = []
  for (const topology of topologies) {
    note(`Writing ${topology}'s files...`)
    const simulate = async (format: 'csv' | 'avro'): Promise<FleetFile> => {
      const { output } = await start(simulation(topology, Math.ceil(TRAINS * scale), format, folder)).ended
      const [{ frames }] = JSON.parse(output) as [{ frames: number }]
      return { topology, format, path: join(folder, `${topology}.${format}`), frames }
    }
    const table = await simulate('csv')
    const parquet = { ...table, format: 'parquet', path: join(folder, `${topology}.parquet`) }
    convertToParquet(table.path, parquet.path)
    files.push(table, parquet, await simulate('avro'))
  }
  return files
}

/** The simulator's tables have a time, a train and a part, then numbers, and no quoted cell. */
function convertToParquet(tablePath: string, filename: string): void {
  const [header, ...lines] = readFileSync(tablePath, 'utf8').trimEnd().split('\n')
  const names = header.split(',')
  const columns = names.map((): unknown[] => [])
  for (const line of lines) {
    const [time, train, part, ...readings] = line.split(',')
    const cells = [
      BigInt(parseInstantMicros(time)),
      train,
      part,
      ...readings.map((cell) => (cell ? Number(cell) : null)),
    ]
    cells.forEach((cell, index) => columns[index].push(cell))
  }
  const timestamp = { type: 'TIMESTAMP', isAdjustedToUTC: true, unit: 'MICROS' } as const
  parquetWriteFile({
    filename,
    columnData: names.map((name, index) => ({ name, data: columns[index] })),
    schema: [
      { name: 'root', num_children: names.length },
      { name: names[0], type: 'INT64', repetition_type: 'REQUIRED', logical_type: timestamp },
      ...names.slice(1, 3).map((name) => ({ name, type: 'BYTE_ARRAY', converted_type: 'UTF8' }) as const),
      ...names.slice(3).map((name) => ({ name, type: 'FLOAT', repetition_type: 'OPTIONAL' }) as const),
    ],
  })
}

export async function measureAnalyze(files: readonly FleetFile[], launch: Launch): Promise<Report> {
  const rows: (string | number)[][] = []
  for (const { topology, format, path, frames } of files) {
    note(`${topology}, ${format}...`)
    const args = ['analyze', path, '--topology', topology, '--out', `${path}.out`, ...baselineFlags(topology)]
    const { cpuSeconds, peakMegabytes } = await start(args, launch).ended
    const figures = [statSync(path).size / 1e6, frames, frames / cpuSeconds, peakMegabytes]
    rows.push([topology, format, ...figures.map(Math.round)])
  }
  const columns = ['Topology', 'Format', 'File, MB', 'Frames', 'Frames/CPU-s', 'Peak MB']
  return {
    title: 'analyze, start-up included',
    figures: Object.fromEntries(rows.map((row) => [`${row[0]}, ${row[1]}: frames/CPU-s`, Number(row[4])])),
    sections: [{ heading: 'Simulated trains', table: { columns, rows } }],
  }
}
