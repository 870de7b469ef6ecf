import { type Command, Option } from 'commander'
import { toAvsc } from '../../schemas/avro.ts'
import { topologyNames } from '../../workflows/catalogue.ts'
import {
  DEFAULT_PARTITIONS,
  planPermissions,
  type PlannedTopic,
  planTopics,
  ROLES,
} from '../../workflows/kafka/topic-plan.ts'
import { ensureTopics } from '../../workflows/kafka/topics.ts'
import { addKafkaOptions, kafkaSettingsOf, topologiesOf } from '../kafka-options.ts'
import { durationMicros, jsonOption, wholeNumber } from '../options.ts'
import { formatTable, note, print, printJson } from '../output.ts'

interface Options {
  readonly prefix: string
  readonly partitions?: number
  readonly replication?: number
  readonly retention?: number
  readonly json?: true
}

export function define(command: Command): void {
  const create = addTopicOptions(command.command('create'))
    .description('Create the topics that are missing, and register their schemas. Safe to repeat.')
    .option(
      '--replication <number>',
      'copies of each partition (default: 3, or the number of brokers)',
      wholeNumber(1, 99),
    )
  create.action(async (names: string[], options: Options) => {
    const topics = await ensureTopics(kafkaSettingsOf(create), {
      topologies: topologiesOf(names),
      partitionCount: options.partitions,
      replicas: options.replication,
      retentionMicros: options.retention,
    })
    if (topics.some(({ outcome }) => outcome === 'existed'))
      note('Topics that existed keep their partitions and settings.')
    const refusals = topics.flatMap(({ name, refused }) => refused.map((refusal) => ({ name, ...refusal })))
    for (const same of Map.groupBy(refusals, ({ setting, wanted }) => `${setting}=${wanted}`).values()) {
      const { setting, wanted, used, reason, cost } = same[0]
      const names = same.map(({ name }) => name).join(', ')
      note(`The cluster refused ${setting}=${wanted} for ${names}: ${reason}. Using ${used ?? 'its default'}. ${cost}`)
    }
    if (options.json) return printJson(topics)
    const rows = topics.map(({ name, partitionCount, outcome, schemaId }) => [
      name,
      partitionCount,
      outcome,
      schemaId ?? '-',
    ])
    print(formatTable({ columns: ['Topic', 'Partitions', 'Outcome', 'Schema id'], rows }))
  })

  addTopicOptions(command.command('list'))
    .description("Print the topics, their settings and the ACLs needed, for a cluster's owners. Needs no broker.")
    .action((names: string[], options: Options) => {
      const topics = planTopics(options.prefix, topologiesOf(names), options.retention)
      const permissions = planPermissions(options.prefix, topologiesOf(names))
      const countOf = ({ partitions }: PlannedTopic): number =>
        partitions === 'one' ? 1 : (options.partitions ?? DEFAULT_PARTITIONS)
      if (options.json) {
        const described = topics.map((topic) => ({
          name: topic.name,
          partitionCount: countOf(topic),
          settings: { ...topic.required, ...topic.suggested },
          schema: topic.schema ? toAvsc(topic.schema) : null,
        }))
        return printJson({ topics: described, permissions })
      }
      const textOf = (settings: object): string =>
        Object.entries(settings)
          .map((pair) => pair.join('='))
          .join(' ')
      const topicRows = topics.map((topic) => [
        topic.name,
        countOf(topic),
        textOf(topic.required),
        textOf(topic.suggested),
      ])
      const aclRows = permissions.map((acl) => [
        acl.role,
        acl.resource,
        acl.pattern,
        acl.name,
        acl.operations.join(', '),
      ])
      print(`${formatTable({ columns: ['Topic', 'Partitions', 'Required', 'Suggested'], rows: topicRows })}\n`)
      print(`${formatTable({ columns: ['Role', 'Runs'], rows: Object.entries(ROLES) })}\n`)
      print(formatTable({ columns: ['ACLs for', 'Resource', 'Pattern', 'Name', 'Operations'], rows: aclRows }))
    })
}

function addTopicOptions(command: Command): Command {
  return addKafkaOptions(command)
    .argument('[topologies...]', `default: ${topologyNames().join(', ')}`)
    .option(
      '--partitions <number>',
      `the most workers that can share a topology (default: ${DEFAULT_PARTITIONS}, or as many as its state has)`,
      wholeNumber(1, 10_000),
    )
    .addOption(
      new Option(
        '--retention <duration>',
        'how long frames are kept after they arrive (default: 7d, and 2d for vibration)',
      ).argParser(durationMicros),
    )
    .addOption(jsonOption())
}
