import type { Command } from 'commander'
import { topologyNames } from '../../workflows/catalogue.ts'
import { Worker } from '../../workflows/kafka/worker.ts'
import { loadTopologies } from '../../workflows/topologies.ts'
import { addKafkaOptions, kafkaSettingsOf, topologiesOf } from '../kafka-options.ts'
import { coresOption } from '../options.ts'
import { addTopologyOptions, topologyChoicesOf } from '../topology-options.ts'
import { addServiceOptions, runService } from '../worker-options.ts'

const EXAMPLE = `
Give --cores, or start more workers, to share the load. SIGTERM or Ctrl-C commits,
stores state and hands the partitions over. Logs are JSON lines on standard error.

Example:
  wheeltapper run running-gear --baseline 15m --until-idle`

export function define(command: Command): void {
  command
    .description(
      'Assess frames from Kafka, and publish health and faults exactly once. Serves /metrics, /healthz and /readyz.',
    )
    .argument('[topologies...]', `default: ${topologyNames().join(', ')}`)
    .addOption(coresOption())
  addTopologyOptions(addKafkaOptions(addServiceOptions(command)))
    .addHelpText('after', EXAMPLE)
    .action((names: string[]) =>
      runService(command, async (options) => {
        const loaded = await loadTopologies(topologiesOf(names), await topologyChoicesOf(command))
        const topologies = loaded.map(({ topology }) => topology)
        const models = Object.fromEntries(topologies.map(({ name, model }) => [name, model]))
        return { supervisor: new Worker(kafkaSettingsOf(command), topologies, options), facts: { models } }
      }),
    )
}
