import { once } from 'node:events'
import { createServer, type RequestListener } from 'node:http'
import type { AddressInfo } from 'node:net'
import { expect, it, onTestFinished } from 'vitest'
import { openRegistryApi, reasonOf, statusOf } from '../../kafka/registry-internals.ts'

async function apiServedBy(listener: RequestListener) {
  const server = createServer(listener).listen(0, '127.0.0.1')
  onTestFinished(() => void server.close())
  await once(server, 'listening')
  return openRegistryApi({ host: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, retry: { retries: 0 } })
}

const JSON_TYPE = { 'content-type': 'application/json' }

it('makes each request that the registry client needs', async () => {
  const { Schema, Subject } = await apiServedBy(({ method, url }, response) =>
    response.writeHead(200, JSON_TYPE).end(JSON.stringify([method, url])),
  )
  const answers = await Promise.all([
    Schema.find({ id: 7 }),
    Subject.all({}),
    Subject.version({ subject: 's', version: 2 }),
    Subject.registered({ subject: 's', body: {} }),
    Subject.register({ subject: 's', body: {} }),
  ])
  expect(answers.map((answer) => answer.data())).toEqual([
    ['GET', '/schemas/ids/7'],
    ['GET', '/subjects'],
    ['GET', '/subjects/s/versions/2'],
    ['POST', '/subjects/s'],
    ['POST', '/subjects/s/versions'],
  ])
})

it.each<[string, RequestListener, number, string]>([
  ['a refusal', (_, response) => response.writeHead(422, JSON_TYPE).end('{"message":"read-only"}'), 422, 'read-only'],
  ['a lost connection', ({ socket }) => socket.destroy(), 400, 'socket hang up'],
])('gives the status and reason of %s', async (_, listener, status, reason) => {
  const error = await (await apiServedBy(listener)).Subject.all({}).catch((thrown: unknown) => thrown)
  expect([statusOf(error), reasonOf(error)]).toEqual([status, reason])
})
