import { spawnSync } from 'node:child_process'
import * as kafka from '@platformatic/kafka'
import { expect, it } from 'vitest'
import { causesOf, crc32c, isRetriable, readBuffers, responseOf } from '../../kafka/platformatic-internals.ts'

it('reads across the pieces of a response without joining them', () => {
  const reader = kafka.Reader.from(kafka.Writer.create().append(Buffer.from('abc')).append(Buffer.from('def')))
  reader.skip(1)
  expect(readBuffers(reader, 4).map(String)).toEqual(['bc', 'de'])
  expect(reader.readInt8()).toBe('f'.charCodeAt(0))
})

it('gives the check value of CRC-32C', () => {
  expect(crc32c(Buffer.from('123456789'))).toBe(0xe3069283)
})

it.each([
  ['NOT_COORDINATOR', true],
  ['TOPIC_AUTHORIZATION_FAILED', false],
])('finds %s in a failed response, and whether to retry', (name, retriable) => {
  const error = new kafka.ResponseError(3, 10, { '/': [kafka.protocolErrors[name].code, null] }, { topics: [] })
  const nested = new kafka.MultipleErrors('No broker answers.', [error])
  expect(responseOf(error)).toEqual({ topics: [] })
  expect(responseOf(new kafka.NetworkError('Connection closed'))).toBeUndefined()
  expect(causesOf(nested).map(({ apiId }) => apiId)).toContain(name)
  expect(isRetriable(nested)).toBe(retriable)
})

it('stops the printing of requests under DEBUG', () => {
  const program = `
    import { once } from 'node:events'
    import { createServer } from 'node:net'
    import * as kafka from '${import.meta.resolve('@platformatic/kafka')}'
    import { disableRequestLog } from '${import.meta.resolve('../../kafka/platformatic-internals.ts')}'
    const server = createServer((socket) => socket.on('data', () => socket.destroy())).listen(0, '127.0.0.1')
    await once(server, 'listening')
    async function send(clientId) {
      const connection = new kafka.Connection(clientId)
      await connection.connect('127.0.0.1', server.address().port)
      await kafka.apiVersionsV0.api.async(connection, '', '').catch(() => {})
    }
    await send('before')
    console.error('DISABLED')
    disableRequestLog()
    await send('after')
    process.exit(0)`
  const options = { env: { ...process.env, DEBUG: 'plt:*' }, encoding: 'utf8' } as const
  const { stderr, status } = spawnSync(process.execPath, ['--input-type=module', '--eval', program], options)
  expect(status).toBe(0)
  expect(stderr.split('DISABLED').map((log) => log.includes('Sending request'))).toEqual([true, false])
})
