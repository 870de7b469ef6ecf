// The library's Fetch, but with record batches left as bytes. Its own parser expands them all, with no limit.
import * as kafka from '@platformatic/kafka'
import { readBuffers } from './platformatic-internals.ts'

export interface FetchedLog {
  readonly errorCode: number
  readonly highWatermark: number
  readonly lastStableOffset: number
  readonly abortedTransactions: readonly { readonly producerId: bigint; readonly firstOffset: number }[]
  /** Record batches, in pieces that may end anywhere. The last batch may be cut short. */
  readonly batches: readonly Buffer[]
}

/** By `topic/partition`. It is also the `response` of a ResponseError. */
export type FetchedLogs = ReadonlyMap<string, FetchedLog>

const { api, createRequest } = kafka.fetchV12

export const fetchLogs = kafka.createAPI<Parameters<typeof createRequest>, FetchedLogs>(
  api.key,
  api.version,
  createRequest,
  parseResponse,
).async

function parseResponse(_correlationId: number, apiKey: number, apiVersion: number, reader: kafka.Reader): FetchedLogs {
  reader.readInt32() // The time for which a quota held it back.
  const errorCode = reader.readInt16()
  reader.readInt32() // The fetch session, which we do not use.
  const logs = new Map<string, FetchedLog>()
  reader.readArray(() => {
    const topic = reader.readString()
    reader.readArray(() => logs.set(`${topic}/${reader.readInt32()}`, readLog(reader)))
  })
  const errors = [['/', { errorCode }] as const, ...logs]
    .filter(([, answer]) => answer.errorCode !== 0)
    .map(([path, answer]): kafka.ResponseErrorWithLocation => [path, [answer.errorCode, null]])
  if (errors.length > 0) throw new kafka.ResponseError(apiKey, apiVersion, Object.fromEntries(errors), logs)
  return logs
}

function readLog(reader: kafka.Reader): FetchedLog {
  const errorCode = reader.readInt16()
  const highWatermark = Number(reader.readInt64())
  const lastStableOffset = Number(reader.readInt64())
  reader.readInt64() // The log's start.
  const abortedTransactions = reader.readArray(() => ({
    producerId: reader.readInt64(),
    firstOffset: Number(reader.readInt64()),
  }))
  reader.readInt32() // A nearer replica, for clients that name a rack.
  const batches = readBuffers(reader, Math.max(0, reader.readUnsignedVarInt() - 1))
  return { errorCode, highWatermark, lastStableOffset, abortedTransactions, batches }
}
