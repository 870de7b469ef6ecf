import { brokerCount } from '../../kafka/admin.ts'
import { Cluster, type ClusterSettings } from '../../kafka/cluster.ts'
import type { Compression } from '../../kafka/record-batch.ts'
import { Registry, type RegistrySettings } from '../../kafka/registry.ts'
import { type Names, namesUnder } from '../../runtime/kafka/names.ts'

export interface KafkaSettings {
  readonly cluster: ClusterSettings
  readonly prefix: string
  /** Without one, records are written in Avro's single-object encoding. */
  readonly registry?: RegistrySettings
  /** Of the frames that are sent. */
  readonly compression?: Compression
}

/** It shrinks frames about as well as gzip, and a worker expands them several times faster. */
export const DEFAULT_COMPRESSION: Compression = 'zstd'

export interface Connection extends AsyncDisposable {
  readonly cluster: Cluster
  readonly brokerCount: number
  readonly registry: Registry | undefined
  readonly names: Names
}

/** Fails within seconds if no broker answers. The registry is not asked anything yet. */
export async function connect(settings: KafkaSettings): Promise<Connection> {
  const names = namesUnder(settings.prefix)
  const registry = settings.registry && (await Registry.open(settings.registry))
  const cluster = new Cluster(settings.cluster)
  const close = (): Promise<void> => cluster[Symbol.asyncDispose]()
  try {
    return { cluster, brokerCount: await brokerCount(cluster), registry, names, [Symbol.asyncDispose]: close }
  } catch (error) {
    await close()
    throw error
  }
}
