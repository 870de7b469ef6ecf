// Joins a task to the Kafka driver: bytes to inputs on the way in, and records and state to bytes on the way out.
import type { Logger } from 'pino'
import type { LogRecord } from '../../kafka/log-record.ts'
import type { OutgoingRecord } from '../../kafka/producer.ts'
import { UNKNOWN_SCHEMA } from '../../kafka/readers-by-id.ts'
import type { Topology } from '../../operators/topology.ts'
import { FAULTS_STEP } from '../../operators/verdict/faults.ts'
import type { Ledger } from '../../operators/verdict/ledger.ts'
import type { Fault } from '../../schemas/fault.ts'
import type { Health } from '../../schemas/health.ts'
import type { Input } from '../../schemas/input.ts'
import type { Rejected } from '../../schemas/rejected.ts'
import { stateKeyOf, stateSchema } from '../../schemas/state.ts'
import { encodeMessage } from '../../schemas/wire.ts'
import { claimSpareMemory } from '../garbage.ts'
import { emptyOutput, type Output, type StepObserver, Task } from '../task.ts'
import type { Checkpoint } from './checkpoint.ts'
import { type InputDecoder, unreadable } from './input-decoder.ts'
import { groupByKey } from './key-groups.ts'
import type { InputGuard } from './missing-registry.ts'
import { EVENT_SCREENING } from './names.ts'
import { DATA_LOST, type PartitionLogic, type Pipeline } from './pipeline.ts'
import { decodeState } from './state-topic.ts'
import { TaskTrains } from './task-trains.ts'
import type { TopicWriter } from './topic-writer.ts'

/** What all pipelines of a worker share. */
export interface PipelineServices {
  /** Each pipeline needs its own, because a schema id may mean another schema on another topic. */
  readonly decoder: InputDecoder
  readonly writers: {
    readonly health: TopicWriter<Health>
    readonly faults: TopicWriter<Fault>
    readonly rejected: TopicWriter<Rejected>
  }
  readonly faultsTopicId?: string
  readonly log: Logger
  readonly observer?: {
    stepsOf(pipeline: string): StepObserver
    /** Input that is processed again after a restore is not counted again. */
    processed(pipeline: string, records: readonly LogRecord[], output: Output): void
  }
}

export interface Route {
  readonly group: string
  readonly inputTopic: string
  readonly eventsTopic?: string
  readonly stateTopic: string
  readonly spanOf?: Pipeline['spanOf']
  readonly guard?: InputGuard
  /** For a topology whose last step gives data. */
  readonly writeResult?: TopicWriter<{ readonly train: string }>
  /** `saved` is what the partition's selection gave at the last checkpoint. */
  readonly openSelection?: (partition: number, saved: Buffer | undefined) => Selection
}

/** Stands between a partition and its task, and may drop, cut or add inputs. */
export interface Selection {
  /** Called before `select`, with the trains that the partition holds. */
  prepare(trains: ReadonlySet<string>, nextOffset: number): Promise<void>
  select(inputs: readonly Input[], nextOffset: number): readonly Input[]
  save(): Buffer
  /** Gives how many of the train's past events have been applied, for the partition that will `adopt` it. */
  remove(train: string): number
  adopt(train: string, pastEventCount: number): void
}

/** No step's key can equal it, since those are JSON arrays. */
const SELECTION_KEY = 'selection'

/** A second pass might not reject these again, and its state would then disagree with what was published. */
const UNREPEATABLE = new Set([UNKNOWN_SCHEMA, 'step-failed'])

export function topologyPipeline(topology: Topology, route: Route, services: PipelineServices): Pipeline {
  const identity = { name: topology.name, ...route }
  return {
    ...identity,
    faultsTopicId: services.faultsTopicId,
    open: (partition, state, checkpoint) => openTask(topology, route, services, partition, state, checkpoint),
    recordLoss: lossRecorder(identity, services),
  }
}

function openTask(
  topology: Topology,
  route: Route,
  services: PipelineServices,
  partition: number,
  state: ReadonlyMap<string, Buffer>,
  { partitionCount, trains: listed }: Pick<Checkpoint, 'partitionCount' | 'trains'>,
): PartitionLogic {
  const { decoder, writers, log, observer } = services
  const { writeResult } = route
  const task = new Task(topology, observer?.stepsOf(topology.name))
  const selection = route.openSelection?.(partition, state.get(SELECTION_KEY))
  const stored = [...state].flatMap(([key, value]) => (key === SELECTION_KEY ? [] : decodeState(value)))
  const unused = task.restore(stored)
  if (unused.size > 0) {
    const steps = Object.fromEntries(unused)
    log.warn({ topology: topology.name, steps }, 'These steps start afresh: their state was for other parameters.')
  }
  // The state of removed steps is deleted. If a later bundle brought a step back, its old state would be out of date.
  let orphans = stored.filter(({ step }) => !task.stores.has(step)).map((address) => ({ address, record: null }))
  const eventSource = `${route.eventsTopic}/0`
  const trains = new TaskTrains(task, listed, selection, decoder)
  return {
    trains,
    async process(records, pass, nextOffset, lag) {
      await route.guard?.(records)
      const inputs: Input[] = []
      // By index, since an iterator in an async function makes an object for each record.
      for (let index = 0; index < records.length; index++) {
        const record = records[index]
        if (record.source === eventSource) {
          const input = await decoder.event(record)
          // Every task reads every event, so unusable ones are left for the screening pipeline to reject once.
          if (input.kind === 'event') inputs.push(input)
        } else {
          const input = decoder.frameNow(record) ?? (await decoder.frame(record))
          inputs.push(partitionCount > 1 ? checkKey(input, record) : input)
        }
      }
      const strangers = trains.strangersIn(inputs)
      await selection?.prepare(strangers.union(trains.held), nextOffset)
      const output = await task.processAndCompress(
        selection?.select(inputs, nextOffset) ?? inputs,
        Math.floor(performance.now() / 1000),
        lag === 'far-behind' && claimSpareMemory() === 'granted' ? 'speed' : 'memory',
      )
      // These are always committed with a checkpoint, so any that a second pass finds is new.
      const unrepeatable = output.rejected.filter(({ code }) => UNREPEATABLE.has(code))
      const outputs = output.faults.map(writers.faults)
      if (pass === 'first') {
        for (const health of output.health) outputs.push(writers.health(health))
        if (writeResult) for (const { value } of output.results) outputs.push(writeResult(value as { train: string }))
        for (const rejected of output.rejected) outputs.push(writers.rejected(rejected))
        observer?.processed(topology.name, records, output)
      } else if (unrepeatable.length > 0) {
        for (const rejected of unrepeatable) outputs.push(writers.rejected(rejected))
        observer?.processed(topology.name, [], { ...emptyOutput(), rejected: unrepeatable })
      }
      const isUrgent = output.faults.length > 0 || unrepeatable.length > 0
      // Other partitions learn from the checkpoint that a train is here.
      const hasNewTrain = trains.hold(strangers)
      return { outputs, checkpoint: isUrgent || hasNewTrain ? 'now' : 'later' }
    },
    // Grouped by train, a train's state is loaded into the processor's cache once, and not for every frame.
    regroup(records) {
      // With one partition the key need not be the train. A selection goes by the log's order.
      if (partitionCount === 1 || selection) return undefined
      if (!records.every((record) => decoder.hasKnownHeader(record))) return undefined
      const groups = groupByKey(records)
      return task.areTrainsIndependent(records, groups.length) ? groups.flat() : undefined
    },
    checkpoint() {
      const changes = [...orphans, ...task.checkpoint()]
      orphans = []
      trains.dropForgotten()
      const records = changes.map(({ address, record }) => ({
        key: stateKeyOf(address),
        value: record && encodeMessage(stateSchema, record),
      }))
      return selection ? [...records, { key: SELECTION_KEY, value: selection.save() }] : records
    },
    openFaults: () =>
      [...(task.stores.get(FAULTS_STEP)?.slots() ?? [])].flatMap(({ state }) =>
        (state as Ledger).open.map(({ fault }) => writers.faults(fault)),
      ),
    keyCount: () => task.stores.values().reduce((count, { size }) => count + size, selection ? 1 : 0),
  }
}

/** Under any other key a train's frames scatter, and several tasks would each assess a share of them. */
function checkKey(input: Input, record: LogRecord): Input {
  if (input.kind !== 'frame' || record.hasKey(input.frame.train)) return input
  const reason = `The record's key must be its train, "${input.frame.train}", as UTF-8 text.`
  return unreadable('wrong-key', reason, input.origin)
}

/** Rejects each unusable event. It has a group of its own, so that this happens once however many topologies run. */
export function eventScreeningPipeline(group: string, eventsTopic: string, services: PipelineServices): Pipeline {
  const identity = { name: EVENT_SCREENING, group, inputTopic: eventsTopic }
  const task = new Task({ name: identity.name, steps: [] })
  const logic: PartitionLogic = {
    async process(records) {
      const unusable: Input[] = []
      for (const record of records) {
        const input = await services.decoder.event(record)
        if (input.kind === 'unreadable') unusable.push(input)
      }
      const output = await task.process(unusable)
      services.observer?.processed(identity.name, records, output)
      return { outputs: output.rejected.map(services.writers.rejected), checkpoint: 'later' }
    },
    checkpoint: () => [],
  }
  return { ...identity, open: () => logic, recordLoss: lossRecorder(identity, services) }
}

export function lossRecorder(
  { name, inputTopic }: Pick<Pipeline, 'name' | 'inputTopic'>,
  { writers }: { readonly writers: Pick<PipelineServices['writers'], 'rejected'> },
): Pipeline['recordLoss'] {
  return (partition, position, reason): OutgoingRecord =>
    writers.rejected({
      topology: name,
      source: `${inputTopic}/${partition}`,
      position,
      train: null,
      part: null,
      code: DATA_LOST,
      reason,
      bytes: Buffer.alloc(0),
      truncated: false,
    })
}
