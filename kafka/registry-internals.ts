// All that this folder takes from inside @kafkajs/confluent-schema-registry. An upgrade may move any of it.
import type {
  SchemaRegistryAPIClient,
  SchemaRegistryAPIClientArgs,
} from '@kafkajs/confluent-schema-registry/dist/api/index.js'
import { messageOf } from '../schemas/errors.ts'

export type RegistryApi = SchemaRegistryAPIClient

/**
 * The library's private HTTP client. Its public `register` sets a compatibility level, which is for the registry's
 * owners to choose. Its `getSchema` gives one error both for a schema that it cannot compile and for a missing one.
 */
export async function openRegistryApi(options: SchemaRegistryAPIClientArgs): Promise<RegistryApi> {
  // Loaded on demand, because it also loads Protobuf and JSON Schema.
  const { SchemaRegistry } = await import('@kafkajs/confluent-schema-registry')
  return (new SchemaRegistry(options) as unknown as { api: RegistryApi }).api
}

/** The HTTP status of a failed request. The library gives 400 to a refused connection and to a timeout. */
export const statusOf = (error: unknown): number | undefined => (error as { status?: number }).status

/** The message of a failed request, without the library's prefix. */
export function reasonOf(error: unknown): string {
  return messageOf(error)
    .replace(/^\S+ - (Error, status 400: )?/, '')
    .slice(0, 200)
}
