import type { Cluster } from '../../kafka/cluster.ts'
import { committedOffsets, listTopicOffsets } from '../../kafka/offsets.ts'
import { eventOffsetIn } from './checkpoint.ts'
import type { PipelineIdentity } from './pipeline.ts'

/** Whether the group, and not only this worker, has committed all input and applied all events. */
export async function isGroupIdle(
  cluster: Cluster,
  { group, inputTopic, eventsTopic, spanOf }: Omit<PipelineIdentity, 'name'>,
): Promise<boolean> {
  const partitions = [...Array((await cluster.describe(inputTopic, 0)).partitionCount).keys()]
  // Offsets before ends, so that input which arrives in between counts against being idle.
  const committed = await committedOffsets(cluster, group, inputTopic, partitions, 'latest')
  const ends = await listTopicOffsets(cluster, inputTopic, 'end')
  const eventsEnd = eventsTopic === undefined ? 0 : (await listTopicOffsets(cluster, eventsTopic, 'end'))[0].offset
  return ends.every(({ partition, offset }) => {
    const reached = committed.get(partition)
    const endOffset = spanOf?.(partition).untilOffset ?? offset
    return reached !== undefined && reached.offset >= endOffset && eventOffsetIn(reached.note) >= eventsEnd
  })
}
