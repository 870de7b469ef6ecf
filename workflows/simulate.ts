import { mkdir } from 'node:fs/promises'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { writeContainer, writeLabels, writeTable } from '../ingest/index.ts'
import type { Frame } from '../schemas/frame.ts'
import type { Input } from '../schemas/input.ts'
import type { Progress } from '../schemas/progress.ts'
import { type FleetRun, simulateFleet } from '../simulator/fleet.ts'
import type { Plant } from '../simulator/plant.ts'
import type { KafkaSettings } from './kafka/index.ts'

const LIVE_BATCH_FRAMES = 256

export interface Simulated {
  readonly topology: string
  readonly frames: number
  /** Files, or a topic. */
  readonly written: readonly string[]
}

function start(
  plant: Plant,
  run: FleetRun,
  progress: Progress,
): ReturnType<typeof simulateFleet> & { count(): number } {
  const fleet = simulateFleet(plant, run)
  let count = 0
  const frames = Iterator.from(fleet.frames).map((frame) => {
    progress(`Simulating ${plant.topology}`, frame.start - run.startMicros, run.durationMicros)
    count++
    return frame
  })
  return { frames, truth: () => fleet.truth(), count: () => count }
}

export async function simulateToFiles(
  plant: Plant,
  run: FleetRun,
  { out, format }: { readonly out: string; readonly format: 'avro' | 'csv' },
  progress: Progress,
): Promise<Simulated> {
  const { topology } = plant
  const fleet = start(plant, run, progress)
  await mkdir(out, { recursive: true })
  const [framesPath, truthPath] = [`${topology}.${format}`, `${topology}.labels.csv`].map((name) => join(out, name))
  const paths =
    format === 'csv'
      ? await writeTable(framesPath, fleet.frames)
      : await writeContainer(framesPath, fleet.frames).then(() => [framesPath])
  await writeLabels(truthPath, fleet.truth())
  return { topology, frames: fleet.count(), written: [...paths, truthPath] }
}

/** A frame is never sent before it ends, so a run that reaches the present goes on at the pace of the clock. */
export async function simulateToKafka(
  plant: Plant,
  run: FleetRun,
  kafka: KafkaSettings,
  progress: Progress,
): Promise<Simulated> {
  const { publishInputs } = await import('./kafka/publish.ts')
  const { topic, frames } = await publishInputs(kafka, plant.topology, paced(start(plant, run, progress).frames))
  return { topology: plant.topology, frames, written: [topic] }
}

async function* paced(frames: Iterable<Frame>): AsyncGenerator<Input[]> {
  let batch: Input[] = []
  let position = 0
  for (const frame of frames) {
    const waitMs = (frame.start + frame.durationMicros) / 1000 - Date.now()
    if (batch.length === LIVE_BATCH_FRAMES || (waitMs > 0 && batch.length > 0)) {
      yield batch
      batch = []
    }
    if (waitMs > 0) await sleep(waitMs + 1)
    batch.push({ kind: 'frame', frame, origin: { source: 'simulator', position: position++, receivedMicros: 0 } })
  }
  yield batch
}
