// The memory of a worker's tasks against their number of keys, and after floods of names. Each is a process of its own.
//
//   npx node bench/limits/keys.ts [TOPOLOGY...]
import { execFileSync } from 'node:child_process'
import { MAX_PARTS_PER_TRAIN, MAX_TRAINS_PER_TASK } from '../../operators/admission/roster.ts'
import { Task } from '../../runtime/task.ts'
import type { Frame } from '../../schemas/frame.ts'
import type { Input } from '../../schemas/input.ts'
import { newestSet } from '../../test/releases/sets.ts'
import { openStoredTask } from '../../test/releases/tasks.ts'
import { SHIPPED_TOPOLOGIES } from '../../workflows/catalogue.ts'
import { used } from '../usage.ts'

const PARTITIONS = 12
const TRAINS = 300
const CASES = ['fleet', 'tenfold', 'train-flood', 'part-flood'] as const

interface Memory {
  readonly parts: number
  /** After a full collection, less what the process held before it had any key. */
  readonly heldMegabytes: number
  readonly peakMegabytes: number
}

function heldBytes(): number {
  gc!()
  gc!()
  const { heapUsed, external } = process.memoryUsage()
  return heapUsed + external
}

/** Every train is a copy of the stored one, which has its baselines and open faults, and sends a frame of each part. */
async function measure(name: string, kind: (typeof CASES)[number]): Promise<Memory> {
  const { topology, state, nextFrames } = await openStoredTask(newestSet(), name)
  const oneOfEach = [...Map.groupBy(nextFrames, ({ part }) => part).values()].map(([frame]) => frame)
  const origin = { source: 'bench', position: 0, receivedMicros: Date.now() * 1000 }
  const feed = async (task: Task, frames: Frame[]): Promise<void> => {
    await task.processAndCompress(
      frames.map((frame): Input => ({ kind: 'frame', frame, origin })),
      0,
    )
    task.checkpoint()
  }
  await feed(new Task(topology), oneOfEach)
  const before = heldBytes()
  const tasks = Array.from({ length: PARTITIONS }, () => new Task(topology))
  const trains = { fleet: TRAINS, tenfold: 10 * TRAINS, 'train-flood': 0, 'part-flood': TRAINS / PARTITIONS }[kind]
  for (let index = 0; index < trains; index++) {
    const [task, train] = [tasks[kind === 'part-flood' ? 0 : index % PARTITIONS], `train-${index}`]
    task.restore(state.map((record) => ({ ...record, train })))
    const strays = Array.from({ length: kind === 'part-flood' ? MAX_PARTS_PER_TRAIN : 0 }, (_, at) => `stray-${at}`)
    const frames = [...oneOfEach, ...strays.map((part) => ({ ...oneOfEach[0], part }))]
    await feed(
      task,
      frames.map((frame) => ({ ...frame, train })),
    )
  }
  for (let index = 0; kind === 'train-flood' && index < 2 * MAX_TRAINS_PER_TASK; index += 100) {
    await feed(
      tasks[0],
      Array.from({ length: 100 }, (_, at) => ({ ...oneOfEach[0], train: `stray-${index + at}` })),
    )
  }
  const heldMegabytes = (heldBytes() - before) / 1e6
  const parts = tasks.reduce((sum, { stores }) => sum + [...stores.get('sequence')!.slots()].length, 0)
  return { parts, heldMegabytes, peakMegabytes: used().peakMegabytes }
}

const [first, ...rest] = process.argv.slice(2)
if (first === '--case') console.log(JSON.stringify(await measure(rest[0], rest[1] as (typeof CASES)[number])))
else {
  for (const name of first ? [first, ...rest] : SHIPPED_TOPOLOGIES) {
    for (const kind of CASES) {
      const output = execFileSync(process.execPath, ['--expose-gc', import.meta.filename, '--case', name, kind])
      const { parts, heldMegabytes, peakMegabytes } = JSON.parse(String(output)) as Memory
      console.log(
        `${name} ${kind}: ${parts} parts hold ${heldMegabytes.toFixed(1)} MB, peak ${peakMegabytes.toFixed(0)} MB`,
      )
    }
  }
}
