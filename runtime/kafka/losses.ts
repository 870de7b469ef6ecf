// Each of these stops the worker with the remedy, unless the loss was accepted. It then returns the reason to record.
import type { Fetched, TruncationError } from '../../kafka/reader.ts'
import type { Loss, Pipeline, WorkerSettings } from './pipeline.ts'

function stopUnlessAccepted(
  pipeline: string,
  settings: WorkerSettings,
  loss: Loss,
  what: string,
  remedy: string,
): string {
  if (!settings.acceptedLosses.includes(loss)) {
    throw new Error(`${what} ${remedy}, run once with --accept-loss ${loss}. That is recorded on the rejected topic.`)
  }
  settings.log.warn(what)
  for (const observer of settings.observers) observer.lost?.(pipeline)
  return what
}

export function lostInput(
  { name, inputTopic }: Pick<Pipeline, 'name' | 'inputTopic'>,
  settings: WorkerSettings,
  partition: number,
  wantedOffset: number,
  startOffset: number,
): string {
  const what =
    wantedOffset < startOffset
      ? `Offsets ${wantedOffset} to ${startOffset - 1} of ${inputTopic}/${partition} were deleted before they were assessed.`
      : `${inputTopic}/${partition} now ends before offset ${wantedOffset}, which had been reached: the broker has lost records.`
  return stopUnlessAccepted(name, settings, 'input', what, 'To carry on from the oldest record that is left')
}

export function truncatedInput(
  { name }: Pick<Pipeline, 'name'>,
  settings: WorkerSettings,
  error: TruncationError,
): string {
  const remedy = "Set the topic's unclean.leader.election.enable to false. To carry on with the records that it has now"
  return stopUnlessAccepted(name, settings, 'input', error.message, remedy)
}

export function compactedInput({ name }: Pick<Pipeline, 'name'>, settings: WorkerSettings, fetched: Fetched): string {
  const { topic, partition, compactedCount, nextOffset } = fetched
  const what = `Compaction removed ${compactedCount} records before offset ${nextOffset} of ${topic}/${partition} before they were read.`
  const remedy = "Set the topic's cleanup.policy to delete. To carry on with the records that are left"
  return stopUnlessAccepted(name, settings, 'input', what, remedy)
}

export function inputReplaced({ name, inputTopic }: Pipeline, settings: WorkerSettings, partition: number): string {
  const what = `${inputTopic} was created again since the state of partition ${partition} was stored.`
  return stopUnlessAccepted(name, settings, 'input', what, 'To keep the state and read the new topic from its start')
}

export function lostState({ name, stateTopic, group }: Pipeline, settings: WorkerSettings, partition: number): string {
  const what = `${stateTopic}/${partition} holds no checkpoint, though ${group} has run before: its state is lost.`
  return stopUnlessAccepted(
    name,
    settings,
    'state',
    what,
    'To carry on without its baselines, and with its open faults left to `wheeltapper orphans`',
  )
}

export function lostCheckpoint({ name, stateTopic }: Pipeline, settings: WorkerSettings, partition: number): string {
  const what = `${stateTopic}/${partition} lacks the last checkpoint that was committed: the broker has lost records.`
  return stopUnlessAccepted(name, settings, 'state', what, 'To carry on from an earlier one, which may repeat faults')
}

export function lostKeys(
  { name, stateTopic }: Pipeline,
  settings: WorkerSettings,
  partition: number,
  count: number,
): string {
  const what = `${stateTopic}/${partition} lacks ${count} of its states: it was emptied or created again while a worker ran.`
  return stopUnlessAccepted(name, settings, 'state', what, 'To start those afresh, as after a lost state topic')
}

/** There is no way to accept this one, since it is easily put right. */
export function partitionsRemoved({ inputTopic }: Pipeline, stateCount: number, inputCount: number): Error {
  return new Error(
    `${inputTopic} has ${inputCount} partitions, but there is state for ${stateCount}, and some of it would never be read. ` +
      `Add the rest: kafka-topics.sh --bootstrap-server BROKER --alter --topic ${inputTopic} --partitions ${stateCount}`,
  )
}
