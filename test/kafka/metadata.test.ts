import { once } from 'node:events'
import { type AddressInfo, createServer } from 'node:net'
import * as kafka from '@platformatic/kafka'
import { expect, it } from 'vitest'
import { brokerCount } from '../../kafka/admin.ts'
import { Cluster } from '../../kafka/cluster.ts'

it('names the request that an older broker lacks, where that broker would only hang up', async () => {
  await using old = createServer((socket) =>
    socket.on('data', (request: Buffer) => {
      // Metadata up to version 7, as in Kafka 2.2.
      const versions = kafka.Writer.create().appendInt32(request.readInt32BE(8)).appendInt16(0).appendInt32(1)
      socket.write(versions.appendInt16(3).appendInt16(0).appendInt16(7).prependLength().buffer)
    }),
  )
  await once(old.listen(0, '127.0.0.1'), 'listening')
  await using cluster = new Cluster({ brokers: [`127.0.0.1:${(old.address() as AddressInfo).port}`] })
  await expect(brokerCount(cluster)).rejects.toThrow(/versions 0 to 7 of Metadata, and wheeltapper needs 10 or 8/)
})
