// The vibration topology on public recordings, each read through a mapping and judged alone, all with one setting.
//
//   node bench/vibration/recordings.ts FOLDER
//
// The folder holds waveforms/ (WAV files, with index.csv) and hit-sm/. docs/measurements.md gives their sources.
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import Papa from 'papaparse'
import { formatTable } from '../../cli/output.ts'
import { type Mapping, openFiles } from '../../ingest/index.ts'
import { runnerOf } from '../../lab/runner.ts'
import type { Fault } from '../../schemas/fault.ts'
import { loadTopologies } from '../../workflows/topologies.ts'

const FULL_SCALE_COUNTS = 2 ** 15
const ORIGIN = '2020-01-01T00:00:00Z'
const BEARING_6205 = { outerOrder: 3.585, innerOrder: 5.415, rollerOrder: 4.713 }
const HIT_SM_TRUTHS: Record<string, string> = { IR: 'inner-race', OR: 'outer-race', Normal: 'healthy' }

export interface Recording {
  readonly name: string
  readonly path: string
  readonly truth: string
  readonly mapping: Mapping
  readonly orders: Readonly<Record<string, number>>
}

export function recordingsIn(folder: string): Recording[] {
  const index = readFileSync(join(folder, 'waveforms/index.csv'), 'utf8')
  const { data } = Papa.parse<Record<string, string>>(index, { header: true, skipEmptyLines: true })
  const waveforms = data.map((row): Recording => {
    const orders = { outerOrder: +row.outer_order, innerOrder: +row.inner_order, rollerOrder: +row.roller_order }
    const channels = {
      'A1.acceleration': { column: 1, unit: row.unit || '1', scale: FULL_SCALE_COUNTS * Number(row.per_count) },
      'A1.shaft': { value: row.shaft_rpm, unit: 'r/min' },
    }
    return {
      name: row.file,
      path: join(folder, 'waveforms', row.file),
      truth: row.truth,
      mapping: { version: 1, time: { origin: ORIGIN }, channels },
      orders: row.outer_order ? orders : {},
    }
  })
  const mapping: Mapping = {
    version: 1,
    table: { header: 'none' },
    time: { origin: ORIGIN, rateHz: 51_200 },
    channels: {
      'A1.acceleration': { column: 1, unit: '1' },
      'A1.shaft': { value: { file: String.raw`_(\d+)\.` }, unit: 'r/min' },
    },
  }
  const rigs = ['hit-sm/self-built', 'hit-sm/spectraquest'].flatMap((rig) =>
    readdirSync(join(folder, rig)).map((file): Recording => {
      const truth = HIT_SM_TRUTHS[/^[a-z]+/i.exec(file)![0]]
      return { name: `${rig}/${file}`, path: join(folder, rig, file), truth, mapping, orders: BEARING_6205 }
    }),
  )
  return [...waveforms, ...rigs]
}

/** The last record of each fault. */
export async function faultsOf({ path, mapping, orders }: Recording): Promise<Fault[]> {
  const [{ topology }] = await loadTopologies(['vibration'], { options: { vibration: orders } })
  const files = await openFiles([path], { mapping, receivedMicros: Date.now() * 1000 })
  try {
    const { records } = await runnerOf(topology)({ feed: files.batches })
    return [...new Map(records.map((fault) => [fault.id, fault])).values()]
  } finally {
    files.close()
  }
}

if (import.meta.main) {
  const describe = (faults: readonly Fault[]): string =>
    faults
      .map(({ condition, severity, summary, evidence: { values } }) =>
        [condition, severity, values.frequencyHz?.toFixed(1), /resembles an (\w+)/.exec(summary)?.[1]].join(' ').trim(),
      )
      .join(', ')
  const rows: string[][] = []
  for (const recording of recordingsIn(process.argv[2])) {
    const named = Object.keys(recording.orders).length > 0 ? describe(await faultsOf(recording)) : '(none given)'
    rows.push([recording.name, recording.truth, named, describe(await faultsOf({ ...recording, orders: {} }))])
  }
  console.log(formatTable({ columns: ['Recording', 'Truth', 'With orders', 'Without'], rows }))
}
