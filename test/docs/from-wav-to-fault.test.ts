import { copyFileSync, writeFileSync } from 'node:fs'
import { expect, it } from 'vitest'
import { workspace } from '../support/cli.ts'
import { blocksOf } from './blocks.ts'

it("runs the guide's commands, which print what it shows", async () => {
  const page = 'docs/getting-started/from-wav-to-fault.md'
  using folder = workspace()
  copyFileSync('examples/axle-box.wav', folder.pathOf('axle-box.wav'))
  writeFileSync(folder.pathOf('mapping.yaml'), blocksOf(page, 'yaml')[0])
  const steps = blocksOf(page, 'console')
  expect(steps).toHaveLength(3)
  for (const step of steps) {
    const [command, ...shown] = step.trimEnd().split('\n')
    const { status, stdout, stderr } = await folder.run(command.replace('$ wheeltapper', ''))
    expect(status, stderr).toBe(0)
    for (const line of shown) expect(stdout + stderr).toContain(line)
  }
  expect(folder.records('named/faults.jsonl').at(-1)).toMatchObject({ condition: 'outer-race', component: 'A1' })
})
