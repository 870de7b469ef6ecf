import { once } from 'node:events'
import { createServer, type IncomingHttpHeaders, request, type RequestListener } from 'node:http'
import { createServer as createTlsServer, type ServerOptions } from 'node:https'
import type { AddressInfo } from 'node:net'
import { onTestFinished } from 'vitest'
import { Registry } from '../../../kafka/registry.ts'
import type { AvroJson } from '../../../schemas/avro.ts'
import { freshPrefix, registryUrl } from '../kafka.ts'
import { LOOPBACK } from './server.ts'

/** Stands before the real registry, to count requests, to ask for a password and to take it away. */
export async function startProxy(tls?: ServerOptions) {
  const proxy = {
    url: '',
    requests: 0,
    authorization: '',
    headers: {} as IncomingHttpHeaders,
    outage: undefined as 'reset' | 'login-page' | 'broken-off' | 302 | 404 | 503 | undefined,
    /** By path: answers in Confluent's form, for schemas that the real registry would not take. */
    canned: {} as Record<string, object>,
    /** Given to the next requests to register, as status and message. */
    refusals: [] as [number, string][],
    /** As `name:password` or `Bearer token`. While there are none, anybody may do anything. */
    accounts: {} as Record<string, 'reads' | 'writes'>,
  }
  const real = new URL(registryUrl)
  const forward: RequestListener = (incoming, response) => {
    proxy.requests++
    const { authorization = '', ...headers } = incoming.headers
    proxy.authorization = authorization
    proxy.headers = headers
    if (proxy.outage === 'reset') return void incoming.socket.destroy()
    if (proxy.outage === 'login-page') return void response.end('<html>Sign in</html>')
    if (proxy.outage === 'broken-off') {
      return void response.writeHead(200, { 'content-length': 99 }).write('{"sch', () => incoming.socket.destroy())
    }
    if (proxy.outage) return void response.writeHead(proxy.outage).end('<html>No upstream</html>')
    const account = authorization.startsWith('Basic ') ? atob(authorization.slice('Basic '.length)) : authorization
    const rights = Object.keys(proxy.accounts).length === 0 ? 'writes' : proxy.accounts[account]
    // As careless a refusal as a real proxy's may be.
    if (!rights) return void response.writeHead(401).end(`Nobody is ${account}`)
    if (rights === 'reads' && incoming.url!.endsWith('/versions')) return void response.writeHead(403).end(account)
    const path = decodeURIComponent(incoming.url!.slice(real.pathname.length))
    const canned = proxy.canned[path] ?? proxy.canned[path.split('?')[0]]
    if (canned) return void response.end(JSON.stringify(canned))
    const [status, message] = (incoming.url!.endsWith('/versions') && proxy.refusals.shift()) || []
    if (status) return void response.writeHead(status).end(JSON.stringify({ error_code: status, message }))
    const target = { host: real.hostname, port: real.port, path: incoming.url, method: incoming.method, headers }
    incoming.pipe(request(target, (answer) => answer.pipe(response.writeHead(answer.statusCode!, answer.headers))))
  }
  const server = tls ? createTlsServer(tls, forward) : createServer(forward)
  await once(server.listen(0, LOOPBACK), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  proxy.url = `${tls ? 'https' : 'http'}://${LOOPBACK}:${(server.address() as AddressInfo).port}${real.pathname}`
  return proxy
}

/** Registers as the product does, which outlasts Apicurio's collisions with tests that run alongside. */
export async function registerSchema(schema: object, subject = freshPrefix()) {
  return (await Registry.open({ url: registryUrl })).registerJson(subject, schema as AvroJson)
}
