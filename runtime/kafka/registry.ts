import type { Agent } from 'node:http'
import { unescape } from 'node:querystring'
import type { SchemaRegistry } from '@kafkajs/confluent-schema-registry'
import type { SchemaRegistryAPIClient } from '@kafkajs/confluent-schema-registry/dist/api/index.js'
import { type AvroJson, type Schema, toAvsc } from '../../schemas/avro.ts'
import { InputError, messageOf } from '../../schemas/errors.ts'
import { UnavailableError } from './pipeline.ts'

export interface RegistrySettings {
  readonly url: string
  /** A function is called for each request, and must not throw. */
  readonly auth?: { readonly username: string; readonly password: string | (() => string) }
  /** For a private certificate authority, or a client certificate. */
  readonly agent?: Agent
}

export type WriterSchema =
  | { readonly kind: 'avro'; readonly json: AvroJson }
  | { readonly kind: 'unknown' | 'not-avro' }

const TIMEOUT_MS = 5000
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/
const CHECK_LOGIN = 'Check --registry-username and --registry-password-file.'
/** How long one answer vouches for the registry, when a flood of unknown ids is being looked up. */
const VOUCHED_FOR_MS = 1000

/** The client gives every failed request a status, and a refused connection or a timeout gets 400. */
const statusOf = (error: unknown): number | undefined => (error as { status?: number }).status

/** A Confluent-compatible schema registry. Whatever may pass is thrown as UnavailableError. */
export class Registry {
  readonly #client: SchemaRegistry
  /** The client's `register` insists on a compatibility level, which is for the registry's owners to choose. */
  readonly #api: SchemaRegistryAPIClient
  /** Its URL, without credentials. */
  readonly label: string
  #answeredAtMs = -Infinity

  /** Makes no request yet. */
  static async open({ url, auth, agent }: RegistrySettings): Promise<Registry> {
    const parsed = URL.parse(url)
    if (!parsed || !/^https?:$/.test(parsed.protocol)) {
      throw new InputError('bad-registry', '--registry must be a URL that starts with http:// or https://.')
    }
    const [username, password] = [parsed.username, parsed.password].map((text) => unescape(text))
    const login = auth ?? (username ? { username, password } : undefined)
    if (login && parsed.protocol === 'http:' && !LOOPBACK.test(parsed.hostname)) {
      throw new InputError('bad-registry', "The registry's password would be sent in the clear. Use https://.")
    }
    // An unescaped "/", "?" or "#" in a password leaves the rest of it in these.
    if (`${parsed.pathname}${parsed.search}${parsed.hash}`.includes('@')) {
      throw new InputError('bad-registry', 'Give the credentials in --registry-username and --registry-password-file.')
    }
    const authNow = (): { username: string; password: string } | undefined =>
      login && { ...login, password: typeof login.password === 'string' ? login.password : login.password() }
    // Without the credentials, which would otherwise reach messages and logs.
    const host = parsed.origin + parsed.pathname.replace(/\/$/, '')
    // Loaded on demand: it brings Protobuf and JSON Schema with it.
    const { SchemaRegistry } = await import('@kafkajs/confluent-schema-registry')
    const client = new SchemaRegistry({
      host,
      agent,
      retry: { retries: 0 },
      middlewares: [() => ({ request: (request) => request.enhance({ timeout: TIMEOUT_MS, auth: authNow() }) })],
    })
    return new Registry(client, host)
  }

  private constructor(client: SchemaRegistry, label: string) {
    this.#client = client
    this.#api = (client as unknown as { api: SchemaRegistryAPIClient }).api
    this.label = label
  }

  /** A wrong path answers 404 to everything, which must not be taken to mean that a schema is unknown. */
  async check(): Promise<void> {
    try {
      await this.#api.Subject.all({})
      this.#answeredAtMs = performance.now()
    } catch (error) {
      const status = statusOf(error)
      if (status !== 401 && status !== 403 && status !== 404) throw this.#unavailable(error)
      const remedy = status === 404 ? 'Check the path in --registry.' : CHECK_LOGIN
      throw new InputError('bad-registry', `${this.label}/subjects answers ${status}. ${remedy}`)
    }
  }

  async register(topic: string, schema: Schema<unknown>): Promise<number> {
    try {
      const response = await this.#api.Subject.register(requestFor(topic, schema))
      return (response.data() as { id: number }).id
    } catch (error) {
      this.#stopIfForbidden(error, `write to the subject ${topic}-value`)
      if (statusOf(error) !== 409) throw this.#unavailable(error)
      throw new InputError(
        'incompatible-schema',
        `The subject ${topic}-value holds a schema that ours is not compatible with. Choose another --prefix.`,
      )
    }
  }

  /** The id to write with. It must have been registered. */
  async idOf(topic: string, schema: Schema<unknown>): Promise<number> {
    try {
      const response = await this.#api.Subject.registered(requestFor(topic, schema))
      return (response.data() as { id: number }).id
    } catch (error) {
      this.#stopIfForbidden(error, `read the subject ${topic}-value`)
      if (statusOf(error) !== 404) throw this.#unavailable(error)
      await this.check()
      throw new InputError(
        'missing-schema',
        `The subject ${topic}-value does not hold our schema. Run \`wheeltapper topics create\` with --registry.`,
      )
    }
  }

  async writerSchema(id: number): Promise<WriterSchema> {
    try {
      const type = (await this.#client.getSchema(id)) as { schema?: () => AvroJson }
      // Written out whole, with any schemas that it refers to.
      return type.schema ? { kind: 'avro', json: type.schema() } : { kind: 'not-avro' }
    } catch (error) {
      const status = statusOf(error)
      // With no status the registry did answer, and the client could not compile what it sent.
      if (status === undefined) return { kind: 'not-avro' }
      if (status !== 404) throw this.#unavailable(error)
    }
    // A proxy with no registry behind it says 404 too.
    if (performance.now() - this.#answeredAtMs > VOUCHED_FOR_MS) {
      await this.check().catch((error: unknown) => {
        throw error instanceof UnavailableError ? error : new UnavailableError(messageOf(error))
      })
    }
    return { kind: 'unknown' }
  }

  #stopIfForbidden(error: unknown, action: string): void {
    const status = statusOf(error)
    if (status !== 401 && status !== 403) return
    const remedy = status === 401 ? CHECK_LOGIN : `Allow this account to ${action}.`
    throw new InputError('bad-registry', `The schema registry at ${this.label} answers ${status}. ${remedy}`)
  }

  #unavailable(error: unknown): UnavailableError {
    const status = statusOf(error)
    const problem = `The schema registry at ${this.label} is not available`
    // Without the answer's text, in which a proxy may repeat the credentials that it refused.
    if (status === 401 || status === 403)
      return new UnavailableError(`${problem}: it answers ${status}. ${CHECK_LOGIN}`)
    const reason = messageOf(error)
      .replace(/^\S+ - (Error, status 400: )?/, '')
      .slice(0, 200)
    const remedy = /certificate/.test(reason) ? 'Check --tls-ca and --tls-cert.' : 'Check that it runs, and --registry.'
    return new UnavailableError(`${problem}: ${reason}. ${remedy}`)
  }
}

/** Minified, since some registries give the same schema a new id when its spacing differs. */
function requestFor(topic: string, schema: Schema<unknown>): { subject: string; body: { schema: string } } {
  return { subject: `${topic}-value`, body: { schema: JSON.stringify(toAvsc(schema)) } }
}
