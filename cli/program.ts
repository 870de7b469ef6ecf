import { Command, CommanderError } from 'commander'
import { ModelError } from '../algorithms/errors.ts'
import { tuneGc } from '../runtime/garbage.ts'
import { InputError, messageOf } from '../schemas/errors.ts'
import { COMMANDS, overview } from './command-list.ts'

const USAGE_STATUS = 2

async function main(args: readonly string[]): Promise<void> {
  const program = new Command('wheeltapper').showHelpAfterError('(add --help for usage)').exitOverride()
  program.helpInformation = () => `${overview()}\n`
  const called = args[0] === 'help' ? args[1] : args[0]
  for (const [name, { summary, load }] of Object.entries(COMMANDS)) {
    const command = program.command(name).summary(summary).description(summary)
    // Only the command that was called is loaded, so that each starts quickly.
    if (name !== called) continue
    const [{ define }, { applySettings, registerListedTopologies }] = await Promise.all([
      load(),
      import('./settings.ts'),
    ])
    // First, because a command's options offer the topologies' names.
    await registerListedTopologies()
    define(command)
    await applySettings(command)
  }
  await program.parseAsync(args, { from: 'user' })
}

function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : USAGE_STATUS
  const isUsersMistake = error instanceof InputError || error instanceof ModelError
  const isBug = error instanceof TypeError || error instanceof RangeError || error instanceof ReferenceError
  console.error(`error: ${isBug ? error.stack : messageOf(error)}`)
  return isUsersMistake ? USAGE_STATUS : 1
}

tuneGc()

// A reader such as `head` may close the pipe once it has enough.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : report(error)))

try {
  await main(process.argv.length > 2 ? process.argv.slice(2) : ['demo'])
} catch (error) {
  // A failed command may leave connections open, which would keep the process alive.
  process.exit(report(error))
}
