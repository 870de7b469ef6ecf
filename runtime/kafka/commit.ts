// The commit protocol. docs/design/guarantees.md says what a crash after each step does.
import type { Cluster } from '../../kafka/cluster.ts'
import type { Generation } from '../../kafka/membership.ts'
import type { CommittedOffset, Position } from '../../kafka/offsets.ts'
import { intoBatches, type OutgoingRecord, type Producer } from '../../kafka/producer.ts'
import { Transaction } from '../../kafka/transaction.ts'

/** What one input partition has to commit. */
export interface Work {
  readonly outputs: readonly OutgoingRecord[]
  /** Empty unless a checkpoint is due. */
  readonly state: readonly OutgoingRecord[]
  readonly input: Position & CommittedOffset
}

export const COMMIT_STEPS = ['begun', 'records-sent', 'group-added', 'offsets-sent', 'committed'] as const
export type CommitStep = (typeof COMMIT_STEPS)[number]

/**
 * Makes outputs, state and input offsets visible together, or not at all.
 * After a failure the outcome is unknown: the caller must drop the producer and the tasks that did the work.
 */
export async function commit(
  cluster: Cluster,
  producer: Producer,
  generation: Generation,
  work: readonly Work[],
  afterStep: (step: CommitStep) => void | Promise<void> = () => {},
): Promise<void> {
  const transaction = new Transaction(cluster, producer)
  const batches = intoBatches(work.flatMap(({ outputs, state }) => outputs.concat(state)))
  const { unanswered } = cluster.failures

  try {
    // 1. Open the transaction by naming the partitions that it will write, so that the coordinator can abort it
    //    without us.
    if (batches.length > 0) await transaction.addPartitions(batches)
    await afterStep('begun')

    // 2. Write outputs and state. State outside the transaction could run ahead of the outputs, or behind them.
    await producer.send(batches)
    await afterStep('records-sent')

    // 3. Bring the group's offsets into the transaction.
    await transaction.addGroup(generation.group)
    await afterStep('group-added')

    // 4. Send the offsets under our generation, even those that have not moved. The broker refuses a past generation,
    //    so a worker that has lost its partitions never reaches step 5. From here on a new owner waits for our outcome.
    const offsets = work.map(({ input }) => input)
    await transaction.sendOffsets(generation, offsets)
    await afterStep('offsets-sent')

    // 5. Commit. Once the coordinator has logged this, it finishes the transaction whatever becomes of us.
    await transaction.end('commit')
  } catch (error) {
    // Spares readers the wait for the transaction's timeout. It cannot undo a commit that did arrive.
    await transaction.end('abort', 0).catch(() => {})
    throw error
  }
  await afterStep('committed')

  // A request that got no answer was sent again, but its first copy may yet arrive. Nothing in it says which
  // transaction it belongs to, so it could commit half of the next one (KIP-890).
  if (cluster.failures.unanswered > unanswered) await producer.renew()
}
