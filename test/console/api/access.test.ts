import { writeFileSync } from 'node:fs'
import { get } from 'node:http'
import { describe, expect, test } from 'vitest'
import { faultOf } from '../../../bench/console/made-up-fleet.ts'
import { isLoopback, readTokens } from '../../../console/api/access.ts'
import { OPERATIONS } from '../../../console/api/operations.ts'
import { openConsole, scratchFile } from '../support.ts'

const [WRITER, READER] = ['w', 'r'].map((letter) => letter.repeat(24))
const ACKNOWLEDGE = { kind: 'fault-acknowledged', fault: 'f1', by: 'someone else' }
const bearing = (token: string) => ({ authorization: `Bearer ${token}` })

function fileOf(text: string) {
  const path = scratchFile('tokens.yaml')
  writeFileSync(path, text)
  return path
}

describe('without tokens', () => {
  test('only loopback may be served', async () => {
    expect((await openConsole()).url).toMatch(/^http:\/\/127\.0\.0\.1:/)
    await expect(openConsole({ host: '0.0.0.0' })).rejects.toThrow('--tokens')
    expect(['localhost', '127.0.0.2', '::1', '[::1]'].filter(isLoopback)).toHaveLength(4)
    expect(['', '::', '10.0.0.1', '127.0.0.1.example', 'localhost.example'].filter(isLoopback)).toEqual([])
  })

  test("another site's page can neither write nor read", async () => {
    const server = await openConsole()
    await server.push({ faults: [faultOf()] })
    for (const origin of ['https://other.example', 'http://127.0.0.1:1', 'null']) {
      expect((await server.post(ACKNOWLEDGE, { origin })).status).toBe(403)
    }
    expect((await server.post(ACKNOWLEDGE, { 'content-type': 'text/plain;application/json' })).status).toBe(415)
    expect(server.events).toEqual([])
    const underAnotherName = await new Promise((resolve) =>
      get(`${server.url}api/v1/faults`, { headers: { host: 'other.example' } }, (reply) =>
        resolve(reply.resume().statusCode),
      ),
    )
    expect(underAnotherName).toBe(403)
    expect((await server.request('')).headers.get('x-frame-options')).toBe('DENY')
    expect((await server.post(ACKNOWLEDGE, { origin: new URL(server.url).origin })).status).toBe(202)
  })
})

describe('with tokens', () => {
  async function guarded() {
    const entries = `[{ name: ada, token: ${WRITER}, access: write }, { name: wall, token: ${READER} }]`
    const server = await openConsole({ tokensFile: fileOf(`version: 1\ntokens: ${entries}`) })
    await server.push({ faults: [faultOf()] })
    return server
  }

  test('everything but the probes and the empty page needs one', async () => {
    const server = await guarded()
    const calls = OPERATIONS.map(({ path, method }) => [`api/v1${path}`, method])
    for (const [path, method] of [...calls, ['metrics', 'get'], ['api/v1/openapi.json', 'get']]) {
      for (const headers of [{}, bearing(''), bearing(`${WRITER}x`)]) {
        expect((await server.request(path, { method, headers })).status, path).toBe(401)
      }
    }
    for (const path of ['healthz', 'readyz', '']) expect((await server.request(path)).status).toBe(200)
    expect(await (await server.request('')).text()).not.toContain('unit-1')
    expect((await server.request('metrics', { headers: bearing(READER) })).status).toBe(200)
  })

  test("a write needs write access, and carries the token's name", async () => {
    const server = await guarded()
    expect((await server.post(ACKNOWLEDGE, bearing(READER))).status).toBe(403)
    expect((await server.post(ACKNOWLEDGE, bearing(WRITER))).status).toBe(202)
    expect(server.events).toMatchObject([{ by: 'ada' }])
  })

  test.each([
    [`version: 1\ntokens: [{ name: a, token: sesame }]`, 'tokens.0.token: needs 24'],
    [`version: 1\ntokens: [{ name: a, token: ${WRITER}, sesame }]`, 'tokens.0: has a key'],
    [`version: 1\ntokens: [{ name: a, token: ${WRITER} }, { name: b, token: ${WRITER} }]`, 'share a token'],
    [`version: 1\ntokens: [{ token: "sesame`, 'not valid YAML'],
    [`version: 2\ntokens: []`, 'version'],
    ['sesame', 'the file'],
  ])('bad file %# is refused without quoting a token', async (text, words) => {
    const message = await readTokens(fileOf(text)).then(String, (error) => error.message)
    expect(message).toContain(words)
    expect(message).not.toMatch(/sesame|wwww/)
  })
})
