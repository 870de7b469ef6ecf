// Stands in for Redpanda: a real Kafka broker, behind a proxy that offers only the request versions in Redpanda's source.
import { once } from 'node:events'
import { type AddressInfo, connect, createServer, type Socket } from 'node:net'
import { onTestFinished } from 'vitest'
import { LOOPBACK } from './server.ts'

const [METADATA, FIND_COORDINATOR, API_VERSIONS] = [3, 10, 18]
/** By the request's number. */
const REDPANDA_VERSIONS: Record<number, number> = {
  0: 7,
  1: 11,
  2: 6,
  3: 8,
  9: 7,
  10: 3,
  11: 6,
  13: 4,
  14: 4,
  19: 6,
  20: 5,
  22: 3,
  23: 4,
  24: 3,
  25: 1,
  26: 3,
  28: 3,
  15: 5,
}

function onMessages(socket: Socket, take: (message: Buffer) => void) {
  let unread: Buffer = Buffer.alloc(0)
  socket.on('data', (chunk: Buffer) => {
    unread = Buffer.concat([unread, chunk])
    while (unread.length >= 4 && unread.length >= 4 + unread.readInt32BE(0)) {
      const message = unread.subarray(0, 4 + unread.readInt32BE(0))
      unread = unread.subarray(message.length)
      take(message)
    }
  })
}

function addressBytes(port: number) {
  const bytes = Buffer.concat([Buffer.from(LOOPBACK), Buffer.alloc(4)])
  bytes.writeInt32BE(port, LOOPBACK.length)
  return bytes
}

/** `broker` must be the only one of its cluster. `used` has each request's number, with its version. */
export async function startRedpandaProxy(broker: string) {
  const brokerPort = Number(broker.split(':')[1])
  const used = new Map<number, number>()
  const listener = createServer({ noDelay: true }, (client) => {
    const server = connect({ host: LOOPBACK, port: brokerPort, noDelay: true })
    client.on('error', () => {}).on('close', () => server.destroy())
    server.on('error', () => {}).on('close', () => client.destroy())
    const asked: number[] = []
    onMessages(client, (request) => {
      const [key, version] = [request.readInt16BE(4), request.readInt16BE(6)]
      used.set(key, Math.max(version, used.get(key) ?? 0))
      if (version > (REDPANDA_VERSIONS[key] ?? Infinity)) return void client.destroy()
      asked.push(key)
      server.write(request)
    })
    onMessages(server, (response) => {
      const key = asked.shift()
      if (key === API_VERSIONS) {
        for (let at = 14; at < response.length; at += 6)
          response.writeInt16BE(
            Math.min(response.readInt16BE(at + 4), REDPANDA_VERSIONS[response.readInt16BE(at)] ?? Infinity),
            at + 4,
          )
      }
      const at = key === METADATA || key === FIND_COORDINATOR ? response.indexOf(addressBytes(brokerPort)) : -1
      if (at >= 0) addressBytes(port).copy(response, at)
      client.write(response)
    })
  })
  await once(listener.listen(0, LOOPBACK), 'listening')
  onTestFinished(() => void listener.close())
  const { port } = listener.address() as AddressInfo
  return { address: `${LOOPBACK}:${port}`, used }
}
