// Stores what this release writes, under test/fixtures/releases/<version>, so that later releases must open it.
//
//   npx node scripts/cut-fixtures.ts
import { existsSync, mkdtempDisposableSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { mkdir } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Store } from '../console/store/store.ts'
import { writeContainer } from '../ingest/index.ts'
import manifest from '../package.json' with { type: 'json' }
import { EmbeddedDriver } from '../runtime/embedded.ts'
import { encodeCheckpoint, offsetNote } from '../runtime/kafka/checkpoint.ts'
import { HistorySelection } from '../runtime/kafka/history-selection.ts'
import { MergedInput } from '../runtime/kafka/merged-input.ts'
import { appendOutput, emptyOutput, type Output } from '../runtime/task.ts'
import type { Schema } from '../schemas/avro.ts'
import { eventSchema, type MaintenanceEvent } from '../schemas/event.ts'
import { faultSchema } from '../schemas/fault.ts'
import { type Frame, frameSchema } from '../schemas/frame.ts'
import { healthSchema } from '../schemas/health.ts'
import { noProgress } from '../schemas/progress.ts'
import { rejectedSchema } from '../schemas/rejected.ts'
import { stateSchema } from '../schemas/state.ts'
import { DAY_MICROS } from '../schemas/time.ts'
import { encodeMessage } from '../schemas/wire.ts'
import { simulateTrain } from '../simulator/fleet.ts'
import { loadPlant } from '../simulator/plants.ts'
import {
  RELEASES,
  type StoredPositions,
  type StoredRecords,
  type StoredTask,
  writePacked,
} from '../test/releases/sets.ts'
import * as stories from '../test/releases/stories.ts'
import { eventAt } from '../test/support/gauge.ts'
import { defaultBundle, writeBundle } from '../workflows/bundles.ts'
import { SHIPPED_TOPOLOGIES } from '../workflows/catalogue.ts'
import { commissionFromFiles } from '../workflows/commission/sources.ts'
import type { Plan } from '../workflows/replay/plan.ts'
import { buildTopology } from '../workflows/topologies.ts'

const END_MICROS = Date.UTC(2026, 5, 1, 18) * 1000
/** Of the frames that are kept for a later release to carry on with. */
const NEXT_BYTES = 60_000
const COMMISSIONED = ['running-gear', 'brake']

const target = join(RELEASES, manifest.version)
if (existsSync(target)) {
  console.error(`${target} exists. A set never changes once its version is released: raise the version first.`)
  process.exit(2)
}

const base64Of = <T>(schema: Schema<T>, value: T): string => encodeMessage(schema, value).toString('base64')

async function simulated(name: string, faults: 'with-faults' | 'healthy'): Promise<Frame[]> {
  const plant = await loadPlant(name)
  const { cars, durationMicros, faults: shown } = plant.demo
  const injected = faults === 'healthy' ? [] : shown.map((fault) => ({ ...fault, trainNumber: 1 }))
  const run = { cars, startMicros: END_MICROS - durationMicros, durationMicros, seed: 'demo', faults: injected }
  return [...simulateTrain(plant, run, 1).frames]
}

/** The demo's train, stopped just before its end, with a backlog in the late lane and what people did to its faults. */
async function cutTask(folder: string, name: string, events: MaintenanceEvent[]): Promise<Output> {
  const { baselineMicros } = (await loadPlant(name)).demo
  const bundle = await defaultBundle(name)
  const driver = new EmbeddedDriver((await buildTopology(bundle, { baselineMicros })).topology)
  const frames = await simulated(name, 'with-faults')
  const frameBytes = encodeMessage(frameSchema, frames.at(-1)!).length
  // An odd number, so that some siblings are a frame ahead of the others.
  const next = frames.splice(-(Math.floor(NEXT_BYTES / frameBytes) | 1))
  const backlog = { ...frames[0], start: frames[0].start - DAY_MICROS }
  const output = await driver.run([...frames, backlog, { ...backlog, start: 5 }])

  const latest = (): Output['faults'] => [...new Map(output.faults.map((fault) => [fault.id, fault])).values()]
  const open = latest().find(({ state }) => state !== 'closed')
  if (!open) throw new Error(`The ${name} demo ends with no open fault.`)
  const signed = { train: open.train, part: open.part, topology: name, effective: END_MICROS, recorded: END_MICROS }
  const own = [
    eventAt(0, { ...signed, kind: 'fault-shelved', fault: open.id, until: END_MICROS + DAY_MICROS, note: 'On order' }),
    eventAt(0, { ...signed, kind: 'part-replaced', component: 'cover' }),
  ]
  events.push(...own)
  appendOutput(output, await driver.run(own))

  const state = driver.state()
  const lacking = driver.task.stores.keys().find((step) => !state.some((record) => record.step === step))
  if (lacking) throw new Error(`The ${name} demo gives the step "${lacking}" no state.`)
  await writeBundle(join(folder, 'bundles', name), bundle)
  writePacked(join(folder, `task-${name}.json.br`), {
    baselineMicros,
    state: state.map((record) => base64Of(stateSchema, { ...record, touched: END_MICROS })),
    lastFrame: base64Of(frameSchema, frames.at(-1)!),
    nextFrames: next.map((frame) => base64Of(frameSchema, frame)),
    openFaults: latest().flatMap((fault) => (fault.state === 'closed' ? [] : base64Of(faultSchema, fault))),
  } satisfies StoredTask)
  return output
}

async function cutCommissioned(folder: string, scratch: string, topology: string): Promise<void> {
  const history = join(scratch, `${topology}.avro`)
  await writeContainer(history, await simulated(topology, 'healthy'))
  const { baselineMicros } = (await loadPlant(topology)).demo
  const request = { topology, baselineMicros, budgetPerTrainDay: 1 / 2100, progress: noProgress, note() {} }
  const { bundle } = await commissionFromFiles({ ...request, files: [history] })
  await writeBundle(join(folder, 'commissioned', topology), bundle)
}

function cutRecords(folder: string, { health, faults, rejected }: Output, events: MaintenanceEvent[]): void {
  const stored = <T>(schema: Schema<T>, values: T[]): StoredRecords[string] =>
    values.map((value) => ({ bytes: base64Of(schema, value), shown: schema.display(value) as object }))
  const kinds = new Map(health.map((record) => [`${record.topology} ${record.status} ${record.late}`, record]))
  writePacked(join(folder, 'records.json.br'), {
    health: stored(healthSchema, [...kinds.values()]),
    faults: stored(faultSchema, faults),
    rejected: stored(rejectedSchema, rejected.slice(0, 1)),
    events: stored(eventSchema, events),
  } satisfies StoredRecords)
}

function cutDatabase(folder: string, scratch: string, { health, faults }: Output): void {
  const path = join(scratch, 'console.sqlite')
  {
    using store = new Store(path)
    store.resume(stories.CONSOLE_LOG)
    const byPart = Map.groupBy(health, ({ topology, part }) => `${topology} ${part}`)
    const newest = [...byPart.values()].flatMap((records) => records.filter(({ late }) => !late).slice(-2))
    store.apply({ health: newest, faults, positions: stories.CONSOLE_POSITIONS })
    writePacked(
      join(folder, 'console-health.json.br'),
      newest.map((record) => healthSchema.display(record)),
    )
  }
  writePacked(join(folder, 'console.sqlite.br'), readFileSync(path))
}

function cutPositions(folder: string): void {
  const bridge = new MergedInput<{ position: number }>([{ offset: 9, note: '' }], 0)
  // Only the first record has waited long enough, and it takes some later ones along.
  const records = [stories.bridgeRecord(9, 9), ...stories.bridgeFetch.records]
  bridge.take({ ...stories.bridgeFetch, records, askedAtMs: -1 }, records)
  const [bridgeOffset] = bridge.release(
    (_due, waiting) => new Set(waiting.filter(({ position }) => stories.BRIDGE_RELEASED.includes(position))),
  )
  const selection = new HistorySelection(stories.replayHistory, 100, undefined)
  selection.select([stories.replayFrame(5), stories.replayFrame(15)], 16)
  const spans = [{ fromOffset: 0, endOffset: 100 }]
  const plan: Plan = {
    formatVersion: 1,
    madeMicros: END_MICROS,
    fromMicros: END_MICROS - DAY_MICROS,
    toMicros: null,
    trains: ['T1'],
    ending: 'bounded',
    events: { topicId: stories.CHECKPOINT.eventsTopicId, endOffset: 2 },
    sources: [{ topology: 'brake', model: 'none', settings: '', topicId: stories.CHECKPOINT.inputTopicId, spans }],
  }
  const positions: StoredPositions = {
    checkpoint: encodeCheckpoint(stories.CHECKPOINT).toString('base64'),
    offsetNote: offsetNote('worker-1', stories.CHECKPOINT.eventOffset, stories.CHECKPOINT.inputOffset),
    bridgeOffset,
    replayPlan: JSON.stringify(plan),
    replaySelection: selection.save().toString('base64'),
  }
  writeFileSync(join(folder, 'positions.json'), `${JSON.stringify(positions, null, 2)}\n`)
}

await mkdir(RELEASES, { recursive: true })
using scratch = mkdtempDisposableSync(join(tmpdir(), 'wheeltapper-'))
// Beside its place, so that a set appears whole or not at all.
using staging = mkdtempDisposableSync(`${RELEASES}-`)
const folder = join(staging.path, 'set')
const all = emptyOutput()
const events: MaintenanceEvent[] = []
for (const name of SHIPPED_TOPOLOGIES) appendOutput(all, await cutTask(folder, name, events))
for (const name of COMMISSIONED) await cutCommissioned(folder, scratch.path, name)
cutRecords(folder, all, events)
cutDatabase(folder, scratch.path, all)
cutPositions(folder)
writeFileSync(join(folder, 'mapping.yaml'), stories.MAPPING)
renameSync(folder, target)
console.log(`Wrote ${target}.`)
