// Today's code against what each release stored. Nothing here depends on how a detector is tuned or trained.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { healthOf, NOON_MICROS } from '../../bench/console/made-up-fleet.ts'
import { Fleet } from '../../console/fleet.ts'
import { Store } from '../../console/store/store.ts'
import { loadMapping, openFiles } from '../../ingest/index.ts'
import type { Topology } from '../../operators/topology.ts'
import manifest from '../../package.json' with { type: 'json' }
import { EmbeddedDriver } from '../../runtime/embedded.ts'
import { decodeCheckpoint, eventOffsetIn } from '../../runtime/kafka/checkpoint.ts'
import { HistorySelection } from '../../runtime/kafka/history-selection.ts'
import { MergedInput } from '../../runtime/kafka/merged-input.ts'
import { MessageDecoder } from '../../kafka/message-decoder.ts'
import { Task } from '../../runtime/task.ts'
import type { Schema } from '../../schemas/avro.ts'
import { baselinesOf } from '../../schemas/bundle.ts'
import { replacedComponentOf } from '../../schemas/replacement.ts'
import { stateKeyOf, type StateRecord } from '../../schemas/state.ts'
import { decodeSingleObject, encodeMessage } from '../../schemas/wire.ts'
import { changesInFolder } from '../../workflows/export/sources.ts'
import { Timeline } from '../../workflows/export/timeline.ts'
import { RECORD_SCHEMAS } from '../../workflows/kafka/read.ts'
import { scratchFile } from '../console/support.ts'
import { fileOf, folderOf, RECEIVED_MICROS, valuesOf } from '../ingest/files.ts'
import { eventAt } from '../support/gauge.ts'
import { bytesOf, readPacked, readPackedJson, releases, type StoredPositions, type StoredRecords } from './sets.ts'
import * as stories from './stories.ts'
import { openStoredTask } from './tasks.ts'

const SHARED_STEPS = ['roster', 'sequence', 'sensors', 'silence', 'faults', 'health']

/** Other state may be dropped when a detector's parameters change. This may not, and none may be refused or altered. */
function expectRestoredWhole(topology: Topology, records: StateRecord[]) {
  const task = new Task(topology)
  const dropped = [...task.restore(records).keys()]
  const baselines = topology.steps.flatMap((step) =>
    step.kind === 'keyed' && step.state.role === 'baseline' ? step.name : [],
  )
  expect(baselines.filter((name) => !records.some(({ step }) => step === name))).toEqual([])
  expect(dropped.filter((step) => [...SHARED_STEPS, ...baselines].includes(step))).toEqual([])
  const kept = [...task.stores.values()].flatMap((store) => store.snapshot())
  const byKey = new Map(kept.map((record) => [stateKeyOf(record), record]))
  for (const record of records.filter(({ step }) => !dropped.includes(step))) {
    const { version, payload } = byKey.get(stateKeyOf(record))!
    if (version === record.version) expect(payload.equals(record.payload), stateKeyOf(record)).toBe(true)
  }
}

it('this version has its set: run scripts/cut-fixtures.ts after raising it', () => {
  expect(releases().map(({ version }) => version)).toContain(manifest.version)
})

describe.each(releases())('what $version stored', ({ folder }) => {
  const records = readPackedJson<StoredRecords>(folder, 'records.json.br')
  const positions = JSON.parse(readFileSync(join(folder, 'positions.json'), 'utf8')) as StoredPositions

  it.each(readdirSync(join(folder, 'bundles')))('%s: state is restored whole, and carries on', async (name) => {
    const { topology, state, resume, lastFrame, nextFrames, openFaults } = await openStoredTask(folder, name)
    expectRestoredWhole(topology, state)

    const driver = resume()
    const { counts, health, faults } = await driver.run([lastFrame, ...nextFrames])
    expect(counts).toEqual({ duplicate: 1, processed: nextFrames.length, rejected: 0 })
    expect(health.filter(({ late, reason }) => late || /learn/i.test(reason ?? ''))).toEqual([])
    expect(openFaults.length).toBeGreaterThan(0)
    for (const { id, train, part, condition, component, since } of openFaults) {
      const sameFault = faults.filter((f) => f.part === part && f.condition === condition && f.component === component)
      expect(sameFault.filter((fault) => fault.id !== id)).toEqual([])
      const micros = RECEIVED_MICROS - 1e13
      const place = { train, part, topology: name, effective: micros, recorded: micros }
      const replaced = replacedComponentOf({ condition, component }, [])
      const applied = await driver.run([
        eventAt(1, { ...place, kind: 'fault-acknowledged', fault: id }),
        eventAt(2, { ...place, kind: 'part-replaced', component: replaced }),
      ])
      expect(applied.faults.filter((fault) => fault.id === id)).toMatchObject([
        { state: 'acknowledged', condition, since },
        { state: 'closed', condition, since },
      ])
    }
  })

  it.each(readdirSync(join(folder, 'commissioned')))('%s: a commissioned bundle seeds baselines', async (name) => {
    const { bundle, topology, nextFrames } = await openStoredTask(folder, name, 'commissioned')
    expectRestoredWhole(topology, baselinesOf(bundle))
    const learning = async (runnable: Topology) => {
      // Each frame again and again, since the stored ones are too few for an assessment from empty state.
      const spanMicros = nextFrames.at(-1)!.start + nextFrames.at(-1)!.durationMicros - nextFrames[0].start
      const frames = [0, 1, 2, 3].flatMap((turn) =>
        nextFrames.map((f) => ({ ...f, start: f.start + turn * spanMicros })),
      )
      const driver = new EmbeddedDriver(runnable)
      const { health } = await driver.run(frames)
      const seeded = new Set(baselinesOf(bundle).map(stateKeyOf))
      const payloads = driver.state().flatMap((record) => (seeded.has(stateKeyOf(record)) ? [record.payload] : []))
      return { bytes: Buffer.concat(payloads), isLearning: health.some(({ reason }) => /learning/i.test(reason ?? '')) }
    }
    const [seeded, empty] = [await learning(topology), await learning({ ...topology, seeds: [] })]
    expect(seeded.bytes.length).toBeGreaterThan(0)
    expect(seeded.bytes.equals(empty.bytes)).toBe(false)
    expect(seeded.isLearning).toBe(false)
  })

  it.each(Object.entries(RECORD_SCHEMAS))('%s records are read without a registry', (kind, schema: Schema<any>) => {
    const decoder = new MessageDecoder(schema, undefined)
    expect(records[kind].length).toBeGreaterThan(0)
    const shown = records[kind].map(({ bytes }) => schema.display(decoder.decodeNow(bytesOf(bytes))))
    expect(JSON.parse(JSON.stringify(shown))).toMatchObject(records[kind].map((record) => record.shown))
  })

  it.each(['health', 'faults'] as const)('%s records have every field of today, by either reader', (kind) => {
    const schema: Schema<any> = RECORD_SCHEMAS[kind]
    const decoder = new MessageDecoder(schema, undefined)
    for (const message of records[kind].map(({ bytes }) => bytesOf(bytes))) {
      const value = decodeSingleObject(schema, message)
      expect(decoder.decodeNow(message)).toEqual(value)
      // A topic holds both kinds, one after the other.
      expect(decoder.decodeNow(encodeMessage(schema, value))).toEqual(value)
    }
  })

  it("the console's database is migrated once, and then takes a part's components", () => {
    const path = scratchFile('console.sqlite')
    writeFileSync(path, readPacked(folder, 'console.sqlite.br'))
    const health = { ...readPackedJson<any[]>(folder, 'console-health.json.br')[0], components: ['A1', 'sensor'] }
    {
      using store = new Store(path)
      store.apply({ health: [healthOf({ ...health, time: NOON_MICROS })], faults: [] })
    }
    using reopened = new Store(path)
    expect(new Fleet(reopened, 'data').part(health)?.components).toEqual(['A1', 'sensor'])
  })

  it("the console's database keeps its history, faults and place", () => {
    const path = scratchFile('console.sqlite')
    writeFileSync(path, readPacked(folder, 'console.sqlite.br'))
    using store = new Store(path)
    expect([store.resume(stories.CONSOLE_LOG), store.isComplete]).toEqual([stories.CONSOLE_POSITIONS, true])
    const fleet = new Fleet(store, 'data')
    for (const health of readPackedJson<any[]>(folder, 'console-health.json.br')) {
      const { train, topology, part } = health
      const history = fleet.history({ train, topology, part }).items
      expect(history.findLast(({ time }) => time === health.time)).toMatchObject({ model: health.model })
      expect(history.length).toBeLessThanOrEqual(2)
    }
    const decoder = new MessageDecoder(RECORD_SCHEMAS.faults, undefined)
    for (const [id, changes] of Map.groupBy(records.faults, ({ shown }) => (shown as any).id as string)) {
      const { condition, component } = changes.at(-1)!.shown as any
      expect(fleet.fault(id)).toMatchObject({
        actions: [],
        ...changes.at(-1)!.shown,
        changes: changes.map(() => ({ condition, component })),
      })
      const closed = { ...(decoder.decodeNow(bytesOf(changes.at(-1)!.bytes)) as any), state: 'closed' }
      store.apply({ health: [], faults: [closed] })
      expect(fleet.fault(id)).toMatchObject({ state: 'closed', changes: { length: changes.length + 1 } })
    }
  })

  it('health.jsonl and faults.jsonl can be exported', async () => {
    const linesOf = (kind: string) => records[kind].map(({ shown }) => `${JSON.stringify(shown)}\n`).join('')
    using timeline = new Timeline()
    await timeline.fill(
      changesInFolder(folderOf({ 'health.jsonl': linesOf('health'), 'faults.jsonl': linesOf('faults') })),
    )
    using store = new Store()
    for (const batch of timeline.reader()(Infinity)) store.apply(batch)
    const { items } = new Fleet(store, 'data').faults({ state: 'all' })
    expect(new Set(items.map(({ id }) => id))).toEqual(new Set(records.faults.map(({ shown }) => (shown as any).id)))
  })

  it('a worker resumes at its checkpoint', () => {
    expect(decodeCheckpoint(bytesOf(positions.checkpoint))).toMatchObject(stories.CHECKPOINT)
    expect(eventOffsetIn(positions.offsetNote)).toBe(stories.CHECKPOINT.eventOffset)
  })

  it('the bridge sends only what it had not sent', () => {
    const input = new MergedInput([positions.bridgeOffset], 0)
    expect(input.partitions[0].nextOffset).toBe(10)
    expect(input.unreleased(stories.bridgeFetch).map(({ position }) => position)).toEqual([10, 13, 15])
  })

  it('a replay applies only the events that it had not applied', () => {
    const selection = new HistorySelection(stories.replayHistory, 100, bytesOf(positions.replaySelection))
    expect(selection.select([stories.replayFrame(25)], 26)).toEqual([
      stories.replayHistory.events[1],
      stories.replayFrame(25),
    ])
  })

  it('a mapping gives the same readings', async () => {
    const mapping = await loadMapping(join(folder, 'mapping.yaml'))
    const files = await openFiles([fileOf(stories.MAPPED_TABLE)], { mapping, receivedMicros: RECEIVED_MICROS })
    const frames = (await Array.fromAsync(files.batches)).flat().flatMap((i) => (i.kind === 'frame' ? i.frame : []))
    files.close()
    expect(frames[0]).toMatchObject({ train: '377-101', part: 'car3/bogie1', start: Date.UTC(2026, 2, 1, 7) * 1000 })
    expect(valuesOf(frames, 'speed')).toEqual([36, 72, 108, 144])
    expect(valuesOf(frames, 'A1.temperature')).toEqual([31.5, 32.5, 33.5, Number.NaN])
  })
})
