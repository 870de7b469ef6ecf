// Shows that the checker can fail: each guard's scene must pass as shipped, and fail with that guard removed.
//
//   npm run chaos:guards -- [--verbose] [WORD...]      only the guards whose names hold one of these words
import { parseArgs } from 'node:util'
import { messageOf } from '../../schemas/errors.ts'
import { Brokers } from '../../test/support/chaos/brokers.ts'
import { summaryOf } from '../../test/support/chaos/checker.ts'
import { type Guard, GUARDS } from '../../test/support/chaos/guards.ts'
import { NO_TRANSACTION_TIMEOUT, playScene } from '../../test/support/chaos/scenes.ts'

// Exiting is what ends the servers.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1))

const { values, positionals: words } = parseArgs({ options: { verbose: { type: 'boolean' } }, allowPositionals: true })
const log = (line: string): void => {
  if (values.verbose) console.error(`${(performance.now() / 1000).toFixed(2)} ${line}`)
}
const guards = Object.keys(GUARDS) as Guard[]
const chosen =
  words.length === 0 ? guards : [...new Set(words.flatMap((word) => guards.filter((guard) => guard.includes(word))))]
if (chosen.length === 0) throw new Error(`Name a word of: ${guards.join('; ')}.`)

await using brokers = await Brokers.start(NO_TRANSACTION_TIMEOUT)

async function play(guard: Guard, state: 'in place' | 'removed'): Promise<{ isAsExpected: boolean; found: string }> {
  try {
    const { differences, openTransactions, crashes } = await playScene(brokers, guard, state, log)
    const others = [...openTransactions, ...crashes]
    const isAsExpected = others.length === 0 && (differences.length === 0) === (state === 'in place')
    return { isAsExpected, found: [summaryOf(differences), ...others].join(' ') }
  } catch (error) {
    return { isAsExpected: false, found: `The scene did not finish. ${messageOf(error)}` }
  }
}

for (const guard of chosen) {
  for (const state of ['in place', 'removed'] as const) {
    const { isAsExpected, found } = await play(guard, state)
    console.log(`${isAsExpected ? 'ok ' : 'BAD'} ${guard}, ${state}: ${found}`)
    if (!isAsExpected) process.exitCode = 1
  }
}
