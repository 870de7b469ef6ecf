import { writeFileSync } from 'node:fs'
import { expect, it } from 'vitest'
import { workspace } from '../support/cli.ts'

it('takes a setting from a flag, then a variable, then the file', async () => {
  using here = workspace()
  writeFileSync(here.pathOf('wheeltapper.yaml'), 'prefix: from-file\nbrokers: [a:1, b:2]\nbaseline: 15m\n')
  const env = { WHEELTAPPER_PREFIX: 'from-variable' }
  expect((await here.run('topics list')).stdout).toContain('from-file.faults')
  expect((await here.run('topics list', env)).stdout).toContain('from-variable.faults')
  expect((await here.run('topics list --prefix from-flag', env)).stdout).toContain('from-flag.faults')
})

it('names a misspelt or unusable setting, with status 2', async () => {
  using here = workspace()
  expect(await here.run('demo', { WHEELTAPPER_BASELINE: 'soon' })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('WHEELTAPPER_BASELINE'),
  })
  expect(await here.run('demo --topology brake --set brake.nonsense=1')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('nonsense'),
  })
  writeFileSync(here.pathOf('wheeltapper.yaml'), 'broker: a:1\n')
  expect(await here.run('topics list')).toMatchObject({ status: 2, stderr: expect.stringContaining('"broker"') })
})

it('never sends simulated frames to a prefix that only the settings name', async () => {
  using here = workspace()
  const result = await here.run('simulate --duration 1m --topology brake', { WHEELTAPPER_PREFIX: 'production' })
  expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining('explicit --prefix') })
})
