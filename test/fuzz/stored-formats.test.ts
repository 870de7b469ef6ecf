import { ok } from 'node:assert'
import { cpSync, mkdtempDisposableSync, readFileSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll } from 'vitest'
import { EmbeddedDriver } from '../../runtime/embedded.ts'
import { decodeCheckpoint } from '../../runtime/kafka/checkpoint.ts'
import { pathToNaN } from '../../runtime/state-store.ts'
import { Task } from '../../runtime/task.ts'
import { sealBundle } from '../../schemas/bundle.ts'
import { stateSchema } from '../../schemas/state.ts'
import { decodeSingleObject, encodeMessage } from '../../schemas/wire.ts'
import { readBundle } from '../../workflows/bundles.ts'
import { SHIPPED_TOPOLOGIES } from '../../workflows/catalogue.ts'
import { buildTopology } from '../../workflows/topologies.ts'
import { CHECKPOINT } from '../releases/stories.ts'
import { openStoredTask, openWorkingTask } from '../releases/tasks.ts'
import { damageBytes, damageJson, damageText } from './damage.ts'
import { fuzz } from './fuzz.ts'
import { newestSet } from '../releases/sets.ts'

const tasks = await Promise.all(SHIPPED_TOPOLOGIES.map((name) => openWorkingTask(name)))

fuzz('state records', 1000, (random) => {
  const { topology, state } = random.pick(tasks)
  const record = random.pick(state)
  const message =
    random.next() < 0.3
      ? damageBytes(encodeMessage(stateSchema, record), random)
      : encodeMessage(stateSchema, { ...record, payload: damageBytes(record.payload, random) })
  const task = new Task(topology)
  task.restore([decodeSingleObject(stateSchema, message)])
  // What was restored must be fit to store again, or the worker would fail at each checkpoint.
  for (const store of task.stores.values()) {
    for (const slot of store.slots()) ok(store.isSound(slot.state) || pathToNaN(slot.state) !== undefined)
  }
})

fuzz('checkpoints', 1000, (random) => {
  const good = { formatVersion: 1, ...CHECKPOINT }
  const text = random.next() < 0.5 ? damageText(JSON.stringify(good), random) : JSON.stringify(damageJson(good, random))
  const { inputOffset, eventOffset, partitionCount } = decodeCheckpoint(Buffer.from(text))
  ok([inputOffset, eventOffset, partitionCount].every((value) => Number.isSafeInteger(value) && value >= 0))
})

const scratch = mkdtempDisposableSync(join(tmpdir(), 'wheeltapper-fuzz-'))
afterAll(() => scratch.remove())
cpSync(join(newestSet(), 'commissioned/brake'), scratch.path, { recursive: true })
const manifest = JSON.parse(readFileSync(join(scratch.path, 'bundle.json'), 'utf8'))

fuzz("a bundle's manifest", 200, async (random) => {
  writeFileSync(join(scratch.path, 'bundle.json'), JSON.stringify(damageJson(manifest, random)))
  await buildTopology(await readBundle(scratch.path))
})

const commissioned = await openStoredTask(newestSet(), 'brake', 'commissioned')

for (const [cases, { bundle, nextFrames }, title] of [
  [60, tasks[0], 'running-gear'],
  [15, tasks[1], 'suspension'],
  [100, commissioned, 'commissioned brake'],
  [25, tasks[3], 'traction'],
] as const) {
  fuzz(`a ${title} bundle that was edited and sealed again`, cases, async (random) => {
    const [name, good] = random.pick([...bundle.files])
    const damaged = name.endsWith('.json')
      ? Buffer.from(JSON.stringify(damageJson(JSON.parse(String(good)), random)))
      : /\.(yaml|bif)$/.test(name)
        ? Buffer.from(damageText(String(good), random))
        : damageBytes(good, random)
    const { topology } = await buildTopology(sealBundle(bundle.manifest, new Map([...bundle.files, [name, damaged]])))
    await new EmbeddedDriver(topology).run(nextFrames)
  })
}
