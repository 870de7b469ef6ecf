import { once } from 'node:events'
import { createServer, request, type RequestListener } from 'node:http'
import { createServer as createTlsServer, type ServerOptions } from 'node:https'
import type { AddressInfo } from 'node:net'
import { onTestFinished } from 'vitest'
import { registryUrl } from '../kafka.ts'
import { LOOPBACK } from './server.ts'

/** Stands before the real registry, to count requests, to ask for a password and to take it away. */
export async function startProxy(tls?: ServerOptions) {
  const proxy = {
    url: '',
    requests: 0,
    authorization: '',
    outage: undefined as 'reset' | 503 | 404 | undefined,
    /** As `name:password`. While there are none, anybody may do anything. */
    accounts: {} as Record<string, 'reads' | 'writes'>,
  }
  const real = new URL(registryUrl)
  const forward: RequestListener = (incoming, response) => {
    proxy.requests++
    const { authorization = '', ...headers } = incoming.headers
    proxy.authorization = authorization
    if (proxy.outage === 'reset') return void incoming.socket.destroy()
    if (proxy.outage) return void response.writeHead(proxy.outage).end('<html>No upstream</html>')
    const account = atob(authorization.slice('Basic '.length))
    const rights = Object.keys(proxy.accounts).length === 0 ? 'writes' : proxy.accounts[account]
    // As careless a refusal as a real proxy's may be.
    if (!rights) return void response.writeHead(401).end(`Nobody is ${account}`)
    if (rights === 'reads' && incoming.url!.endsWith('/versions')) return void response.writeHead(403).end(account)
    const target = { host: real.hostname, port: real.port, path: incoming.url, method: incoming.method, headers }
    incoming.pipe(request(target, (answer) => answer.pipe(response.writeHead(answer.statusCode!, answer.headers))))
  }
  const server = tls ? createTlsServer(tls, forward) : createServer(forward)
  await once(server.listen(0, LOOPBACK), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  proxy.url = `${tls ? 'https' : 'http'}://${LOOPBACK}:${(server.address() as AddressInfo).port}${real.pathname}`
  return proxy
}
