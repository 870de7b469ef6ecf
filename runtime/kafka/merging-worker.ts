import type { Cluster } from '../../kafka/cluster.ts'
import { type GroupHandler, GroupMember, type WorkerStatus } from './group-member.ts'
import { type MergingPipeline, MergingSession } from './merging-session.ts'

/** The group has one assignment to give. The member that gets it reads every partition, and the others stand by. */
export class MergingWorker<Item extends object> extends GroupMember<MergingPipeline<Item>> {
  #session: MergingSession<Item> | undefined

  protected partitions(): WorkerStatus['partitions'] {
    return (this.#session?.input.partitions ?? []).map(({ nextOffset, endOffset, clockMicros }, partition) => ({
      partition,
      lagRecords: endOffset === undefined ? undefined : Math.max(0, endOffset - nextOffset),
      newestAppendedMicros: Number.isFinite(clockMicros) ? clockMicros : undefined,
    }))
  }

  protected async prepare(cluster: Cluster): Promise<GroupHandler<MergingPipeline<Item>>> {
    await cluster.describe(this.pipeline.inputTopic)
    return {
      countPartitions: async () => 1,
      held: () => (this.#session?.input.partitions.length ? [0] : []),
      run: (context) => (this.#session = new MergingSession(context)).run(),
    }
  }
}
