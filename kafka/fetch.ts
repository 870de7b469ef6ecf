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

/** It is also the `response` of a ResponseError. */
export interface FetchResponse {
  readonly throttleTimeMs: number
  /** By `topic/partition`. */
  readonly logs: ReadonlyMap<string, FetchedLog>
}

type Fetch = kafka.API<Parameters<typeof kafka.fetchV12.createRequest>, FetchResponse>

/** A `flexible` version has compact lengths and tagged fields. */
function fetch({ api, createRequest }: typeof kafka.fetchV11 | typeof kafka.fetchV12, flexible: boolean): Fetch {
  const parseResponse = (_correlationId: number, key: number, version: number, reader: kafka.Reader): FetchResponse => {
    const throttleTimeMs = reader.readInt32()
    const errorCode = reader.readInt16()
    reader.readInt32() // The fetch session, which we do not use.
    const logs = new Map<string, FetchedLog>()
    const readTopic = (): void => {
      const topic = reader.readString(flexible)
      reader.readArray(() => logs.set(`${topic}/${reader.readInt32()}`, readLog(reader, flexible)), flexible, flexible)
    }
    reader.readArray(readTopic, flexible, flexible)
    const errors = [['/', { errorCode }] as const, ...logs]
      .filter(([, answer]) => answer.errorCode !== 0)
      .map(([path, answer]): kafka.ResponseErrorWithLocation => [path, [answer.errorCode, null]])
    const response = { throttleTimeMs, logs }
    if (errors.length > 0) throw new kafka.ResponseError(key, version, Object.fromEntries(errors), response)
    return response
  }
  return kafka.createAPI(api.key, api.version, createRequest, parseResponse, flexible, flexible)
}

export const fetchV11 = fetch(kafka.fetchV11, false)
export const fetchV12 = fetch(kafka.fetchV12, true)

function readLog(reader: kafka.Reader, flexible: boolean): FetchedLog {
  const errorCode = reader.readInt16()
  const highWatermark = Number(reader.readInt64())
  const lastStableOffset = Number(reader.readInt64())
  reader.readInt64() // The log's start.
  const abortedTransactions = reader.readArray(
    () => ({ producerId: reader.readInt64(), firstOffset: Number(reader.readInt64()) }),
    flexible,
    flexible,
  )
  reader.readInt32() // A nearer replica, for clients that name a rack.
  const batches = readBuffers(reader, Math.max(0, flexible ? reader.readUnsignedVarInt() - 1 : reader.readInt32()))
  return { errorCode, highWatermark, lastStableOffset, abortedTransactions, batches }
}
