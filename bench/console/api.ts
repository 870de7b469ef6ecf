// `serve` on Kafka: filling its database from the topics, and then answering.
import { mkdtempDisposableSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { median } from '../../algorithms/statistics.ts'
import { intoBatches, Producer } from '../../kafka/producer.ts'
import { topicWriter } from '../../runtime/kafka/topic-writer.ts'
import { faultSchema } from '../../schemas/fault.ts'
import { healthSchema } from '../../schemas/health.ts'
import type { Report } from '../../schemas/report.ts'
import { MINUTE_MICROS } from '../../schemas/time.ts'
import { connect } from '../../workflows/kafka/connection.ts'
import { type Launch, type Service, startService } from '../command.ts'
import { openSite, type Site } from '../fleet/site.ts'
import { madeUpFleet } from './made-up-fleet.ts'

const SIZES = [30, 300]
const MINUTES = 20
const PATHS = ['api/v1/fleet', 'api/v1/train?train=sim-011', 'api/v1/faults', 'api/v1/parts.csv', 'metrics']
const REPEATS = 7
/** The console keeps an answer for a second. */
const UNCACHED_AFTER_MS = 1100

/** A health record a minute from every part. Gives how many records there are. */
async function publishHistory({ kafka }: Site, trains: number): Promise<number> {
  await using connection = await connect(kafka)
  const { cluster, names } = connection
  const writeHealth = await topicWriter(cluster, undefined, names.health, healthSchema)
  const writeFault = await topicWriter(cluster, undefined, names.faults, faultSchema)
  const producer = await Producer.start(cluster)
  const nowMicros = Date.now() * 1000
  let count = 0
  for (let minutesAgo = MINUTES - 1; minutesAgo >= 0; minutesAgo--) {
    const { health, faults } = madeUpFleet(trains, nowMicros - minutesAgo * MINUTE_MICROS)
    const records = [...health.map(writeHealth), ...(minutesAgo === 0 ? faults.map(writeFault) : [])]
    await producer.send(intoBatches(records))
    count += records.length
  }
  return count
}

async function timeRequests(server: Service): Promise<number[]> {
  const spentMs = PATHS.map((): number[] => [])
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    for (const [index, path] of PATHS.entries()) {
      await server.pause(UNCACHED_AFTER_MS)
      const startedMs = performance.now()
      const response = await fetch(`${server.url}/${path}`)
      if (!response.ok) throw new Error(`${path} answered ${response.status}.`)
      await response.arrayBuffer()
      spentMs[index].push(performance.now() - startedMs)
    }
  }
  return spentMs.map(median)
}

export async function measureConsole(brokers: string, launch: Launch): Promise<Report> {
  const rows: number[][] = []
  for (const trains of SIZES) {
    using folder = mkdtempDisposableSync(join(tmpdir(), 'wheeltapper-bench-'))
    await using site = await openSite(brokers, [])
    const records = await publishHistory(site, trains)
    const args = ['serve', '--database', join(folder.path, 'console.sqlite'), ...site.flags]
    using filling = await startService(args, launch)
    const filled = await filling.stop()
    using answering = await startService(args, launch)
    const spentMs = await timeRequests(answering)
    const peakMegabytes = Math.max(filled.peakMegabytes, (await answering.stop()).peakMegabytes)
    rows.push([trains, records, records / filled.cpuSeconds, peakMegabytes, ...spentMs].map(Math.round))
  }
  const columns = ['Trains', 'Records', 'Stored/CPU-s', 'MB', ...PATHS.map((path) => `${path.split('?')[0]}, ms`)]
  return { title: 'The console', figures: {}, sections: [{ heading: 'Made-up records', table: { columns, rows } }] }
}
