import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { type Launched, LOOPBACK } from './server.ts'

const ENGINE_SOCKETS = [
  '/var/run/docker.sock',
  join(homedir(), '.docker/run/docker.sock'),
  join(homedir(), '.docker/desktop/docker.sock'),
  join(process.env.XDG_RUNTIME_DIR ?? '/run', 'docker.sock'),
]

export async function hasDockerEngine(): Promise<boolean> {
  if (!process.env.DOCKER_HOST && !ENGINE_SOCKETS.some((socket) => existsSync(socket))) return false
  const { getContainerRuntimeClient } = await import('testcontainers')
  return getContainerRuntimeClient().then(
    () => true,
    () => false,
  )
}

/** Starts a container whose `port` is published under the same number, on loopback only. */
export async function launchContainer(
  image: string,
  port: number,
  environment: Record<string, string>,
): Promise<Launched> {
  const { GenericContainer } = await import('testcontainers')
  class LoopbackContainer extends GenericContainer {
    // Testcontainers would publish the port on every interface, and these servers ask for no password.
    protected override async beforeContainerCreated(): Promise<void> {
      this.hostConfig.PortBindings = { [`${port}/tcp`]: [{ HostIp: LOOPBACK, HostPort: String(port) }] }
    }
  }
  const container = await new LoopbackContainer(image)
    .withExposedPorts({ container: port, host: port })
    .withEnvironment(environment)
    .withStartupTimeout(240_000)
    .start()
  return { failure: () => undefined, stop: () => container.stop() }
}
