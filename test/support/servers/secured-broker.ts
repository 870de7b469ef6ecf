import { spawnSync } from 'node:child_process'
import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { launchFromJars, singleNode, whenRegistered } from './broker.ts'
import { makeCertificates } from './certificates.ts'
import { hasJava } from './java.ts'
import { freePorts, LOOPBACK } from './server.ts'
import { SKIPS_NOTHING } from '../skips.ts'

/** Each may log in with SCRAM or PLAIN, and has no permission until a test grants it. */
export const USERS = ['setup', 'gateway', 'worker', 'console', 'replay', 'bridge']
export const passwordOf = (user: string) => `s3cret-of-${user}`

export interface SecuredBroker {
  /** Holds the files of `makeCertificates`. */
  readonly folder: string
  /** `open` and `tls` take anybody, as a super user. `sasl` is over TLS, and offers every mechanism. */
  readonly listeners: Readonly<Record<'open' | 'tls' | 'mutual' | 'sasl', string>>
}

/** Says so where it cannot, and under `.ci/run` throws. */
export function canSecure(): boolean {
  if (hasJava() && !spawnSync('openssl', ['version']).error) return true
  const message = 'A secured broker needs Java 17 or later, Maven and OpenSSL 3.'
  if (SKIPS_NOTHING) throw new Error(message)
  console.warn(`Skipping the security tests. ${message}`)
  return false
}

/** A real broker that enforces ACLs, with a listener for each way in. */
export async function startSecuredBroker(): Promise<SecuredBroker & { stop: () => Promise<unknown> }> {
  const folder = await mkdtemp(join(tmpdir(), 'wheeltapper-certificates-'))
  await makeCertificates(folder)
  const ports = await freePorts(0, 0, 0, 0, 0)
  const [open, tls, mutual, sasl, controller] = ports.map((port) => `${LOOPBACK}:${port}`)
  const advertised = `OPEN://${open},TLS://${tls},MUTUAL://${mutual},SASL://${sasl}`
  const login = (mechanism: string, module: string, options = '') => ({
    [`listener.name.sasl.${mechanism}.sasl.jaas.config`]: `org.apache.kafka.common.security.${module} required ${options};`,
  })
  const settings = {
    ...singleNode(LOOPBACK, ports[0], ports[4]),
    listeners: `${advertised},CONTROLLER://${controller}`,
    'advertised.listeners': advertised,
    'listener.security.protocol.map': 'OPEN:PLAINTEXT,TLS:SSL,MUTUAL:SSL,SASL:SASL_SSL,CONTROLLER:PLAINTEXT',
    'inter.broker.listener.name': 'OPEN',
    'num.network.threads': 1,
    'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
    'super.users': 'User:ANONYMOUS',
    'ssl.keystore.type': 'PEM',
    'ssl.keystore.location': join(folder, 'keystore.pem'),
    'ssl.truststore.type': 'PEM',
    'ssl.truststore.location': join(folder, 'ca.pem'),
    'listener.name.mutual.ssl.client.auth': 'required',
    'sasl.enabled.mechanisms': 'SCRAM-SHA-256,SCRAM-SHA-512,PLAIN,OAUTHBEARER',
    // Longer than any token, so that the broker ends each session when its token expires.
    'connections.max.reauth.ms': 365 * 86_400_000,
    ...login('scram-sha-256', 'scram.ScramLoginModule'),
    ...login('scram-sha-512', 'scram.ScramLoginModule'),
    ...login('plain', 'plain.PlainLoginModule', USERS.map((user) => `user_${user}="${passwordOf(user)}"`).join(' ')),
    // Kafka's own validator of unsigned tokens, which checks their subject and expiry.
    ...login('oauthbearer', 'oauthbearer.OAuthBearerLoginModule', 'unsecuredLoginStringClaim_sub="broker"'),
  }
  const accounts = USERS.flatMap((user) =>
    [256, 512].map((bits) => `--add-scram=SCRAM-SHA-${bits}=[name=${user},password=${passwordOf(user)}]`),
  )
  const server = await whenRegistered(await launchFromJars(settings, accounts), open)
  const stop = () => Promise.all([server.stop(), rm(folder, { recursive: true, force: true })])
  return { folder, listeners: { open, tls, mutual, sasl }, stop }
}
