import { randomBytes } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { describe } from 'vitest'

// Set by the global setup of `*.kafka.test.ts` files, or by hand to reuse what `npm run kafka` started.
export const brokers = process.env.WHEELTAPPER_TEST_BROKERS ?? ''
export const registryUrl = process.env.WHEELTAPPER_TEST_REGISTRY ?? ''

/** A suite on the real broker and registry. Where they cannot run, the global setup says so, or fails under `.ci/run`. */
export function describeWithKafka(title: string, suite: () => void) {
  describe.skipIf(!brokers || !registryUrl)(title, suite)
}

/** Tests share the servers, so each takes a prefix of its own. */
export const freshPrefix = () => `test-${randomBytes(5).toString('hex')}`

/** Polls until `probe` gives something truthy. The test's timeout catches a hang. */
export async function eventually<T>(probe: () => T | Promise<T>): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + 200_000; Date.now() < deadline; await sleep(50)) {
    const result = await probe()
    if (result) return result
  }
  throw new Error(`This never came true: ${probe.toString()}`)
}
