import { X509Certificate } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { Agent } from 'node:https'
import { createSecureContext, getCACertificates, type SecureContext, type SecureContextOptions } from 'node:tls'
import { type Command, Option } from 'commander'
import { type ClusterSettings, DEFAULT_CLIENT_ID } from '../kafka/cluster.ts'
import { type Compression, COMPRESSIONS } from '../kafka/record-batch.ts'
import { DEFAULT_PREFIX } from '../runtime/kafka/names.ts'
import { InputError, messageOf } from '../schemas/errors.ts'
import { checkTopologyIsKnown, topologyNames } from '../workflows/catalogue.ts'
import { DEFAULT_COMPRESSION, type KafkaSettings } from '../workflows/kafka/connection.ts'

const DEFAULT_BROKER = '127.0.0.1:9092'
const MECHANISMS = {
  'scram-sha-512': 'SCRAM-SHA-512',
  'scram-sha-256': 'SCRAM-SHA-256',
  plain: 'PLAIN',
  oauthbearer: 'OAUTHBEARER',
} as const

interface Options {
  readonly brokers: string[]
  readonly prefix: string
  readonly clientId: string
  readonly registry?: string
  readonly compression?: Compression
  readonly tls?: true
  readonly tlsCa?: string
  readonly tlsCert?: string
  readonly tlsKey?: string
  readonly sasl?: keyof typeof MECHANISMS
  readonly saslUsername?: string
  readonly saslPasswordFile?: string
  readonly saslExtensions?: string
  readonly registryTokenFile?: string
  readonly registryHeaders?: string
  readonly registryUsername?: string
  readonly registryPasswordFile?: string
}

/** The options of every command that talks to Kafka. Secrets come from files, since anyone can read a command line. */
export function addKafkaOptions(command: Command): Command {
  const secured = (flags: string, description: string): Option => new Option(flags, description).helpGroup('Security:')
  return command
    .addOption(
      new Option('--brokers <host:port,...>', 'where to find Kafka')
        .argParser(brokerList)
        .default([DEFAULT_BROKER], DEFAULT_BROKER),
    )
    .option('--prefix <prefix>', 'starts the name of every topic and group', DEFAULT_PREFIX)
    .option('--client-id <id>', 'the name by which brokers log this client and give it quotas', DEFAULT_CLIENT_ID)
    .option('--registry <url>', "a schema registry (default: none, and Avro's single-object encoding)")
    .addOption(secured('--tls', 'encrypt the connections to the brokers; any other --tls option implies it'))
    .addOption(
      secured('--tls-ca <file>', "a private authority's certificates, in PEM; an https registry may use it too"),
    )
    .addOption(secured('--tls-cert <file>', "this client's certificate, for mutual TLS"))
    .addOption(secured('--tls-key <file>', 'its private key'))
    .addOption(secured('--sasl <mechanism>', 'how to log in').choices(Object.keys(MECHANISMS)))
    .addOption(secured('--sasl-username <name>', 'not needed for oauthbearer'))
    .addOption(secured('--sasl-password-file <file>', 'holds the password or the token; read again at each login'))
    .addOption(secured('--sasl-extensions <name=value,...>', 'sent with an oauthbearer token'))
    .addOption(secured('--registry-username <name>', 'for HTTP basic authentication'))
    .addOption(secured('--registry-password-file <file>', 'holds its password'))
    .addOption(secured('--registry-token-file <file>', 'holds a bearer token; read again at each request'))
    .addOption(secured('--registry-headers <name=value,...>', 'HTTP headers for the registry'))
}

/** For the commands that send frames. */
export function compressionOption(): Option {
  return new Option('--compression <codec>', 'of the frames on Kafka')
    .choices(COMPRESSIONS)
    .default(DEFAULT_COMPRESSION)
}

export function kafkaSettingsOf(command: Command): KafkaSettings {
  const options = command.opts<Options>()
  const tls = tlsOf(options)
  if (!/^[\w.-]{1,200}$/.test(options.clientId))
    refuse('Write --client-id in up to 200 letters, digits, ".", "_" and "-".')
  const cluster = { brokers: options.brokers, clientId: options.clientId, tls, sasl: saslOf(options, tls) }
  return { cluster, prefix: options.prefix, registry: registryOf(options, tls), compression: options.compression }
}

/** All of them, if none is named. */
export function topologiesOf(names: readonly string[]): readonly string[] {
  for (const name of names) checkTopologyIsKnown(name)
  return names.length > 0 ? [...new Set(names)] : topologyNames()
}

function brokerList(text: string): string[] {
  const brokers = text.split(',').map((broker) => broker.trim())
  const ports = brokers.map((broker) => /^(?:[\w.-]+|\[[\da-f:]+\]):(\d+)$/i.exec(broker)?.[1])
  if (ports.every((port) => Number(port) >= 1 && Number(port) <= 65_535)) return brokers
  // Commander's own error would repeat the text, which may be a URL with a password.
  return refuse('Write each of --brokers as host:port, with commas between them.')
}

/** The message does not repeat the text, which may hold a secret. */
function pairsOf(flag: string, text: string | undefined, namePattern: RegExp): Record<string, string> | undefined {
  if (text === undefined) return undefined
  const pairs = text.split(',').map((pair) => {
    const [, name = '', value] = /^ *([^= ]+) *= *([!-~][ -~]*?) *$/.exec(pair) ?? []
    return namePattern.test(name)
      ? [name, value]
      : refuse(`Write each of ${flag} as name=value, with commas between them.`)
  })
  return Object.fromEntries(pairs) as Record<string, string>
}

function refuse(problem: string): never {
  throw new InputError('bad-option', problem)
}

function readSecret(flag: string, path: string): string {
  let text: string
  try {
    text = readFileSync(path, 'utf8').replace(/\r?\n$/, '')
  } catch (error) {
    // Without the path, in case the secret itself was given by mistake.
    refuse(`The file of ${flag} cannot be read: ${(error as NodeJS.ErrnoException).code}.`)
  }
  return text || refuse(`The file of ${flag} is empty.`)
}

/** Reads the files again at each call, so that a renewal needs no restart. A failed read keeps the last value. */
function renewable<T>(read: () => T): () => T {
  let value = read()
  return () => {
    try {
      value = read()
    } catch (error) {
      if (!(error instanceof InputError)) throw error
    }
    return value
  }
}

function tlsOf(options: Options): ClusterSettings['tls'] {
  const { tls, tlsCa, tlsCert, tlsKey } = options
  if (!tls && !tlsCa && !tlsCert && !tlsKey) return undefined
  if (!tlsCert !== !tlsKey) refuse('--tls-cert and --tls-key go together.')
  const current = renewable(() => readCertificates(options))
  return {
    ...current(),
    // The client reads this for each new connection.
    get secureContext() {
      return current().secureContext
    },
  }
}

function readCertificates({
  tlsCa,
  tlsCert,
  tlsKey,
}: Options): SecureContextOptions & { secureContext: SecureContext } {
  const readCertificate = (flag: string, path: string): string => {
    const text = readSecret(flag, path)
    try {
      // Node ignores a CA file that it cannot parse, and every connection then fails.
      new X509Certificate(text)
    } catch {
      refuse(`The file of ${flag} holds no certificate in PEM. Convert a JKS, PKCS #12 or DER file first.`)
    }
    return text
  }
  const files = {
    ca: tlsCa && readCertificate('--tls-ca', tlsCa),
    cert: tlsCert && readCertificate('--tls-cert', tlsCert),
    key: tlsKey && readSecret('--tls-key', tlsKey),
  }
  try {
    return { ...files, secureContext: createSecureContext(files) }
  } catch (error) {
    return refuse(`--tls-key must hold the key of --tls-cert, in PEM and with no passphrase (${messageOf(error)}).`)
  }
}

function saslOf(
  { sasl, saslUsername, saslPasswordFile, saslExtensions }: Options,
  tls: ClusterSettings['tls'],
): ClusterSettings['sasl'] {
  if (saslExtensions && sasl !== 'oauthbearer') refuse('--sasl-extensions goes with --sasl oauthbearer.')
  if (!sasl) return (saslUsername ?? saslPasswordFile) ? refuse('Give --sasl with the SASL credentials.') : undefined
  if (!saslPasswordFile) refuse('--sasl needs --sasl-password-file.')
  if (!tls && !sasl.startsWith('scram')) refuse(`--sasl ${sasl} would send its secret in the clear. Add --tls.`)
  const secret = renewable(() => readSecret('--sasl-password-file', saslPasswordFile))
  // RFC 7628 allows only letters in a name, and keeps `auth` for the token.
  const oauthBearerExtensions = pairsOf('--sasl-extensions', saslExtensions, /^(?!auth$)[A-Za-z]+$/)
  if (sasl === 'oauthbearer')
    return { mechanism: MECHANISMS[sasl], token: () => secret().trim(), oauthBearerExtensions }
  if (!saslUsername) refuse(`--sasl ${sasl} needs --sasl-username.`)
  return { mechanism: MECHANISMS[sasl], username: saslUsername, password: secret }
}

function registryOf(options: Options, tls: ClusterSettings['tls']): KafkaSettings['registry'] {
  const { registry: url, registryUsername: username, registryPasswordFile: passwordFile } = options
  const { registryTokenFile: tokenFile, registryHeaders } = options
  if (tokenFile && username) refuse('Give --registry-token-file or --registry-username, not both.')
  if (url === undefined)
    return (username ?? passwordFile ?? tokenFile ?? registryHeaders)
      ? refuse('Give --registry with its credentials.')
      : undefined
  if (!username !== !passwordFile) refuse('--registry-username and --registry-password-file go together.')
  const auth =
    username && passwordFile
      ? { username, password: renewable(() => readSecret('--registry-password-file', passwordFile)) }
      : undefined
  // The brokers' authority adds to the public ones here, since a registry is often behind a public certificate.
  const ca = tls?.ca ? [...getCACertificates(), String(tls.ca)] : undefined
  const agent = tls && /^https:/i.test(url) ? new Agent({ ca, cert: tls.cert, key: tls.key }) : undefined
  const token = tokenFile ? renewable(() => readSecret('--registry-token-file', tokenFile).trim()) : undefined
  return { url, auth, token, headers: pairsOf('--registry-headers', registryHeaders, /^[\w-]+$/), agent }
}

/** Aborts at the first SIGINT or SIGTERM. A second one ends the process at once. */
export function stopSignal(): AbortSignal {
  const stop = new AbortController()
  let firstAtMs: number | undefined
  const onSignal = (): void => {
    firstAtMs ??= performance.now()
    // npm passes on a Ctrl-C that the terminal has sent us already, and that is no second request.
    if (performance.now() - firstAtMs > 1000) process.exit(1)
    stop.abort()
  }
  process.on('SIGINT', onSignal).on('SIGTERM', onSignal)
  return stop.signal
}
