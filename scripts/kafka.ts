// `npm run kafka`: the broker and registry that the tests use, for trying things. Their data goes when they stop.
import { Command } from 'commander'
import { wholeNumber } from '../cli/options.ts'
import { messageOf } from '../schemas/errors.ts'
import { findEngine, NO_ENGINE, startServers } from '../test/support/servers/index.ts'

const { port, registryPort } = new Command('npm run kafka --')
  .description('Runs Apache Kafka and a schema registry on loopback until interrupted.')
  .option('--port <port>', "the broker's port; 0 picks a free one", wholeNumber(0, 65_535), 9092)
  .option('--registry-port <port>', "the registry's port; 0 picks a free one", wholeNumber(0, 65_535), 8081)
  .parse()
  .opts<{ port: number; registryPort: number }>()

const interrupted = new Promise((resolve) => {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, resolve)
})

try {
  const engine = await findEngine()
  if (!engine) throw new Error(NO_ENGINE)
  console.error(`Starting Kafka and a schema registry with ${engine}...`)
  const servers = await startServers(engine, port, registryPort)
  console.log(`Ready: --brokers ${servers.brokers} --registry ${servers.registry}`)
  console.error('The registry is optional. Ctrl-C stops both and deletes their data.')
  // Signal handlers alone do not keep Node running.
  const keepAlive = setInterval(() => {}, 60_000)
  await interrupted
  clearInterval(keepAlive)
  await servers.stop()
} catch (error) {
  const taken = (error as NodeJS.ErrnoException).code === 'EADDRINUSE'
  console.error(messageOf(error), taken ? '\nChoose others: npm run kafka -- --port N --registry-port N' : '')
  process.exitCode = 1
}
