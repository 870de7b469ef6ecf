// The library's SASL logins, with workarounds for two of its bugs.
import * as kafka from '@platformatic/kafka'
import { disableRequestLog } from './platformatic-internals.ts'

/** Node fires a timer of over 24 days at once, which would make the library log in again without pause. */
const LONGEST_SESSION_MS = 86_400_000
/** The reply that RFC 7628 requires to a refusal. The broker then fails the login properly. */
const ACKNOWLEDGEMENT = Buffer.of(1)

const authenticator =
  (extensions: kafka.SASLOptions['oauthBearerExtensions'] = {}): kafka.SASLCustomAuthenticator =>
  (mechanism, connection, send, username, password, token, done) => {
    const finish: typeof done = (error, answer) => {
      if (error || !answer) return done(error)
      // The library would take a refused token for an accepted one, and fail obscurely at the next request.
      if (mechanism === 'OAUTHBEARER' && answer.authBytes.length > 0) return send(connection, ACKNOWLEDGEMENT, done)
      const sessionLifetimeMs = BigInt(Math.min(Number(answer.sessionLifetimeMs), LONGEST_SESSION_MS))
      done(null, { ...answer, sessionLifetimeMs })
    }
    if (mechanism === 'OAUTHBEARER')
      return kafka.saslOAuthBearer.authenticate(send, connection, token!, extensions, finish)
    if (mechanism === 'PLAIN') return kafka.saslPlain.authenticate(send, connection, username!, password!, finish)
    const { authenticate: scram, defaultCrypto } = kafka.saslScramSha
    scram(
      send,
      connection,
      mechanism === 'SCRAM-SHA-256' ? 'SHA-256' : 'SHA-512',
      username!,
      password!,
      defaultCrypto,
      finish,
    )
  }

export function clientLoginOf(sasl: kafka.SASLOptions | undefined): kafka.SASLOptions | undefined {
  if (!sasl) return undefined
  disableRequestLog()
  // Kerberos needs the caller's own authenticator.
  return sasl.mechanism === 'GSSAPI' ? sasl : { authenticate: authenticator(sasl.oauthBearerExtensions), ...sasl }
}
