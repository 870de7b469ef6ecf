import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import type { Registry } from '@prometheus-io/client'

export interface Probes {
  readonly metrics: Pick<Registry, 'metrics' | 'contentType'>
  /** Why the process is not doing its work, a line for each reason. Empty when it is. */
  problems(): readonly string[]
}

export interface ProbeServer extends AsyncDisposable {
  readonly url: string
}

/**
 * Serves `/metrics`, `/healthz` (the process answers) and `/readyz` (it is at work). Port 0 picks a free one.
 * The host `*` is every address, of IPv6 too where the system has that.
 */
export async function serveProbes(probes: Probes, host: string, port: number): Promise<ProbeServer> {
  const answer = async (path: string): Promise<[status: number, body: string, type?: string]> => {
    if (path === '/metrics') return [200, await probes.metrics.metrics(), probes.metrics.contentType]
    if (path === '/healthz') return [200, 'alive\n']
    if (path !== '/readyz') return [404, 'Try /metrics, /healthz or /readyz.\n']
    const problems = probes.problems()
    return problems.length === 0 ? [200, 'ready\n'] : [503, `${problems.join('\n')}\n`]
  }
  const server = createServer((request, response) => {
    answer(request.url!.split('?')[0]).then(
      ([status, body, type = 'text/plain; charset=utf-8']) =>
        response.writeHead(status, { 'content-type': type, 'x-content-type-options': 'nosniff' }).end(body),
      () => response.writeHead(500).end(),
    )
  })
  await once(server.listen(port, host === '*' ? undefined : host), 'listening')
  const bound = server.address() as AddressInfo
  return {
    url: `http://${bound.family === 'IPv6' ? `[${bound.address}]` : bound.address}:${bound.port}`,
    [Symbol.asyncDispose]() {
      server.closeAllConnections()
      return server[Symbol.asyncDispose]()
    },
  }
}
