import { copyFileSync, readFileSync, writeFileSync } from 'node:fs'
import { expect, it } from 'vitest'
import { workspace } from '../support/cli.ts'
import { blocksOf } from './blocks.ts'

it("runs the guide's commands, which print what it shows", async () => {
  const page = 'docs/getting-started/from-csv-to-fault.md'
  using folder = workspace()
  copyFileSync('examples/depot-export.csv', folder.pathOf('depot-export.csv'))
  writeFileSync(folder.pathOf('mapping.yaml'), blocksOf(page, 'yaml')[0])
  expect(readFileSync('examples/depot-export.csv', 'utf8')).toContain(blocksOf(page, 'text')[0])
  const steps = blocksOf(page, 'console')
  expect(steps).toHaveLength(4)
  for (const step of steps) {
    const [command, ...shown] = step.trimEnd().split('\n')
    const { status, stdout, stderr } = await folder.run(command.replace('$ wheeltapper', ''))
    expect(status, stderr).toBe(shown[0].startsWith('error') ? 2 : 0)
    for (const line of shown) expect(stdout + stderr).toContain(line)
  }
  const faults = folder.records('out/faults.jsonl').map(({ condition, component }) => `${condition} ${component}`)
  expect(new Set(faults)).toEqual(new Set(['wear A2']))
})
