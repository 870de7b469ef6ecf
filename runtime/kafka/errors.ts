import { findErrorBy, GenericError } from '@platformatic/kafka'

const UNTRUSTED = "Give the broker's certificate authority in --tls-ca."

/** The failures that waiting cannot mend. */
const REMEDIES: Readonly<Record<string, string>> = {
  TOPIC_AUTHORIZATION_FAILED: 'Grant the topic ACLs that `wheeltapper topics list` prints.',
  GROUP_AUTHORIZATION_FAILED: 'Grant the group ACL that `wheeltapper topics list` prints.',
  TRANSACTIONAL_ID_AUTHORIZATION_FAILED: 'Grant the transactional id ACL that `wheeltapper topics list` prints.',
  CLUSTER_AUTHORIZATION_FAILED: 'Grant the ACLs that `wheeltapper topics list` prints.',
  FENCED_INSTANCE_ID: 'Another worker has started under this name. Give each worker its own --name.',
  INVALID_SESSION_TIMEOUT: "Choose a --session-timeout within the broker's group.min and group.max.session.timeout.ms.",
  INCONSISTENT_GROUP_PROTOCOL: 'Another application uses this consumer group. Choose another --prefix.',
  INVALID_REPLICATION_FACTOR: 'Choose a --replication no higher than the number of brokers.',
  MESSAGE_TOO_LARGE: "Raise the topic's max.message.bytes.",
  RECORD_LIST_TOO_LARGE: "Raise the topic's segment.bytes.",
  INVALID_RECORD: "Check the topic's settings with `wheeltapper topics create`.",
  INVALID_TIMESTAMP: "This machine's clock is too far from the broker's.",
  UNSUPPORTED_VERSION: 'The broker must be Apache Kafka 3.0 or later.',
  POLICY_VIOLATION: "The cluster's policy forbids it. Give its owners the output of `wheeltapper topics list`.",
  SASL_AUTHENTICATION_FAILED: 'Check the credentials.',
  UNSUPPORTED_SASL_MECHANISM: 'Choose a SASL mechanism that this listener offers.',
  DEPTH_ZERO_SELF_SIGNED_CERT: UNTRUSTED,
  SELF_SIGNED_CERT_IN_CHAIN: UNTRUSTED,
  UNABLE_TO_VERIFY_LEAF_SIGNATURE: UNTRUSTED,
  UNABLE_TO_GET_ISSUER_CERT_LOCALLY: UNTRUSTED,
  ILLEGAL_SASL_STATE: 'This listener does not use SASL.',
}

/** A failed request, reduced from the client's tree of errors to what callers decide on. */
export class KafkaError extends Error {
  override readonly name = 'KafkaError'
  /** The protocol's names, such as `NOT_COORDINATOR`, and the client's. */
  readonly codes: ReadonlySet<string>
  /** `retry` the request; `restart` from what is committed; or `stop`, because only a person can help. */
  readonly response: 'retry' | 'restart' | 'stop'

  constructor(action: string, cause: Error) {
    const causes = flatten(cause)
    const codes = new Set(causes.map(({ apiId, code }) => apiId ?? code ?? ''))
    const remedy = [...codes].map((code) => REMEDIES[code]).find(Boolean)
    const leaves = causes.filter((error) => !error.errors && !error.cause)
    const reasons = new Set(leaves.map(({ apiId, message }) => apiId ?? message.replace(/\.$/, '')))
    const advice = remedy ?? (codes.has('PLT_KFK_NETWORK') ? 'Check that the broker runs, and --brokers.' : '')
    super(`Kafka: could not ${action}: ${[...reasons].join(', ')}. ${advice}`.trim(), { cause })
    this.codes = codes
    this.response = remedy ? 'stop' : findErrorBy(cause, 'canRetry', false) ? 'restart' : 'retry'
  }
}

/** Wraps the client's errors, and leaves any other alone. */
export function translated(action: string, error: unknown): unknown {
  return error instanceof Error && GenericError.isGenericError(error) ? new KafkaError(action, error) : error
}

export function hasCode(error: unknown, ...codes: string[]): error is KafkaError {
  return error instanceof KafkaError && codes.some((code) => error.codes.has(code))
}

type NestedError = Error & { apiId?: string; code?: string; errors?: Error[] }

function flatten(error: NestedError): NestedError[] {
  const nested = [...(error.errors ?? []), ...(error.cause instanceof Error ? [error.cause] : [])]
  return [error, ...nested.flatMap(flatten)]
}
