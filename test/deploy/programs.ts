import { spawnSync } from 'node:child_process'

/** The first of these names that is installed. Without one, the tests that need it are skipped, aloud. */
export function installed(...names: string[]): string | undefined {
  const found = names.find((name) => !spawnSync(name, ['--help'], { stdio: 'ignore' }).error)
  if (!found) console.warn(`${names[0]} is not installed, so the tests that need it are skipped.`)
  return found
}

/** Gives standard output, or throws with everything that was printed. */
export function run(program: string, args: string[], input?: string): string {
  const { status, stdout, stderr } = spawnSync(program, args, { input, encoding: 'utf8' })
  if (status !== 0) throw new Error(`${program} ${args.join(' ')} exited with ${status}.\n${stdout}${stderr}`)
  return stdout
}
