// Clients that share no code with ours: kafkajs, and librdkafka through kcat.
import { execFile, spawnSync } from 'node:child_process'
import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import kafkajs from 'kafkajs'
import { onTestFinished, type TestContext } from 'vitest'
import { brokers, freshPrefix } from './kafka.ts'
import { SKIPS_NOTHING } from './skips.ts'

export const runProgram = promisify(execFile)

const client = (broker = brokers) =>
  new kafkajs.Kafka({
    brokers: [broker],
    logLevel: kafkajs.logLevel.NOTHING,
    retry: { initialRetryTime: 20, retries: 10 },
  })

export async function kafkajsAdmin(broker = brokers) {
  const admin = client(broker).admin()
  await admin.connect()
  onTestFinished(() => admin.disconnect())
  return admin
}

export async function kafkajsProducer(kind: 'plain' | 'transactional') {
  const transactional = kind === 'transactional' && {
    transactionalId: freshPrefix(),
    idempotent: true,
    maxInFlightRequests: 1,
  }
  const producer = client().producer({ createPartitioner: kafkajs.Partitioners.DefaultPartitioner, ...transactional })
  await producer.connect()
  onTestFinished(() => producer.disconnect())
  return producer
}

/** Skips the test with a message where a program is missing, and under `.ci/run` fails it. */
export function needs(program: string, context: TestContext) {
  if (!spawnSync(program, ['-V']).error) return
  const message = `${program} is not installed`
  if (SKIPS_NOTHING) throw new Error(message)
  console.warn(`Skipping "${context.task.name}": ${message}`)
  context.skip(message)
}

export async function scratchFolder() {
  const folder = await mkdtemp(join(tmpdir(), 'wheeltapper-test-'))
  onTestFinished(() => rm(folder, { recursive: true, force: true }))
  return folder
}

/** Sends with librdkafka's defaults, among them its CRC32 partitioner. */
export async function sendWithKcat(topic: string, key: string, values: Buffer[], ...options: string[]) {
  const folder = await scratchFolder()
  const files = values.map((_, index) => join(folder, String(index)))
  await Promise.all(files.map((file, index) => writeFile(file, values[index])))
  await runProgram('kcat', [
    '-P',
    '-b',
    brokers,
    '-t',
    topic,
    '-k',
    key,
    '-X',
    'enable.idempotence=true',
    ...options,
    ...files,
  ])
}
