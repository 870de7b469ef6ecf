// Who may call. Tokens travel in a header and never in a cookie, so another site's page cannot borrow one.
import { createHash } from 'node:crypto'
import { readFile } from 'node:fs/promises'
import { BlockList, isIP } from 'node:net'
import { HTTPException } from 'hono/http-exception'
import { parse } from 'yaml'
import { z } from 'zod'
import { InputError, messageOf } from '../../schemas/errors.ts'

const MIN_TOKEN_LENGTH = 24

export interface Caller {
  /** Null where no token is needed. */
  readonly user: string | null
  readonly access: 'read' | 'write'
}

/** By the token's digest, so that the time a look-up takes tells nothing of any token. */
export type Tokens = ReadonlyMap<string, Caller>

const tokensFile = z.strictObject({
  version: z.literal(1),
  tokens: z
    .array(
      z.strictObject({
        name: z.string().trim().min(1),
        token: z.string().regex(new RegExp(`^[!-~]{${MIN_TOKEN_LENGTH},}$`), {
          error: `needs ${MIN_TOKEN_LENGTH} or more ASCII characters and no spaces, as from: openssl rand -hex 24`,
        }),
        access: z.enum(['read', 'write']).default('read'),
      }),
      { error: 'needs a list of entries, each with a name, a token and an access of read or write' },
    )
    .min(1),
})

function digestOf(token: string): string {
  return createHash('sha256').update(token).digest('hex')
}

/** Its messages give places and never the file's own text, any of which may be a token. */
export async function readTokens(path: string): Promise<Tokens> {
  const refusal = (problem: string): InputError => new InputError('bad-tokens', `${path} cannot be used: ${problem}.`)
  const text = await readFile(path, 'utf8').catch((error: unknown) => Promise.reject(refusal(messageOf(error))))
  let document: unknown
  try {
    document = parse(text, { logLevel: 'error' })
  } catch {
    throw refusal('it is not valid YAML')
  }
  const { data, error } = tokensFile.safeParse(document, {
    error: ({ code }) => (code === 'unrecognized_keys' ? 'has a key that is not known' : undefined),
  })
  if (!data) throw refusal(`${error.issues[0].path.join('.') || 'the file'}: ${error.issues[0].message}`)
  const tokens = new Map(data.tokens.map(({ name, token, access }) => [digestOf(token), { user: name, access }]))
  if (tokens.size < data.tokens.length) throw refusal('two entries share a token. Give each its own')
  return tokens
}

const LOOPBACK = new BlockList()
LOOPBACK.addSubnet('127.0.0.0', 8)
LOOPBACK.addAddress('::1', 'ipv6')

export function isLoopback(host: string): boolean {
  const address = host.replace(/^\[(.*)]$/, '$1')
  const family = isIP(address)
  return family === 0 ? address === 'localhost' : LOOPBACK.check(address, family === 4 ? 'ipv4' : 'ipv6')
}

export function identify(request: Request, tokens: Tokens | undefined): Caller {
  if (!tokens) return checkLocalCaller(request)
  const [, token = ''] = /^Bearer +(\S+)$/i.exec(request.headers.get('authorization') ?? '') ?? []
  const caller = tokens.get(digestOf(token))
  if (caller) return caller
  throw new HTTPException(401, { message: 'Send a valid token, as "Authorization: Bearer TOKEN".' })
}

/** Without tokens, refuses requests that another site's page makes through the user's browser. */
function checkLocalCaller({ url, method, headers }: Request): Caller {
  const own = new URL(url)
  // Another site can point its own name at 127.0.0.1, and would then count as the same origin.
  if (!isLoopback(own.hostname)) {
    throw new HTTPException(403, { message: 'Without --tokens, the console answers only as localhost or 127.0.0.1.' })
  }
  if (method === 'POST' && (headers.get('origin') ?? own.origin) !== own.origin) {
    throw new HTTPException(403, { message: "Another site's page may not write to the console." })
  }
  return { user: null, access: 'write' }
}
