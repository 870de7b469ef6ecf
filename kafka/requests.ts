// Every request that the client sends, in the newest version that both sides know, and no sooner than quotas allow.
import * as kafka from '@platformatic/kafka'
import { InputError } from '../schemas/errors.ts'
import { fetchV11, fetchV12 } from './fetch.ts'
import { responseOf } from './platformatic-internals.ts'
import { produceV7, produceV9 } from './produce.ts'
import { pause } from './waiting.ts'

/** Kafka's names for its quotas. Any request may also be delayed by `request_percentage`. */
export const QUOTAS = ['producer_byte_rate', 'consumer_byte_rate', 'request_percentage'] as const
export type Quota = (typeof QUOTAS)[number]

/** The `context` of each connection. */
export interface QuotaListener {
  onThrottle(quota: Quota, delayMs: number): void
}

interface Version<Arguments extends unknown[], Response> {
  readonly key: number
  readonly version: number
  readonly async: (connection: kafka.Connection, ...args: Arguments) => Promise<Response>
}

interface ConnectionState {
  readonly served: Promise<kafka.apiVersionsV0.ApiVersionsResponse>
  readonly closed: AbortSignal
  throttledUntilMs: number
}

const states = new WeakMap<kafka.Connection, ConnectionState>()

/** Versions are asked for on each connection, because brokers are upgraded one by one. */
function stateOf(connection: kafka.Connection): ConnectionState {
  let state = states.get(connection)
  if (!state) {
    const closing = new AbortController()
    connection.once('close', () => closing.abort())
    // Every broker answers version 0.
    state = { served: kafka.apiVersionsV0.api.async(connection, '', ''), closed: closing.signal, throttledUntilMs: 0 }
    states.set(connection, state)
  }
  return state
}

/** A broker closes the connection, with no error, on a version that it lacks. */
function negotiated<Arguments extends unknown[], Response>(
  newest: Version<Arguments, Response>,
  ...older: NoInfer<Version<Arguments, Response>>[]
): (connection: kafka.Connection, ...args: Arguments) => Promise<Response> {
  const known = [newest, ...older]
  const name = kafka.protocolAPIsById[newest.key]
  const quota =
    name === 'Produce' ? 'producer_byte_rate' : name === 'Fetch' ? 'consumer_byte_rate' : 'request_percentage'
  return async (connection, ...args) => {
    const state = stateOf(connection)
    const served = (await state.served).apiKeys.find(({ apiKey }) => apiKey === newest.key)
    const chosen = known.find(({ version }) => served && served.minVersion <= version && version <= served.maxVersion)
    if (!chosen) {
      const offered = served ? `versions ${served.minVersion} to ${served.maxVersion}` : 'no version'
      throw new InputError(
        'unsupported-broker',
        `The broker serves ${offered} of ${name}, and wheeltapper needs ${known.map(({ version }) => version).join(' or ')}. ` +
          'See "Brokers" in docs/guides/kafka.md.',
      )
    }
    // A broker over its quota answers at once, and then reads nothing for a while. A request sent meanwhile would time out.
    if (state.throttledUntilMs > performance.now())
      await pause(state.throttledUntilMs - performance.now(), state.closed)
    const noteThrottle = (response: unknown): void => {
      const delayMs = (response as { throttleTimeMs?: number } | undefined)?.throttleTimeMs ?? 0
      if (delayMs <= 0) return
      state.throttledUntilMs = performance.now() + delayMs
      ;(connection.context as QuotaListener).onThrottle(quota, delayMs)
    }
    try {
      const response = await chosen.async(connection, ...args)
      noteThrottle(response)
      return response
    } catch (error) {
      noteThrottle(responseOf(error))
      throw error
    }
  }
}

/** The newer version of each is that of Kafka 3.0. The older one is for Redpanda. */
export const send = {
  metadata: negotiated(kafka.metadataV10.api, kafka.metadataV8.api),
  findCoordinator: negotiated(kafka.findCoordinatorV4.api, kafka.findCoordinatorV3.api),

  fetch: negotiated(fetchV12, fetchV11),
  listOffsets: negotiated(kafka.listOffsetsV7.api, kafka.listOffsetsV4.api),
  offsetForLeaderEpoch: negotiated(kafka.offsetForLeaderEpochV3.api),
  // Before version 7 it cannot wait for open transactions.
  offsetFetch: negotiated(kafka.offsetFetchV8.api, kafka.offsetFetchV7.api),

  joinGroup: negotiated(kafka.joinGroupV7.api, kafka.joinGroupV5.api),
  syncGroup: negotiated(kafka.syncGroupV5.api, kafka.syncGroupV3.api),
  heartbeat: negotiated(kafka.heartbeatV4.api, kafka.heartbeatV3.api),
  leaveGroup: negotiated(kafka.leaveGroupV4.api),

  produce: negotiated(produceV9, produceV7),
  initProducerId: negotiated(kafka.initProducerIdV4.api, kafka.initProducerIdV3.api),
  // Later versions are for brokers, and need a cluster-wide permission.
  addPartitionsToTxn: negotiated(kafka.addPartitionsToTxnV3.api),
  addOffsetsToTxn: negotiated(kafka.addOffsetsToTxnV3.api, kafka.addOffsetsToTxnV1.api),
  // Before version 3 it carries no generation, so the broker could not refuse a worker that was replaced.
  txnOffsetCommit: negotiated(kafka.txnOffsetCommitV3.api),
  endTxn: negotiated(kafka.endTxnV3.api),

  createTopics: negotiated(kafka.createTopicsV7.api, kafka.createTopicsV5.api),
  deleteTopics: negotiated(kafka.deleteTopicsV6.api, kafka.deleteTopicsV4.api),
  describeConfigs: negotiated(kafka.describeConfigsV4.api),
  describeGroups: negotiated(kafka.describeGroupsV5.api),
  deleteGroups: negotiated(kafka.deleteGroupsV2.api),
}
