import { type Context, Hono } from 'hono'
import { bodyLimit } from 'hono/body-limit'
import { compress } from 'hono/compress'
import { HTTPException } from 'hono/http-exception'
import { secureHeaders } from 'hono/secure-headers'
import { InputError } from '../../schemas/errors.ts'
import { collectMetrics } from '../metrics.ts'
import { type Caller, identify, type Tokens } from './access.ts'
import { describeApi } from './openapi.ts'
import { API_ROOT, type Operation, OPERATIONS, type Services } from './operations.ts'
import { FieldError, parseRequest } from './problems.ts'

const MAX_BODY_BYTES = 16 * 1024

export interface AppSettings {
  readonly services: Services
  readonly page: string
  readonly tokens: Tokens | undefined
  readonly onError: (error: unknown) => void
}

export function createApp({ services, page, tokens, onError }: AppSettings): Hono {
  const app = new Hono()
  app.use(secureHeaders({ xFrameOptions: 'DENY', strictTransportSecurity: false }), compress(), (context, next) => {
    context.header('cache-control', 'no-store')
    return next()
  })

  // These three hold nothing about the fleet, so they need no token.
  app.get('/', (context) => context.html(page))
  app.get('/healthz', (context) => context.text('ok\n'))
  app.get('/readyz', (context) =>
    services.sourceStatus().ready ? context.text('ready\n') : context.text('filling the database\n', 503),
  )

  app.get('/metrics', async (context) => {
    identify(context.req.raw, tokens)
    const registry = collectMetrics(services.fleet, services.sourceStatus())
    return context.body(await registry.metrics(), 200, { 'content-type': registry.contentType })
  })
  app.get(`${API_ROOT}/openapi.json`, (context) => {
    identify(context.req.raw, tokens)
    return context.json(describeApi())
  })
  const limit = bodyLimit({
    maxSize: MAX_BODY_BYTES,
    onError: (context) => context.json({ error: `Send at most ${MAX_BODY_BYTES} bytes.` }, 413),
  })
  for (const operation of OPERATIONS) {
    app.on(operation.method, API_ROOT + operation.path, limit, (context) =>
      respond(context, operation, services, identify(context.req.raw, tokens)),
    )
  }

  app.notFound((context) => context.json({ error: `There is no such address. See ${API_ROOT}/openapi.json.` }, 404))
  app.onError((error, context) => {
    if (error instanceof FieldError) return context.json({ error: error.message, field: error.field }, 400)
    if (error instanceof InputError) return context.json({ error: error.message }, 400)
    if (error instanceof HTTPException) {
      if (error.status === 401) context.header('www-authenticate', 'Bearer')
      if (error.cause) onError(error.cause)
      return context.json({ error: error.message }, error.status)
    }
    onError(error)
    return context.json({ error: 'The console failed. Its log says why.' }, 500)
  })
  return app
}

async function respond(context: Context, operation: Operation, services: Services, caller: Caller): Promise<Response> {
  const given = operation.method === 'get' ? context.req.query() : await bodyOf(context, caller)
  const answer = await operation.answer(parseRequest(operation.input, given), services, caller)
  if (operation.output !== 'csv') return context.json(answer, operation.method === 'get' ? 200 : 202)
  return context.body(answer as string, 200, {
    'content-type': 'text/csv; charset=utf-8',
    'content-disposition': `attachment; filename="${operation.path.slice(1)}"`,
  })
}

async function bodyOf(context: Context, caller: Caller): Promise<unknown> {
  if (caller.access !== 'write') throw new HTTPException(403, { message: 'This token may only read.' })
  // A form on another site cannot send this type, and a script there would need a permission that we never give.
  if (!/^application\/json\s*(;|$)/i.test(context.req.header('content-type') ?? '')) {
    throw new HTTPException(415, { message: 'Send JSON, with "Content-Type: application/json".' })
  }
  return context.req.json<unknown>().catch(() => {
    throw new InputError('bad-request', 'The body is not valid JSON.')
  })
}
