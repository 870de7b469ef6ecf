import { startBroker } from './broker.ts'
import { hasDockerEngine } from './docker.ts'
import { hasJava } from './java.ts'
import { startRegistry } from './registry.ts'

export const NO_ENGINE = 'A real Kafka broker needs a running Docker engine, or Java 17 or later with Maven.'

export interface Servers {
  readonly brokers: string
  readonly registry: string
  stop(): Promise<unknown>
}

/** How this machine can run the servers. WHEELTAPPER_TEST_ENGINE=java passes over Docker. */
export async function findEngine(): Promise<'docker' | 'java' | undefined> {
  if (process.env.WHEELTAPPER_TEST_ENGINE !== 'java' && (await hasDockerEngine())) return 'docker'
  return hasJava() ? 'java' : undefined
}

/** Starts a broker and a registry side by side. If either fails, neither is left running. */
export async function startServers(engine: 'docker' | 'java', brokerPort = 0, registryPort = 0): Promise<Servers> {
  const starts = await Promise.allSettled([startBroker(engine, brokerPort), startRegistry(engine, registryPort)])
  const running = starts.flatMap((start) => (start.status === 'fulfilled' ? [start.value] : []))
  const stop = (): Promise<unknown> => Promise.all(running.map((server) => server.stop()))
  const failure = starts.find((start) => start.status === 'rejected')
  if (!failure) return { brokers: running[0].address, registry: running[1].address, stop }
  await stop()
  throw failure.reason
}
