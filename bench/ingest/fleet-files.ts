// Large files of many trains, made quickly by repeating one simulated train of eight cars under other names.
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs'
import { writeContainer, writeTable } from '../../ingest/index.ts'
import type { Frame } from '../../schemas/frame.ts'
import { simulateTrain } from '../../simulator/fleet.ts'
import { loadPlant } from '../../simulator/plants.ts'

export async function simulateOne(topology: string, durationMicros: number): Promise<Frame[]> {
  const run = { cars: 8, startMicros: Date.UTC(2026, 0, 5, 8) * 1000, durationMicros, seed: 1, faults: [] }
  return [...simulateTrain(await loadPlant(topology), run, 1).frames]
}

const nameOf = (train: number): string => `sim-${String(train).padStart(3, '0')}`

/** Grouped by train, as exports are. `trainsFor` is told one train's bytes. */
export async function writeFleetTable(
  path: string,
  frames: readonly Frame[],
  trainsFor: (trainBytes: number) => number,
): Promise<void> {
  await writeTable(path, frames)
  const text = readFileSync(path, 'utf8')
  const rows = text.slice(text.indexOf('\n') + 1)
  writeFileSync(path, text.slice(0, -rows.length))
  for (let train = 0; train < trainsFor(rows.length); train++) {
    appendFileSync(path, rows.replaceAll(frames[0].train, nameOf(train)))
  }
}

/** In time order, as `simulate` writes it and a topic holds it, so that the trains have to be taken apart. */
export async function writeFleetLog(path: string, frames: readonly Frame[], trains: number): Promise<void> {
  const names = Array.from({ length: trains }, (_, train) => nameOf(train))
  await writeContainer(
    path,
    frames.values().flatMap((frame) => names.map((train) => ({ ...frame, train }))),
  )
}
