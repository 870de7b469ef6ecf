// The console on Kafka: health and faults come from their topics, and what people record goes to the events topic.
import { homedir } from 'node:os'
import { join } from 'node:path'
import { type ConsoleSettings, type RecordSource, type RunningConsole, startConsole } from '../console/index.ts'
import { pause } from '../kafka/waiting.ts'
import { namesUnder } from '../runtime/kafka/names.ts'
import { InputError, messageOf } from '../schemas/errors.ts'
import type { KafkaSettings } from './kafka/connection.ts'
import { readEventHistory } from './kafka/event-history.ts'
import { writeEvent } from './kafka/events.ts'
import { followOutputs, identifyOutputs } from './kafka/follow.ts'

const RETRY_MS = 2000

export interface ServeLog {
  info(message: string): void
  warn(message: string): void
}

export interface ServeRequest extends Omit<ConsoleSettings, 'source' | 'sink' | 'history' | 'clock' | 'onError'> {
  readonly kafka: KafkaSettings
  /** The default is `data` for a replay's prefix, and otherwise `wall`. */
  readonly clock?: ConsoleSettings['clock']
  readonly log: ServeLog
}

export function serve(request: ServeRequest): Promise<RunningConsole> {
  const { kafka, log } = request
  // Refuses a bad prefix before a file is named after it.
  namesUnder(kafka.prefix)
  const isReplay = kafka.prefix.includes('.replay.')
  const cache = process.env.XDG_CACHE_HOME || join(homedir(), '.cache')
  return startConsole({
    ...request,
    clock: request.clock ?? (isReplay ? 'data' : 'wall'),
    database: request.database ?? join(cache, 'wheeltapper', `console-${kafka.prefix}.sqlite`),
    source: kafkaSource(kafka, log),
    // A replay takes its events from the live prefix, so nothing would read one that was written under its own.
    sink: isReplay ? undefined : (event) => writeEvent(kafka, event),
    history: (train, faults) => readEventHistory(kafka, train, faults),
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
        const from = reader.resume({ name: kafka.prefix, generation: await identifyOutputs(kafka) })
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
