import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { type Schema, toAvsc } from '../../schemas/avro.ts'

/**
 * The harness writes Confluent's format with fixed schema ids, and runs no registry. This one answers for them on
 * loopback, so that the worker takes the path that it takes with any registry. Ids count from 1, and any subject
 * that is not listed gets the next one.
 */
export async function serveFixedRegistry(schemasByTopic: ReadonlyMap<string, Schema<unknown>>): Promise<string> {
  const subjects = [...schemasByTopic.keys()].map((topic) => `${topic}-value`)
  const schemas = [...schemasByTopic.values()].map((schema) => JSON.stringify(toAvsc(schema)))
  const server = createServer((request, response) => {
    const [, collection, subject, id] = new URL(request.url!, 'http://registry').pathname.split('/')
    const answer =
      collection === 'schemas'
        ? { schema: schemas[Number(id) - 1] }
        : subject === undefined
          ? subjects
          : { id: subjects.indexOf(subject) + 1 || subjects.length + 1 }
    response.setHeader('content-type', 'application/json').end(JSON.stringify(answer))
  })
  await once(server.listen(0, '127.0.0.1').unref(), 'listening')
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`
}
