import { GenericError } from '@platformatic/kafka'
import { causesOf, isRetriable } from './platformatic-internals.ts'

const UNTRUSTED = 'Give the authority that signed its certificate in --tls-ca.'
const FORBIDDEN = '`wheeltapper doctor`, with the same options, names each missing permission.'

/** By Node's code. */
const TLS_REMEDIES: Readonly<Record<string, string>> = {
  DEPTH_ZERO_SELF_SIGNED_CERT: UNTRUSTED,
  SELF_SIGNED_CERT_IN_CHAIN: UNTRUSTED,
  UNABLE_TO_VERIFY_LEAF_SIGNATURE: UNTRUSTED,
  UNABLE_TO_GET_ISSUER_CERT_LOCALLY: UNTRUSTED,
  CERT_SIGNATURE_FAILURE: UNTRUSTED,
  CERT_HAS_EXPIRED: "Renew its certificate, or correct this machine's clock.",
  ERR_TLS_CERT_ALTNAME_INVALID: 'Call it by a name that its certificate holds.',
}

const LOGIN_REMEDIES: Readonly<Record<string, string>> = {
  SASL_AUTHENTICATION_FAILED:
    'Check --sasl-username, and that --sasl-password-file holds its password or a live token.',
  UNSUPPORTED_SASL_MECHANISM: 'Choose a --sasl mechanism that this listener offers.',
  ILLEGAL_SASL_STATE: 'This listener may not use SASL: leave out --sasl, or choose another port.',
  PLT_KFK_AUTHENTICATION: 'Check --sasl and its credentials.',
}

/** The failures that a retry cannot fix. */
const REMEDIES: Readonly<Record<string, string>> = {
  TOPIC_AUTHORIZATION_FAILED: FORBIDDEN,
  GROUP_AUTHORIZATION_FAILED: FORBIDDEN,
  TRANSACTIONAL_ID_AUTHORIZATION_FAILED: FORBIDDEN,
  CLUSTER_AUTHORIZATION_FAILED: FORBIDDEN,
  FENCED_INSTANCE_ID: 'Another worker has started under this name. Give each worker its own --name.',
  INVALID_SESSION_TIMEOUT: "Choose a --session-timeout within the broker's group.min and group.max.session.timeout.ms.",
  INCONSISTENT_GROUP_PROTOCOL: 'Another application uses this consumer group. Choose another --prefix.',
  INVALID_REPLICATION_FACTOR: 'Choose a --replication no higher than the number of brokers.',
  MESSAGE_TOO_LARGE: "Raise the topic's max.message.bytes.",
  RECORD_LIST_TOO_LARGE: "Raise the topic's segment.bytes.",
  INVALID_TRANSACTION_TIMEOUT: "Raise the broker's transaction.max.timeout.ms to 10 s or more.",
  OFFSET_METADATA_TOO_LARGE: "Raise the broker's offset.metadata.max.bytes to its default of 4096.",
  INVALID_COMMIT_OFFSET_SIZE: 'Raise max.message.bytes of __consumer_offsets.',
  UNSUPPORTED_FOR_MESSAGE_FORMAT: "Transactions need the topic's message.format.version to be 0.11 or later.",
  INVALID_RECORD: "Check the topic's settings with `wheeltapper doctor`.",
  INVALID_TIMESTAMP: "This machine's clock is too far from the broker's.",
  UNSUPPORTED_VERSION: 'See "Brokers" in docs/guides/kafka.md.',
  INVALID_CONFIG: 'The cluster refuses that setting. Give its owners the output of `wheeltapper topics list`.',
  POLICY_VIOLATION: "The cluster's policy forbids it. Give its owners the output of `wheeltapper topics list`.",
  ...TLS_REMEDIES,
}

/** Whether these settings have ever reached a broker. If not, they are the likeliest cause of a failure to connect. */
export type ConnectionHistory =
  | { readonly kind: 'connected' }
  | { readonly kind: 'untried'; readonly mayNeed: readonly string[] }

/** A failed request, reduced from the library's tree of errors to what callers decide on. */
export class KafkaError extends Error {
  override readonly name = 'KafkaError'
  /** The protocol's names, such as `NOT_COORDINATOR`, and the library's. */
  readonly codes: ReadonlySet<string>
  /** What went wrong, with the broker's own words and without our advice. */
  readonly reason: string
  /** `retry` the request; `restart` from what is committed; or `stop`, because only a person can help. */
  readonly response: 'retry' | 'restart' | 'stop'

  constructor(action: string, cause: Error, history: ConnectionHistory = { kind: 'connected' }) {
    const causes = causesOf(cause)
    const codes = new Set(causes.map(({ apiId, code }) => apiId ?? code ?? ''))
    const remedy = [...codes].map((code) => REMEDIES[code]).find(Boolean)
    const loginRemedy = Object.entries(LOGIN_REMEDIES).find(([code]) => codes.has(code))?.[1]
    const leaves = causes.filter((error) => !error.errors && !error.cause)
    const reasons = new Set(
      leaves.map(({ apiId, message, serverErrorMessage: explanation }) => {
        if (!apiId) return withoutOpenSslCodes(message)
        return explanation ? `${apiId} (${explanation.replace(/\.$/, '')})` : apiId
      }),
    )
    const isHangUp = [...reasons].some((reason) => HANG_UP.test(reason))
    const isLoginAtFault = loginRemedy !== undefined && (!isHangUp || codes.has('SASL_AUTHENTICATION_FAILED'))
    const advice =
      remedy ??
      (isLoginAtFault ? loginRemedy : undefined) ??
      (isHangUp && history.kind === 'untried' ? hangUpAdvice([...reasons].join(), history.mayNeed) : undefined) ??
      (codes.has('PLT_KFK_NETWORK') ? 'Check that the broker runs, and --brokers.' : '')
    super(`Kafka: could not ${action}: ${[...reasons].join(', ')}. ${advice}`.trim(), { cause })
    this.codes = codes
    this.reason = [...reasons].join(', ')
    if (remedy || (isLoginAtFault && history.kind === 'untried')) this.response = 'stop'
    // A login that once worked is retried: its secret may be in rotation, and a broker refuses two logins in a second.
    else this.response = !loginRemedy && !isRetriable(cause) ? 'restart' : 'retry'
  }
}

/** A broker gives no reason when a client speaks the wrong protocol, or shows no certificate that it trusts. */
const HANG_UP = /Connection closed|ECONNRESET|EPIPE|socket disconnected|requires TLS|^TLS: /

function hangUpAdvice(reasons: string, mayNeed: readonly string[]): string {
  const isHandshake = /before secure TLS|wrong version number/.test(reasons)
  return `Check the port in --brokers. Its listener may ${isHandshake ? 'not use TLS' : `need ${mayNeed.join(', or ')}`}.`
}

/** OpenSSL's messages come wrapped in its codes and source files. */
function withoutOpenSslCodes(message: string): string {
  const reason = /:SSL routines:[^:]*:([^:]+)/.exec(message)?.[1]
  return reason ? `TLS: ${reason}` : message.replace(/\.$/, '')
}

/** Wraps the library's errors, and leaves any other alone. */
export function translated(action: string, error: unknown, history: ConnectionHistory): unknown {
  return error instanceof Error && GenericError.isGenericError(error) ? new KafkaError(action, error, history) : error
}

export function hasCode(error: unknown, ...codes: string[]): error is KafkaError {
  return error instanceof KafkaError && codes.some((code) => error.codes.has(code))
}

/** A service such as the schema registry is down. The same call may succeed later. */
export class UnavailableError extends Error {
  override readonly name = 'UnavailableError'
}
