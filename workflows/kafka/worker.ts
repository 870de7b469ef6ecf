import type { Topology } from '../../operators/topology.ts'
import { missingRegistryGuard } from '../../runtime/kafka/missing-registry.ts'
import { EVENT_SCREENING } from '../../runtime/kafka/names.ts'
import { topicWriter } from '../../runtime/kafka/topic-writer.ts'
import { eventScreeningPipeline, topologyPipeline } from '../../runtime/kafka/topology-pipeline.ts'
import { PipelineWorker } from '../../runtime/kafka/worker.ts'
import { InputError } from '../../schemas/errors.ts'
import type { KafkaSettings } from './connection.ts'
import { type MemberFactory, servicesOf, Supervisor, type WorkerOptions } from './supervisor.ts'
import { planTopics } from './topic-plan.ts'
import { TopicWatch } from './topic-watch.ts'

export type { WorkerOptions }

/** Runs topologies on Kafka: for each, one member of its consumer group. */
export class Worker extends Supervisor {
  constructor(kafka: KafkaSettings, topologies: readonly Topology[], options: WorkerOptions) {
    if (topologies.some(({ name }) => name === EVENT_SCREENING)) {
      throw new InputError('bad-name', `A topology cannot be named "${EVENT_SCREENING}", since that group is taken.`)
    }
    const createMembers: MemberFactory = async (connection, settings, metrics) => {
      const { cluster, registry, names } = connection
      const newServices = await servicesOf(connection, settings.log, metrics)
      const pipelines = [eventScreeningPipeline(names.group(EVENT_SCREENING), names.events, newServices())]
      for (const topology of topologies) {
        const { name, inputTopic = names.frames(name), results } = topology
        const route = {
          group: names.group(name),
          inputTopic,
          eventsTopic: names.events,
          stateTopic: names.state(name),
          guard: registry ? undefined : missingRegistryGuard(inputTopic, settings),
          writeResult: results && (await topicWriter(cluster, registry, results.topic, results.schema)),
        }
        pipelines.push(topologyPipeline(topology, route, newServices()))
      }
      return pipelines.map((pipeline) => new PipelineWorker(pipeline, settings))
    }
    const watch = new TopicWatch(planTopics(kafka.prefix, topologies), options.acceptedLosses, options.log)
    super(kafka, options, createMembers, [EVENT_SCREENING, ...topologies.map(({ name }) => name)], watch)
  }
}
