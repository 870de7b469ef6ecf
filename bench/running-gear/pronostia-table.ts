// Makes a table for examples/mappings/pronostia.yaml from one bearing's folder of the IEEE PHM 2012 challenge.
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { mean } from '../../algorithms/statistics.ts'

const SNAPSHOT_SECONDS = 10

/** Each file's rows: hour, minute, second, a fraction, then the readings. Some bearings use semicolons. */
function* filesOf(folder: string, prefix: string): Generator<number[][]> {
  for (const name of readdirSync(folder)
    .filter((each) => each.startsWith(prefix))
    .sort()) {
    yield readFileSync(join(folder, name), 'utf8')
      .trim()
      .split('\n')
      .map((line) => line.split(/[,;]/).map(Number))
  }
}

function clockOf([hour, minute, second]: number[]): number {
  return 3600 * hour + 60 * minute + second
}

function rmsAndPeakOf(readings: number[]): number[] {
  const centre = mean(readings)
  const sizes = readings.map((reading) => Math.abs(reading - centre))
  return [Math.sqrt(mean(sizes.map((size) => size ** 2))), Math.max(...sizes)]
}

export function* tableOf(folder: string): Generator<string> {
  const temperatures = Map.groupBy(
    filesOf(folder, 'temp_').flatMap((rows) => rows),
    clockOf,
  )
  yield 'time_s,temp_c,h_rms_g,h_peak_g,v_rms_g,v_peak_g'
  yield* filesOf(folder, 'acc_').map((rows, snapshot) => {
    const before = Array.from(
      { length: SNAPSHOT_SECONDS },
      (_, ago) => temperatures.get(clockOf(rows[0]) - ago - 1) ?? [],
    )
    const celsius = mean(before.flat().map((row) => row[4]))
    const shaking = [4, 5].flatMap((column) => rmsAndPeakOf(rows.map((row) => row[column])))
    return [
      SNAPSHOT_SECONDS * snapshot,
      ...[celsius, ...shaking].map((value) => (Number.isNaN(value) ? '' : value.toFixed(4))),
    ].join()
  })
}

if (import.meta.main) {
  if (!process.argv[2]) throw new Error('Usage: node bench/running-gear/pronostia-table.ts FOLDER > bearing.csv')
  for (const line of tableOf(process.argv[2])) console.log(line)
}
