import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs'
import { expect, it } from 'vitest'
import { workspace } from '../support/cli.ts'

/** Stands in for the command, so that only npm, its settings and our scripts are on trial. */
const COMMAND = `
  process.on('SIGTERM', () => process.exit(0))
  console.log(JSON.stringify(process.argv.slice(2)))
  setTimeout(() => process.exit(1), 60_000)`

it('npm start adds nothing to standard output, and passes SIGTERM on', async () => {
  using clone = workspace()
  for (const name of ['package.json', '.npmrc']) copyFileSync(name, clone.pathOf(name))
  for (const folder of ['cli', 'scripts']) mkdirSync(clone.pathOf(folder))
  writeFileSync(clone.pathOf('scripts/setup.js'), '')
  writeFileSync(clone.pathOf('cli/main.ts'), COMMAND)
  // Under `npm test`, this variable would do the work of .npmrc.
  const env = { ...process.env, npm_config_loglevel: undefined, npm_config_update_notifier: 'false' }
  using npm = spawn('npm', ['start', '--', 'run', '--json'], { cwd: clone.pathOf(''), env })
  const [printed] = await once(npm.stdout, 'data')
  expect(String(printed)).toBe('["run","--json"]\n')
  npm.kill('SIGTERM')
  expect(await once(npm, 'exit')).toEqual([0, null])
})
