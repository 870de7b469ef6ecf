import { appendFileSync, cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { expect, it } from 'vitest'
import { workspace } from '../support/cli.ts'

it('writes the same bytes on three cores as on one', async () => {
  using here = workspace()
  const fleet =
    '--topology running-gear --trains 3 --duration 2h --fault sensor-missing,part=car1/bogie1,at=20m,train=2'
  await here.run(`simulate ${fleet} --format csv --out in`)
  await here.run('simulate --topology running-gear --trains 5 --duration 30m --out in')
  appendFileSync(here.pathOf('in/running-gear.csv'), 'soon,sim-001\n')
  writeFileSync(
    here.pathOf('events.csv'),
    'kind,topology,train,part,effective,by\npart-replaced,running-gear,sim-002,car1/bogie1,2026-12-01,ana\n',
  )
  const outputOf = async (cores: number) => {
    const line = `analyze in --topology running-gear --baseline 6h --events events.csv --out out --cores ${cores}`
    const { status, stdout } = await here.run(line)
    const names = ['health.jsonl', 'faults.jsonl', 'rejected.jsonl', 'report.html']
    return { status, stdout, files: names.map((name) => readFileSync(here.pathOf(`out/${name}`), 'utf8')) }
  }
  const one = await outputOf(1)
  expect(one.files.map((text) => text.length > 0)).toEqual([true, true, true, true])
  expect(await outputOf(3)).toEqual({ ...one, status: 0 })
})

it("reports a user's mistake that a thread meets as one", async () => {
  using here = workspace()
  writeFileSync(here.pathOf('a.csv'), 'time,x [1]\n2026-03-01,1\n')
  cpSync(resolve(import.meta.dirname, '../../models/running-gear'), here.pathOf('own/running-gear'), {
    recursive: true,
  })
  writeFileSync(here.pathOf('own/running-gear/graders.json'), '{}')
  await here.run('seal own/running-gear')
  const line = 'analyze a.csv --topology running-gear --out out --cores 2 --models own'
  expect(await here.run(line)).toMatchObject({ status: 2, stderr: expect.stringContaining('graders.json') })
})

it.each([
  ['--out out --set running-gear.gate=1', 'Its options are: gateKmh'],
  ['--out a.csv', '--out must name a folder'],
  ['--out a.csv/deeper/out', '--out must name a folder'],
  ['--out=', '--out must name a folder'],
  ['--out deeper/out', 'no data in a.csv'],
])('refuses %s before it would read the files, and makes no folder', async (flags, message) => {
  using here = workspace()
  writeFileSync(here.pathOf('a.csv'), 'time,x [1]\n')
  const { status, stderr } = await here.run(`analyze a.csv --topology running-gear ${flags}`)
  expect([status, stderr]).toEqual([2, expect.stringContaining(message)])
  expect(readdirSync(here.pathOf(''))).toEqual(['a.csv'])
})
