import { once } from 'node:events'
import { type AddressInfo, createServer } from 'node:net'
import * as kafka from '@platformatic/kafka'
import { expect, it } from 'vitest'
import { brokerCount } from '../../kafka/admin.ts'
import { Cluster } from '../../kafka/cluster.ts'

it('names the request that an older broker lacks, where that broker would only hang up', async () => {
  await using old = createServer((socket) =>
    socket.on('data', (request: Buffer) => {
      // Produce up to version 8, as in Kafka 2.7.
      const versions = kafka.Writer.create().appendInt32(request.readInt32BE(8)).appendInt16(0).appendInt32(1)
      socket.write(versions.appendInt16(0).appendInt16(0).appendInt16(8).prependLength().buffer)
    }),
  )
  await once(old.listen(0, '127.0.0.1'), 'listening')
  await using cluster = new Cluster({ brokers: [`127.0.0.1:${(old.address() as AddressInfo).port}`] })
  await expect(brokerCount(cluster)).rejects.toThrow(/version 9 of Produce. It must be Apache Kafka 3.0 or later/)
})
