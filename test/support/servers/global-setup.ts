import { findEngine, NO_ENGINE, startServers } from './index.ts'
import { SKIPS_NOTHING } from '../skips.ts'

/** One broker and one registry for all `*.kafka.test.ts` files of a run. Test processes inherit the addresses. */
export default async function setup() {
  if (process.env.WHEELTAPPER_TEST_BROKERS && process.env.WHEELTAPPER_TEST_REGISTRY) return undefined
  const engine = await findEngine()
  if (!engine) {
    if (SKIPS_NOTHING) throw new Error(NO_ENGINE)
    console.warn(`\nSKIPPING EVERY KAFKA TEST. ${NO_ENGINE}\n`)
    return undefined
  }
  const servers = await startServers(engine)
  process.env.WHEELTAPPER_TEST_BROKERS = servers.brokers
  process.env.WHEELTAPPER_TEST_REGISTRY = servers.registry
  return () => servers.stop()
}
