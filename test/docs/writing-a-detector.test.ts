import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { expect, it } from 'vitest'

it('shows a detector which runs and prints what the page says', () => {
  const page = readFileSync('docs/guides/writing-a-detector.md', 'utf8')
  const example = readFileSync('examples/hot-cabinet.ts', 'utf8')
  expect(page).toContain(example)
  const printed = execFileSync(process.execPath, ['examples/hot-cabinet.ts'], { encoding: 'utf8' }).trim()
  expect(page).toContain(`It prints \`${printed}\``)
})
