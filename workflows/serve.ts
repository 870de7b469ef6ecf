// The console on Kafka: health and faults come from their topics, and what people record goes to the events topic.
import { homedir } from 'node:os'
import { join } from 'node:path'
import {
  type ConsoleSettings,
  type RecordSource,
  type RunningConsole,
  startConsole,
  type WorkerWatch,
} from '../console/index.ts'
import { pause } from '../kafka/waiting.ts'
import { namesUnder } from '../runtime/kafka/names.ts'
import { InputError, messageOf } from '../schemas/errors.ts'
import { loadQuantities, topologyNames } from './catalogue.ts'
import { connect, type KafkaSettings } from './kafka/connection.ts'
import { readEventHistory } from './kafka/event-history.ts'
import { writeEvent } from './kafka/events.ts'
import { followOutputs, outputTopicIds } from './kafka/follow.ts'
import { DEFAULT_LATE_AFTER_MS, eventsSince, workerProgress } from './kafka/watch-workers.ts'
import { readPlan } from './replay/plan.ts'
import { replayIn, replayStatus } from './replay/status.ts'

const RETRY_MS = 2000
const WATCH_EVERY_MS = 2000

export interface ServeLog {
  info(message: string): void
  warn(message: string): void
}

export interface ServeRequest extends Omit<
  ConsoleSettings,
  'source' | 'sink' | 'history' | 'watch' | 'clock' | 'onError'
> {
  readonly kafka: KafkaSettings
  /** The default is `data` for a replay's prefix, and otherwise `wall`. */
  readonly clock?: ConsoleSettings['clock']
  readonly log: ServeLog
  /** How long a frame may wait for a worker before the page says so. */
  readonly lateAfterMs?: number
}

export async function serve(request: ServeRequest): Promise<RunningConsole> {
  const { kafka, log } = request
  // Refuses a bad prefix before a file is named after it.
  namesUnder(kafka.prefix)
  const isReplay = replayIn(kafka.prefix) !== undefined
  const cache = process.env.XDG_CACHE_HOME || join(homedir(), '.cache')
  return startConsole({
    ...request,
    clock: request.clock ?? (isReplay ? 'data' : 'wall'),
    database: request.database ?? join(cache, 'wheeltapper', `console-${kafka.prefix}.sqlite`),
    source: kafkaSource(kafka, log),
    // A replay takes its events from the live prefix, so nothing would read one that was written under its own.
    sink: isReplay ? undefined : (event) => writeEvent(kafka, event),
    history: (train, faults) => readEventHistory(kafka, train, faults),
    watch: isReplay ? replayWatch(kafka, log) : workerWatch(request),
    quantities: await loadQuantities(),
    onError: (error) => log.warn(`A request failed: ${messageOf(error)}`),
  })
}

/** Retries for ever once the store has data. Before that it throws, since a setting is probably wrong. */
function kafkaSource(kafka: KafkaSettings, log: ServeLog): RecordSource {
  return async function* (reader) {
    const { signal } = reader
    let hasBeenCurrent = false
    let said: string | undefined
    const say = (level: keyof ServeLog, message: string): void => {
      if (message !== said) log[level](message)
      said = message
    }
    for (; !signal.aborted; await pause(RETRY_MS, signal)) {
      try {
        const ids = await outputTopicIds(kafka)
        const from = reader.resume({
          name: kafka.prefix,
          generation: Object.values(ids).join(' '),
          topics: Object.keys(ids),
        })
        for await (const { caughtUp, ...batch } of followOutputs(kafka, from, signal, (problem) => log.warn(problem))) {
          yield { ...batch, link: caughtUp ? 'current' : 'catching-up' }
          say('info', caughtUp ? 'Up to date.' : 'Reading health and faults.')
          hasBeenCurrent ||= caughtUp
        }
      } catch (error) {
        if (signal.aborted) return
        if (!hasBeenCurrent && (error instanceof InputError || !reader.isComplete())) throw error
        say('warn', `${messageOf(error)} Showing what is stored, and trying again.`)
        yield { health: [], faults: [], link: 'lost' }
      }
    }
  }
}

function workerWatch({ kafka, log, lateAfterMs = DEFAULT_LATE_AFTER_MS }: ServeRequest): WorkerWatch {
  const warn = warnOnce(log)
  return async function* (signal, topologies) {
    for (let offset = 0; !signal.aborted; await pause(RETRY_MS, signal)) {
      try {
        await using connection = await connect(kafka)
        for (; !signal.aborted; await pause(WATCH_EVERY_MS, signal)) {
          const { events, end } = await eventsSince(kafka, connection, offset)
          const request = { shown: topologies(), others: topologyNames(), lateAfterMs, onForbidden: warn }
          yield { events, ...(await workerProgress(connection, request)) }
          offset = end.offset
        }
      } catch (error) {
        warn(error)
        yield { unchecked: topologies() }
      }
    }
  }
}

function replayWatch(kafka: KafkaSettings, log: ServeLog): WorkerWatch {
  const warn = warnOnce(log)
  const unknown = { name: replayIn(kafka.prefix)!.name, from: null, to: null, trains: null, done: null }
  return async function* (signal) {
    for (; !signal.aborted; await pause(RETRY_MS, signal)) {
      yield { replay: unknown }
      try {
        const plan = await readPlan(kafka)
        if (!plan) continue
        await using connection = await connect(kafka)
        for (; !signal.aborted; await pause(WATCH_EVERY_MS, signal)) {
          yield { replay: await replayStatus(connection, kafka.prefix, plan) }
        }
      } catch (error) {
        warn(error)
      }
    }
  }
}

function warnOnce(log: ServeLog): (error: unknown) => void {
  const said = new Set<string>()
  return (error) => {
    const problem = `The workers' progress cannot be read. ${messageOf(error)}`
    if (!said.has(problem)) log.warn(problem)
    said.add(problem)
  }
}
