// The console: follows a source of records into its store, and serves the page, the API and the fleet's metrics.
import { once } from 'node:events'
import { createServer, type Server } from 'node:http'
import { type AddressInfo, isIPv6 } from 'node:net'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { getRequestListener } from '@hono/node-server'
import { HTTPException } from 'hono/http-exception'
import { InputError, messageOf } from '../schemas/errors.ts'
import { NO_HISTORY } from '../schemas/event-warnings.ts'
import { isLoopback, readTokens } from './api/access.ts'
import { createApp } from './api/app.ts'
import type { Services } from './api/operations.ts'
import { type Clock, Fleet } from './fleet.ts'
import { renderPage } from './page.ts'
import type { EventHistoryReader, EventSink, Link, RecordBatch, RecordSource } from './source.ts'
import { Store } from './store/store.ts'

export type { EventSink, LogIdentity, Positions, RecordBatch, RecordSource } from './source.ts'

export interface ConsoleSettings {
  readonly source: RecordSource
  /** Without one, the console only shows. */
  readonly sink?: EventSink
  /** Without one, a repeated event or an orphaned fault gets no warning. */
  readonly history?: EventHistoryReader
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
  const page = await renderPage('wheeltapper', { kind: 'live' })

  await using resources = new AsyncDisposableStack()
  const store = resources.use(new Store(settings.database))
  const records = { health: 0, fault: 0 }
  let link: Link = 'catching-up'
  const take = (batch: RecordBatch): void => {
    store.apply(batch)
    records.health += batch.health.length
    records.fault += batch.faults.length
  }
  const services: Services = {
    fleet: new Fleet(store, clock, settings.staleAfterMicros),
    clock: clock === 'data' ? 'data' : 'wall',
    sourceStatus: () => ({ link, ready: store.isComplete, records }),
    async history(train, faults) {
      try {
        return (await settings.history?.(train, faults)) ?? NO_HISTORY
      } catch (error) {
        // The event is still recorded, with fewer warnings.
        onError(error)
        return NO_HISTORY
      }
    },
    record:
      sink &&
      (async (event) => {
        const caused = await sink(event).catch((cause: unknown) => {
          throw new HTTPException(503, { message: 'It could not be recorded. Try again shortly.', cause })
        })
        if (caused) take(caused)
      }),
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
  const followed = follow()
  const settled = followed.catch(() => (link = 'lost'))
  resources.defer(async () => {
    stopping.abort()
    server.close().closeAllConnections()
    await settled
  })
  const held = resources.move()
  const close = (): Promise<void> => held.disposeAsync()
  return { url, followed, close, [Symbol.asyncDispose]: close }
}

async function listen(server: Server, host: string, port: number): Promise<string> {
  await once(server.listen(port, host), 'listening').catch((error: unknown) => {
    throw new InputError('cannot-listen', `The console cannot start: ${messageOf(error)}. Set --port or --host.`)
  })
  return `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}/`
}
