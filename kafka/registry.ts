import { once } from 'node:events'
import * as http from 'node:http'
import * as https from 'node:https'
import { unescape } from 'node:querystring'
import { setTimeout as sleep } from 'node:timers/promises'
import { z } from 'zod'
import { type AvroJson, type Schema, toAvsc } from '../schemas/avro.ts'
import { boundedType } from '../schemas/bounded-type.ts'
import { InputError, messageOf } from '../schemas/errors.ts'
import { UnavailableError } from './errors.ts'
import { openRegistryApi, reasonOf, type RegistryApi, statusOf } from './registry-internals.ts'
import { unlessAborted } from './waiting.ts'

export interface RegistrySettings {
  readonly url: string
  /** A function is called for each request, and must not throw. */
  readonly auth?: { readonly username: string; readonly password: string | (() => string) }
  /** A bearer token, in place of `auth`. It is called for each request, and must not throw. */
  readonly token?: () => string
  /** Sent with each request. Confluent Cloud needs two beside a token. */
  readonly headers?: Readonly<Record<string, string>>
  /** For a private certificate authority, or a client certificate. */
  readonly agent?: http.Agent
}

export type WriterSchema =
  | { readonly kind: 'avro'; readonly json: AvroJson }
  | { readonly kind: 'unknown' | 'not-avro' }

const TIMEOUT_MS = 5000
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/
const CHECK_LOGIN = 'Check --registry-username and --registry-password-file, or --registry-token-file.'
/** How long a successful `check` is trusted, so that a flood of unknown ids does not repeat it for each. */
const CHECK_VALID_MS = 1000
const REGISTER_ATTEMPTS = 8
const REGISTER_PAUSE_MS = 50

const idAnswer = z.object({ id: z.int().nonnegative() })
const schemaAnswer = z.object({
  schema: z.string(),
  /** It starts with the context, as in `:.depot:frames-value`, unless that is the default one. */
  subject: z.string().nullish(),
  /** Confluent leaves it out for Avro. */
  schemaType: z.string().nullish(),
  references: z.array(z.object({ subject: z.string(), version: z.int() })).nullish(),
})
type SchemaAnswer = z.infer<typeof schemaAnswer>

class ForeignAnswerError extends Error {}

/** The library takes a redirect or a proxy's login page for success, and waits for ever on an answer that breaks off. */
async function answerTo<T>(request: Promise<{ data(): unknown }>, shape: z.ZodType<T>): Promise<T> {
  const response = await unlessAborted(request, AbortSignal.timeout(2 * TIMEOUT_MS))
  if (!response) throw new Error('its answer broke off')
  const { data } = shape.safeParse(response.data())
  if (data === undefined)
    throw new ForeignAnswerError("its answer is not a registry's, but perhaps a redirect or a login page")
  return data
}

/** A Confluent-compatible schema registry. A failure that may be temporary is thrown as UnavailableError. */
export class Registry {
  readonly #api: RegistryApi
  /** Its URL, without credentials. */
  readonly label: string
  /** The library cannot delete. This gives the answer's status. */
  readonly #delete: (path: string) => Promise<number>
  #answeredAtMs = -Infinity
  #highestId = 0

  /** Makes no request yet. */
  static async open({ url, auth, token, headers, agent }: RegistrySettings): Promise<Registry> {
    const parsed = URL.parse(url)
    if (!parsed || !/^https?:$/.test(parsed.protocol)) {
      throw new InputError('bad-registry', '--registry must be a URL that starts with http:// or https://.')
    }
    const [username, password] = [parsed.username, parsed.password].map((text) => unescape(text))
    const login = auth ?? (username ? { username, password } : undefined)
    if ((login ?? token) && parsed.protocol === 'http:' && !LOOPBACK.test(parsed.hostname)) {
      throw new InputError('bad-registry', "The registry's password or token would be sent in the clear. Use https://.")
    }
    // An unescaped "/", "?" or "#" in a password leaves the rest of it in these.
    if (`${parsed.pathname}${parsed.search}${parsed.hash}`.includes('@')) {
      throw new InputError('bad-registry', 'Give the credentials in --registry-username and --registry-password-file.')
    }
    const authNow = (): { username: string; password: string } | undefined =>
      login && { ...login, password: typeof login.password === 'string' ? login.password : login.password() }
    const headersNow = (): Record<string, string> => ({
      ...headers,
      ...(token && { authorization: `Bearer ${token()}` }),
    })
    // Without the credentials, which would otherwise reach messages and logs.
    const host = parsed.origin + parsed.pathname.replace(/\/$/, '')
    const api = await openRegistryApi({
      host,
      agent,
      retry: { retries: 0 },
      middlewares: [
        () => ({
          request: (request) => request.enhance({ timeout: TIMEOUT_MS, auth: authNow(), headers: headersNow() }),
        }),
      ],
    })
    return new Registry(api, host, async (path) => {
      const now = authNow()
      const options = { method: 'DELETE', agent, headers: headersNow(), auth: now && `${now.username}:${now.password}` }
      const { request } = parsed.protocol === 'https:' ? https : http
      const sent = request(host + path, { ...options, signal: AbortSignal.timeout(TIMEOUT_MS) }).end()
      const [answer] = (await once(sent, 'response')) as [http.IncomingMessage]
      return answer.destroy().statusCode!
    })
  }

  private constructor(api: RegistryApi, label: string, remove: (path: string) => Promise<number>) {
    this.#api = api
    this.label = label
    this.#delete = remove
  }

  /** The highest schema id that it has been seen to hold. */
  get highestId(): number {
    return this.#highestId
  }

  /** A wrong path answers 404 to everything, which must not be taken to mean that a schema is unknown. */
  async check(): Promise<void> {
    try {
      await answerTo(this.#api.Subject.all({}), z.array(z.unknown()))
      this.#answeredAtMs = performance.now()
    } catch (error) {
      if (error instanceof ForeignAnswerError) {
        throw new InputError('bad-registry', `${this.label}/subjects is no list of subjects. Check --registry.`)
      }
      const status = statusOf(error)
      if (status !== 401 && status !== 403 && status !== 404) throw this.#unavailable(error)
      const remedy = status === 404 ? 'Check the path in --registry.' : CHECK_LOGIN
      throw new InputError('bad-registry', `${this.label}/subjects answers ${status}. ${remedy}`)
    }
  }

  async register(topic: string, schema: Schema<unknown>): Promise<number> {
    try {
      return await this.registerJson(`${topic}-value`, toAvsc(schema))
    } catch (error) {
      this.#stopIfForbidden(error, `write to the subject ${topic}-value`)
      if (statusOf(error) === 422) {
        const problem = `The schema registry at ${this.label} refuses the subject ${topic}-value: ${reasonOf(error)}`
        throw new InputError('bad-registry', `${problem}. If it is read-only, ask its owners to register our schemas.`)
      }
      if (statusOf(error) !== 409 || isTransient(error)) throw this.#unavailable(error)
      throw new InputError(
        'incompatible-schema',
        `The subject ${topic}-value holds a schema that ours is not compatible with. Choose another --prefix.`,
      )
    }
  }

  /** Registering twice gives one id, so it is safe to try again. Throws the library's own errors. */
  async registerJson(subject: string, schema: AvroJson): Promise<number> {
    for (let attempt = 1; ; attempt++) {
      try {
        return this.#recordId((await answerTo(this.#api.Subject.register(requestFor(subject, schema)), idAnswer)).id)
      } catch (error) {
        if (attempt === REGISTER_ATTEMPTS || !isTransient(error)) throw error
      }
      // A random delay, so that the same clients do not collide again.
      await sleep(Math.random() * REGISTER_PAUSE_MS * 1.7 ** attempt)
    }
  }

  /** A soft deletion, so ids stay readable. A subject that is gone already is no failure. */
  async deleteSubject(topic: string): Promise<void> {
    const status = await this.#delete(`/subjects/${topic}-value`).catch((error: unknown) => {
      throw this.#unavailable(error)
    })
    this.#stopIfForbidden({ status }, `delete the subject ${topic}-value`)
    if (status === 404) await this.check()
    else if (status >= 300) throw this.#unavailable(new Error(`it answers ${status} to a deletion`))
  }

  /** The id to write with. It must have been registered. */
  async idOf(topic: string, schema: Schema<unknown>): Promise<number> {
    try {
      const request = this.#api.Subject.registered(requestFor(`${topic}-value`, toAvsc(schema)))
      return this.#recordId((await answerTo(request, idAnswer)).id)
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

  /** Each context of a registry numbers its own schemas. The topic's subject tells the registry which is meant. */
  async writerSchema(id: number, topic?: string): Promise<WriterSchema> {
    const find = (query: object): Promise<SchemaAnswer> =>
      answerTo(this.#api.Schema.find({ id, ...query }), schemaAnswer)
    try {
      const found = await find(topic === undefined ? {} : { subject: `${topic}-value` }).catch((error: unknown) => {
        // A sender may name its subjects otherwise.
        if (topic === undefined || statusOf(error) !== 404) throw error
        return find({})
      })
      this.#recordId(id)
      if ((found.schemaType ?? 'AVRO') !== 'AVRO') return { kind: 'not-avro' }
      return { kind: 'avro', json: wholeSchema(found.schema, await this.#referredTo(found, new Set())) }
    } catch (error) {
      if (statusOf(error) !== 404) throw this.#unavailable(error)
    }
    // A proxy with no registry behind it says 404 too.
    if (performance.now() - this.#answeredAtMs > CHECK_VALID_MS) {
      await this.check().catch((error: unknown) => {
        throw error instanceof UnavailableError ? error : new UnavailableError(messageOf(error))
      })
    }
    return { kind: 'unknown' }
  }

  /** The schemas that this one refers to, each after its own references. */
  async #referredTo({ references, subject: parent }: SchemaAnswer, seen: Set<string>): Promise<string[]> {
    const texts: string[] = []
    const context = /^:\.[^:]*:/.exec(parent ?? '')?.[0] ?? ''
    for (const { subject: name, version } of references ?? []) {
      const subject = name.startsWith(':.') ? name : context + name
      if (seen.size === seen.add(`${version} ${subject}`).size) continue
      const found = await answerTo(this.#api.Subject.version({ subject, version }), schemaAnswer)
      texts.push(...(await this.#referredTo(found, seen)), found.schema)
    }
    return texts
  }

  #recordId(id: number): number {
    this.#highestId = Math.max(this.#highestId, id)
    return id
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
    const reason = reasonOf(error)
    const remedy = /certificate/.test(reason) ? 'Check --tls-ca and --tls-cert.' : 'Check that it runs, and --registry.'
    return new UnavailableError(`${problem}: ${reason}. ${remedy}`)
  }
}

/**
 * When two clients register at once, even under different subjects, Apicurio's inserts collide, and one of them gets
 * 409 "already exists" or 500. Confluent's registry answers 500 while it elects its leader. One that has just
 * started may be slow.
 */
function isTransient(error: unknown): boolean {
  const [status, message] = [statusOf(error), messageOf(error)]
  return (
    status === 500 ||
    (status === 409 && /already exists/i.test(message)) ||
    (status === 400 && /timeout/i.test(message))
  )
}

/** Written out with the schemas that it refers to. One that is not valid is left for its reader to refuse. */
function wholeSchema(text: string, referredTo: readonly string[]): AvroJson {
  try {
    const [json, ...named] = [text, ...referredTo].map((each) => JSON.parse(each) as AvroJson)
    return named.length === 0 ? json : (boundedType(json, 'writer', named).schema() as AvroJson)
  } catch {
    return text.slice(0, 200)
  }
}

/** Minified, since some registries give the same schema a new id when its spacing differs. */
function requestFor(subject: string, schema: AvroJson): { subject: string; body: { schema: string } } {
  return { subject, body: { schema: JSON.stringify(schema) } }
}
