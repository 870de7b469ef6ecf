// The console: follows a source of records into its store, and serves the page, the API and the fleet's metrics.
import { once } from 'node:events'
import { createServer, type Server } from 'node:http'
import { type AddressInfo, isIPv6 } from 'node:net'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { getRequestListener } from '@hono/node-server'
import { InputError, messageOf } from '../schemas/errors.ts'
import { isLoopback, readTokens } from './api/access.ts'
import { createApp } from './api/app.ts'
import type { Services } from './api/operations.ts'
import { createRecorder } from './api/recorder.ts'
import type { QuantitiesByTopology } from './contents.ts'
import { type Clock, Fleet } from './fleet.ts'
import { renderPage } from './page.ts'
import type {
  EventHistoryReader,
  EventSink,
  Link,
  RecordBatch,
  RecordSource,
  WorkerReport,
  WorkerWatch,
} from './source.ts'
import { Store } from './store/store.ts'

export type { EventSink, LogIdentity, Positions, RecordBatch, RecordSource, WorkerWatch } from './source.ts'

export interface ConsoleSettings {
  readonly source: RecordSource
  /** Without one, the console only shows. */
  readonly sink?: EventSink
  /** Without one, a repeated event or an orphaned fault gets no warning. */
  readonly history?: EventHistoryReader
  /** Without one, stopped workers show only as stale parts, and an event that does nothing stays pending. */
  readonly watch?: WorkerWatch
  readonly quantities?: QuantitiesByTopology
  readonly clock: Clock
  /** Loopback unless given. Any other address needs `tokensFile`. */
  readonly host?: string
  /** 0 takes any free port. */
  readonly port: number
  readonly tokensFile?: string
  /** Temporary unless given. */
  readonly database?: string
  readonly staleAfterMicros?: number
  /** Told of a request that failed through no fault of its caller. */
  readonly onError?: (error: unknown) => void
}

export interface RunningConsole extends AsyncDisposable {
  readonly url: string
  /** Resolves when the source ends or the console is closed, and rejects if the source or the database fails. */
  readonly followed: Promise<void>
  close(): Promise<void>
}

export async function startConsole(settings: ConsoleSettings): Promise<RunningConsole> {
  const { source, sink, clock, host = '127.0.0.1', port, tokensFile, onError = console.error } = settings
  if (tokensFile === undefined && !isLoopback(host)) {
    throw new InputError('needs-tokens', `Others could reach the console on "${host}". Name them with --tokens FILE.`)
  }
  const tokens = tokensFile === undefined ? undefined : await readTokens(tokensFile)
  const page = await renderPage('wheeltapper', { kind: 'live', quantities: settings.quantities ?? {} })

  await using resources = new AsyncDisposableStack()
  const store = resources.use(new Store(settings.database))
  const records = { health: 0, fault: 0 }
  let link: Link = 'catching-up'
  const take = (batch: RecordBatch): void => {
    store.apply(batch)
    records.health += batch.health.length
    records.fault += batch.faults.length
  }
  let workers: WorkerReport = {}
  const fleet = new Fleet(store, clock, settings.staleAfterMicros)
  const services: Services = {
    fleet,
    clock: clock === 'data' ? 'data' : 'wall',
    sourceStatus: () => ({ link, ready: store.isComplete, records }),
    workers: () => workers,
    record:
      sink &&
      createRecorder({ fleet, sink, history: settings.history, take: (batch) => take({ ...batch, link }), onError }),
  }
  const app = createApp({ services, page, tokens, onError })
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false })
  const server = createServer((request, response) => void listener(request, response))
  const url = await listen(server, host, port)

  const stopping = new AbortController()
  const follow = async (): Promise<void> => {
    const { signal } = stopping
    for await (const batch of source({
      signal,
      resume: (log) => store.resume(log),
      isComplete: () => store.isComplete,
    })) {
      if (signal.aborted) return
      take(batch)
      link = batch.link ?? 'current'
      // A source that never waits would otherwise starve the requests.
      await nextTurn()
    }
    if (link === 'catching-up' && !signal.aborted) take({ health: [], faults: [] })
    link = 'current'
  }
  const watchWorkers = async (): Promise<void> => {
    const topologies = (): string[] => [
      ...new Set(fleet.overview().trains.flatMap((train) => train.topologies.map(({ topology }) => topology))),
    ]
    for await (const report of settings.watch?.(stopping.signal, topologies) ?? []) {
      if (stopping.signal.aborted) return
      // By the report before, so that what the workers published with those offsets has had time to arrive.
      if (link === 'current' && workers.eventOffsets) store.markEventsRead(workers.eventOffsets)
      if (report.events?.length) store.apply({ health: [], faults: [], events: report.events, link })
      workers = report
    }
  }
  const followed = follow()
  const watched = watchWorkers().catch(onError)
  const settled = followed.catch(() => (link = 'lost'))
  resources.defer(async () => {
    stopping.abort()
    server.close().closeAllConnections()
    await Promise.all([settled, watched])
  })
  const held = resources.move()
  const close = (): Promise<void> => held.disposeAsync()
  return { url, followed, close, [Symbol.asyncDispose]: close }
}

async function listen(server: Server, host: string, port: number): Promise<string> {
  // With no host, Node takes every address, of IPv6 too where the system has that.
  await once(server.listen(port, host === '*' ? undefined : host), 'listening').catch((error: unknown) => {
    throw new InputError('cannot-listen', `The console cannot start: ${messageOf(error)}. Set --port or --host.`)
  })
  return `http://${isIPv6(host) ? `[${host}]` : host === '*' ? 'localhost' : host}:${(server.address() as AddressInfo).port}/`
}
