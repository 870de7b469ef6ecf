// npm runs this before it packs or links the package, which includes an install from a git URL.
// Plain JavaScript, because it runs on whatever Node the machine has.
import { execSync } from 'node:child_process'
import { existsSync } from 'node:fs'

// A clone runs from its sources, so `npm ci` there needs no build. For a git dependency npm runs `install` first.
if (process.env.npm_command !== 'ci') {
  // These describe the caller's own install or pack, and would derail the commands below.
  const callersOwn = /^npm_config_(global|location|prefix|dry_run|json|omit)$/i
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !callersOwn.test(name)))
  // Standard output belongs to npm, whose callers read the tarball's name from it.
  const run = (command) => execSync(command, { env, stdio: ['ignore', 2, 2] })
  if (!existsSync('node_modules/typescript')) run('node scripts/setup.js')
  run(`npm run --silent build${process.env.npm_command === 'publish' ? ' -- --all-platforms' : ''}`)
}
