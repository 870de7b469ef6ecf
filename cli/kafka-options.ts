import { readFileSync } from 'node:fs'
import { Agent } from 'node:https'
import { getCACertificates } from 'node:tls'
import { type Command, InvalidArgumentError, Option } from 'commander'
import type { ClusterSettings } from '../runtime/kafka/cluster.ts'
import { DEFAULT_PREFIX } from '../runtime/kafka/names.ts'
import { InputError, messageOf } from '../schemas/errors.ts'
import type { KafkaSettings } from '../workflows/kafka/index.ts'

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
  readonly registry?: string
  readonly tls?: true
  readonly tlsCa?: string
  readonly tlsCert?: string
  readonly tlsKey?: string
  readonly sasl?: keyof typeof MECHANISMS
  readonly saslUsername?: string
  readonly saslPasswordFile?: string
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
    .addOption(secured('--registry-username <name>', 'for HTTP basic authentication'))
    .addOption(secured('--registry-password-file <file>', 'holds its password'))
}

export function kafkaSettingsOf(command: Command): KafkaSettings {
  const options = command.opts<Options>()
  const tls = tlsOf(options)
  const cluster = { brokers: options.brokers, tls, sasl: saslOf(options, tls) }
  return { cluster, prefix: options.prefix, registry: registryOf(options, tls) }
}

function brokerList(text: string): string[] {
  const brokers = text.split(',').map((broker) => broker.trim())
  const ports = brokers.map((broker) => /^(?:[\w.-]+|\[[\da-f:]+\]):(\d+)$/i.exec(broker)?.[1])
  if (ports.every((port) => Number(port) >= 1 && Number(port) <= 65_535)) return brokers
  throw new InvalidArgumentError('Write each broker as host:port, with commas between them.')
}

function refuse(problem: string): never {
  throw new InputError('bad-option', problem)
}

function readSecret(flag: string, path: string): string {
  try {
    return readFileSync(path, 'utf8').replace(/\r?\n$/, '')
  } catch (error) {
    // Without the path, in case the secret itself was given by mistake.
    return refuse(`The file of ${flag} cannot be read: ${(error as NodeJS.ErrnoException).code ?? messageOf(error)}.`)
  }
}

function tlsOf({ tls, tlsCa, tlsCert, tlsKey }: Options): ClusterSettings['tls'] {
  if (!tls && !tlsCa && !tlsCert && !tlsKey) return undefined
  if (!tlsCert !== !tlsKey) refuse('--tls-cert and --tls-key go together.')
  return {
    ca: tlsCa && readSecret('--tls-ca', tlsCa),
    cert: tlsCert && readSecret('--tls-cert', tlsCert),
    key: tlsKey && readSecret('--tls-key', tlsKey),
  }
}

function saslOf(
  { sasl, saslUsername, saslPasswordFile }: Options,
  tls: ClusterSettings['tls'],
): ClusterSettings['sasl'] {
  if (!sasl) return (saslUsername ?? saslPasswordFile) ? refuse('Give --sasl with the SASL credentials.') : undefined
  if (!saslPasswordFile) refuse('--sasl needs --sasl-password-file.')
  if (!tls && !sasl.startsWith('scram')) refuse(`--sasl ${sasl} would send its secret in the clear. Add --tls.`)
  // A function, so that a rotated password or a renewed token is picked up without a restart.
  const secret = (): string => readSecret('--sasl-password-file', saslPasswordFile)
  secret()
  if (sasl === 'oauthbearer') return { mechanism: MECHANISMS[sasl], token: secret }
  if (!saslUsername) refuse(`--sasl ${sasl} needs --sasl-username.`)
  return { mechanism: MECHANISMS[sasl], username: saslUsername, password: secret }
}

function registryOf(options: Options, tls: ClusterSettings['tls']): KafkaSettings['registry'] {
  const { registry: url, registryUsername: username, registryPasswordFile: passwordFile } = options
  if (url === undefined) return undefined
  if (!username !== !passwordFile) refuse('--registry-username and --registry-password-file go together.')
  const auth =
    username && passwordFile ? { username, password: readSecret('--registry-password-file', passwordFile) } : undefined
  // The brokers' authority adds to the public ones here, since a registry is often behind a public certificate.
  const ca = tls?.ca ? [...getCACertificates(), String(tls.ca)] : undefined
  const agent = tls && /^https:/i.test(url) ? new Agent({ ca, cert: tls.cert, key: tls.key }) : undefined
  return { url, auth, agent }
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
