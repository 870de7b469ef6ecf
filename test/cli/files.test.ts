import { readFileSync, writeFileSync } from 'node:fs'
import { expect, it } from 'vitest'
import { COMMANDS } from '../../cli/command-list.ts'
import { SHIPPED_TOPOLOGIES } from '../../workflows/catalogue.ts'
import { jsonLines, workspace } from '../support/cli.ts'

it('shows an explained fault of every topology when called with nothing', async () => {
  using here = workspace()
  const { status, stdout, stderr } = await here.run('')
  expect([status, stderr]).toEqual([0, expect.stringContaining('simulated')])
  for (const name of SHIPPED_TOPOLOGIES)
    expect(stdout).toMatch(new RegExp(`== ${name} ==\\n(WATCH|PLAN|URGENT)  sim-001 .*\\n {4}\\w.*\\n {4}\\w`))
})

it('lists every command, and exits with 2 on a wrong call', async () => {
  using here = workspace()
  writeFileSync(here.pathOf('a.csv'), 'time,a [1]\n2026-03-01T08:00Z,1\n')
  const { stdout } = await here.run('--help')
  for (const name of Object.keys(COMMANDS)) expect(stdout).toContain(`\n  ${name} `)
  for (const line of [
    'analyse',
    'analyze absent.csv --topology brake --out out',
    'analyze a.csv --topology running-gear --baseline 1m --out a.csv',
    'simulate --duration 1m --out x --fault rust',
  ]) {
    expect(await here.run(line)).toMatchObject({ status: 2, stdout: '', stderr: expect.stringMatching(/^error: /) })
  }
})

it('finds the same fault in simulated Avro and CSV, and closes it on a replacement', async () => {
  using here = workspace()
  const simulate =
    'simulate --topology traction --cars 2 --duration 1m --out sim --fault igbt-open,component=b.lower,at=20s'
  await Promise.all([here.run(simulate), here.run(`${simulate} --format csv`)])
  const { stdout } = await here.run('analyze sim/traction.avro --topology traction --out avro --json')
  const [fault] = jsonLines(stdout)[0].faults
  expect(fault).toMatchObject({ train: 'sim-001', condition: 'igbt-open', component: 'b.lower', state: 'open' })
  expect(readFileSync(here.pathOf('sim/traction.labels.csv'), 'utf8')).toContain('igbt-open,b.lower')
  expect(readFileSync(here.pathOf('avro/report.html'), 'utf8')).toContain(fault.id)

  const { train, part, topology, component } = fault
  const event = {
    kind: 'part-replaced',
    train,
    part,
    topology,
    component,
    effective: '2025-03-03T09:00:00Z',
    by: 'ana',
  }
  writeFileSync(here.pathOf('events.jsonl'), JSON.stringify(event))
  await here.run('analyze sim/traction.csv --topology traction --out csv --events events.jsonl')
  const records = here.records('csv/faults.jsonl')
  expect([records[0], records.at(-1)]).toMatchObject([
    { id: fault.id, state: 'open' },
    { id: fault.id, state: 'closed', by: 'ana' },
  ])
})

it('commissions from history with a sick part, after which parts are assessed at once', async () => {
  using here = workspace()
  await here.run('simulate --topology brake --trains 3 --cars 1 --duration 5h --out sim --fault internal-leak,at=4h')
  const report = jsonLines((await here.run('commission brake sim/brake.avro --out pilot --json')).stdout)[0]
  expect(report.figures).toMatchObject({ trains: 3, assessedParts: 6, sickParts: 1 })
  expect(report.figures.assessedTrainDays).toSatisfy((days: number) => days > 0 && days < 1)
  expect(report.figures).not.toHaveProperty('falseFaultsPerWeek')

  await here.run(
    'simulate --topology brake --trains 3 --cars 1 --duration 20m --out later --start 2025-04-01T08:00:00Z',
  )
  const statusesWith = async (options: string) => {
    const { stdout } = await here.run(
      `analyze later/brake.avro --topology brake --out out --json --baseline 1d ${options}`,
    )
    return new Set(jsonLines(stdout)[0].health.map(({ status }: any) => status))
  }
  expect(await statusesWith('')).toEqual(new Set(['unknown']))
  expect(await statusesWith('--models pilot')).toEqual(new Set(['healthy']))
})
