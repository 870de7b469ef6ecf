import { type Cluster, isSameTopic } from '../../kafka/cluster.ts'
import { committedOffsets } from '../../kafka/offsets.ts'
import { unlessAborted } from '../../kafka/waiting.ts'
import { type GroupHandler, GroupMember, type WorkerStatus } from './group-member.ts'
import type { OwnedPartition } from './owned-partition.ts'
import type { Pipeline } from './pipeline.ts'
import { PipelineSession } from './pipeline-session.ts'
import { restore, type RestoreContext } from './restore.ts'

/** Runs a task for each partition that the group gives it. Tasks outlive rebalances and broker failures. */
export class PipelineWorker extends GroupMember<Pipeline> {
  readonly #owned = new Map<number, OwnedPartition>()

  protected partitions(): WorkerStatus['partitions'] {
    return [...this.#owned.values()].map(({ partition, inputOffset, endOffset, newestAppendedMicros }) => {
      const lagRecords = endOffset === undefined ? undefined : Math.max(0, endOffset - inputOffset)
      return { partition, lagRecords, newestAppendedMicros }
    })
  }

  protected async prepare(cluster: Cluster): Promise<GroupHandler<Pipeline>> {
    let input = await this.#describeInput(cluster)
    return {
      countPartitions: async () => {
        const { id, partitionCount } = await cluster.describe(this.pipeline.inputTopic, 0)
        // A broker that was away may not have heard of the newest partitions.
        return isSameTopic(id, input.id) ? Math.max(partitionCount, input.partitionCount) : partitionCount
      },
      held: () => [...this.#owned.keys()],
      run: async (context) => {
        const { partitionCount } = context.generation
        // A task is opened for one count of partitions.
        if (partitionCount !== input.partitionCount) this.#owned.clear()
        input = { ...input, partitionCount }
        await this.#takeOver({ ...context, input })
        return context.interrupted.aborted ? 'interrupted' : new PipelineSession(context, input, this.#owned).run()
      },
    }
  }

  async #takeOver(context: RestoreContext): Promise<void> {
    const { cluster, generation, interrupted, setPhase } = context
    const { partitions } = generation
    const { name, group, inputTopic } = this.pipeline
    setPhase({ kind: 'restoring', remainingRecords: 0 })
    for (const partition of this.#owned.keys()) if (!partitions.includes(partition)) this.#owned.delete(partition)
    // Stable, because the last owner's final transaction may be undecided, and could still commit.
    const reading = committedOffsets(cluster, group, inputTopic, partitions, 'stable')
    const committed = await unlessAborted(reading, interrupted)
    if (!committed) return
    for (const [partition, owned] of this.#owned)
      if (!owned.matches(committed.get(partition))) this.#owned.delete(partition)
    const kept = [...this.#owned.keys()]
    const missing = partitions.filter((partition) => !this.#owned.has(partition))
    const restored = await restore(context, missing, committed)
    for (const owned of restored) this.#owned.set(owned.partition, owned)
    if (restored.length < missing.length) return
    for (const observer of this.settings.observers) observer.restored?.(name, missing)
    this.settings.log.info({ kept, restored: missing }, 'Took over partitions.')
  }

  async #describeInput(cluster: Cluster): Promise<RestoreContext['input']> {
    const { inputTopic, stateTopic, eventsTopic } = this.pipeline
    const input = await cluster.describe(inputTopic)
    if (stateTopic !== undefined) await cluster.describe(stateTopic)
    const events = eventsTopic === undefined ? undefined : await cluster.describe(eventsTopic)
    if (events && events.partitionCount !== 1) {
      throw new Error(`${eventsTopic} must have exactly one partition, because every task reads all of it in order.`)
    }
    return { ...input, eventsTopicId: events?.id ?? null }
  }
}
