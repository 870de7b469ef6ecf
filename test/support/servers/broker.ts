import { randomBytes } from 'node:crypto'
import { mkdtemp, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { delimiter, join } from 'node:path'
import { brokerCount } from '../../../kafka/admin.ts'
import { Cluster } from '../../../kafka/cluster.ts'
import { launchContainer } from './docker.ts'
import { cachedFolder, type JavaProcess, launchJava, maven, runProgram, SMALL_JVM } from './java.ts'
import { freePorts, type Launched, LOOPBACK, type Server, whenAnswering } from './server.ts'

const KAFKA_VERSION = process.env.WHEELTAPPER_TEST_KAFKA_VERSION ?? '4.4.0'

export type Settings = Record<string, string | number>

export function singleNode(listenHost: string, port: number, controllerPort: number): Settings {
  return {
    'process.roles': 'broker,controller',
    'node.id': 1,
    'controller.quorum.voters': `1@${LOOPBACK}:${controllerPort}`,
    'controller.listener.names': 'CONTROLLER',
    listeners: `PLAINTEXT://${listenHost}:${port},CONTROLLER://${LOOPBACK}:${controllerPort}`,
    'advertised.listeners': `PLAINTEXT://${LOOPBACK}:${port}`,
    'offsets.topic.replication.factor': 1,
    'offsets.topic.num.partitions': 1,
    'transaction.state.log.replication.factor': 1,
    'transaction.state.log.min.isr': 1,
    'transaction.state.log.num.partitions': 1,
    // As on real clusters, so that a missing topic is noticed here too.
    'auto.create.topics.enable': 'false',
    'log.cleaner.dedupe.buffer.size': 8 << 20,
    // Housekeeping that takes minutes by default happens while a test watches.
    'group.initial.rebalance.delay.ms': 0,
    'group.min.session.timeout.ms': 1000,
    'transaction.abort.timed.out.transaction.cleanup.interval.ms': 500,
    'log.cleaner.backoff.ms': 500,
    'log.retention.check.interval.ms': 1000,
    'log.initial.task.delay.ms': 0,
  }
}

function launchInDocker(settings: Settings, port: number): Promise<Launched> {
  const environment = Object.entries(settings).map(([name, value]) => [
    `KAFKA_${name.toUpperCase().replaceAll('.', '_')}`,
    String(value),
  ])
  return launchContainer(`apache/kafka:${KAFKA_VERSION}`, port, Object.fromEntries(environment))
}

export const newClusterId = () => randomBytes(16).toString('base64url')

export function brokerJars(): Promise<string> {
  return cachedFolder(`kafka-${KAFKA_VERSION}`, async (folder) => {
    const kafka = `<groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>${KAFKA_VERSION}</version>`
    await writeFile(
      join(folder, 'pom.xml'),
      `<project><modelVersion>4.0.0</modelVersion><groupId>local</groupId><artifactId>broker</artifactId>
      <version>1</version><dependencies><dependency>${kafka}</dependency></dependencies></project>`,
    )
    await maven(folder, 'dependency:copy-dependencies', '-DoutputDirectory=.')
  })
}

export async function launchFromJars(
  settings: Settings,
  formatOptions: string[] = [],
  clusterId = newClusterId(),
  classFolders: string[] = [],
): Promise<JavaProcess> {
  const home = await mkdtemp(join(tmpdir(), 'wheeltapper-broker-'))
  const lines = Object.entries({ ...settings, 'log.dirs': 'data' }).map(([name, value]) => `${name}=${value}\n`)
  await writeFile(join(home, 'server.properties'), lines.join(''))
  const classPath = ['-cp', [join(await brokerJars(), '*'), ...classFolders].join(delimiter)]
  const format = ['format', `--cluster-id=${clusterId}`, '--config=server.properties']
  await runProgram('java', [...SMALL_JVM, ...classPath, 'kafka.tools.StorageTool', ...format, ...formatOptions], {
    cwd: home,
  })
  return launchJava(home, ['-Xmx768m', ...classPath, 'kafka.Kafka', 'server.properties'])
}

/** A real single-node Apache Kafka on loopback, with no data. Port 0 picks a free one. */
export async function startBroker(engine: 'docker' | 'java', wantedPort = 0): Promise<Server> {
  const [port, controllerPort] = await freePorts(wantedPort, 0)
  const launched =
    engine === 'docker'
      ? await launchInDocker(singleNode('0.0.0.0', port, controllerPort), port)
      : await launchFromJars(singleNode(LOOPBACK, port, controllerPort))
  return whenRegistered(launched, `${LOOPBACK}:${port}`)
}

export function whenRegistered(launched: Launched, address: string): Promise<Server> {
  return whenAnswering(launched, address, async () => {
    await using cluster = new Cluster({ brokers: [address] })
    if ((await brokerCount(cluster)) === 0) throw new Error('The broker has not registered yet.')
  })
}
