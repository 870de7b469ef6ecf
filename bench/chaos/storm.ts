// Injects failures into all five topologies on three real brokers, and compares every committed record.
//
//   npm run chaos -- [--seeds 1,2,3] [--failures 100] [--verbose]
//
// It needs Java 17 or later, Maven and kcat. It starts its own servers on loopback, and removes them.
import { parseArgs } from 'node:util'
import { Brokers } from '../../test/support/chaos/brokers.ts'
import { summaryOf } from '../../test/support/chaos/checker.ts'
import { type Landed, runStorm } from '../../test/support/chaos/storm.ts'
import { startRegistry } from '../../test/support/servers/registry.ts'

const { values } = parseArgs({
  options: {
    seeds: { type: 'string', default: '1' },
    failures: { type: 'string', default: '100' },
    verbose: { type: 'boolean', default: false },
  },
})
const failures = Number(values.failures)
if (!Number.isInteger(failures) || failures < 1) throw new Error('--failures must be a whole number, for each seed.')
// Exiting is what ends the servers.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1))

const log = (line: string): void => {
  if (values.verbose) console.error(`${(performance.now() / 1000).toFixed(2)} ${line}`)
}
const tally = (keys: readonly string[]): Record<string, number> =>
  Object.fromEntries([...Map.groupBy(keys.toSorted(), String)].map(([key, same]) => [key, same.length]))

const registry = await startRegistry('java')
const all: Landed[] = []
try {
  for (const seed of values.seeds.split(',')) {
    await using brokers = await Brokers.start()
    const startedMs = performance.now()
    const verdict = await runStorm(brokers, { seed, failures, registryUrl: registry.address, log })
    const { landed, compared, differences, openTransactions, crashes } = verdict
    all.push(...landed)
    const seconds = Math.round((performance.now() - startedMs) / 1000)
    console.log(`Seed ${seed}: ${landed.length} failures in ${seconds} s, over ${JSON.stringify(compared)}`)
    console.log(`  ${summaryOf(differences)}, ${openTransactions.length} transactions open, ${crashes.length} crashes`)
    const problems = [...differences.map((found) => Object.values(found).join(' ')), ...openTransactions, ...crashes]
    for (const problem of problems.slice(0, 20)) console.log(`  ${problem}`)
    if (problems.length > 0) process.exitCode = 1
  }
} finally {
  await registry.stop()
}
console.table(tally(all.map(({ name }) => name)))
console.table(tally(all.map(({ step }) => (step ? `after ${step}` : 'at any time'))))
