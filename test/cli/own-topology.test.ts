import { appendFileSync, readFileSync, writeFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { expect, it } from 'vitest'
import { workspace } from '../support/cli.ts'
import { writeDoorProject } from '../support/door.ts'

function project() {
  const here = workspace()
  writeDoorProject(here.pathOf)
  const faultsOf = async (rest: string) => {
    const { status, stdout, stderr } = await here.run(`analyze --topology door --out out --json ${rest}`)
    expect(status, stderr).toBe(0)
    return JSON.parse(stdout).faults.map(({ train, condition }: any) => `${train} ${condition}`)
  }
  return { ...here, faultsOf }
}

it("analyzes with a user's topology, alike on one thread and on two", async () => {
  using here = project()
  expect(await here.faultsOf('door.csv')).toEqual(['t1 stiff'])
  const alone = here.records('out/health.jsonl')
  expect(readFileSync(here.pathOf('out/report.html'), 'utf8')).toContain('The door is stiff.')
  expect(await here.faultsOf('door.csv --cores 2')).toEqual(['t1 stiff'])
  expect(here.records('out/health.jsonl')).toEqual(alone)
})

it('gives it its options, its baseline and its limits', async () => {
  using here = project()
  expect(await here.faultsOf('door.csv --set door.toleranceA=4')).toEqual([])
  expect(await here.faultsOf('door.csv --baseline 11h')).toEqual([])
  appendFileSync(here.pathOf('wheeltapper.yaml'), 'door: { toleranceA: 4, limits: { stalled: { above: 7 } } }\n')
  expect(await here.faultsOf('door.csv')).toEqual(['t1 stalled'])
  expect(await here.run('analyze door.csv --topology door --out out --set door.tolerance=4')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('toleranceA, limits'),
  })
})

it('commissions it, and the bundle then holds its baselines', async () => {
  using here = project()
  const { status, stderr } = await here.run('commission door early.csv --out pilot')
  expect(status, stderr).toBe(0)
  expect(await here.faultsOf('late.csv')).toEqual([])
  expect(await here.faultsOf('late.csv --models pilot')).toEqual(['t1 stiff'])
})

it('says which events of a file did nothing, and why', async () => {
  using here = project()
  const rows = [
    ['t9,car1/door1,', '05:00'],
    ['t1,car1/door2,', '05:00'],
    ['t2,car1/door1,hose', '05:00'],
    ['t3,car1/door1,rail', '05:00'],
    ['t1,car1/door1,motor', '09:58'],
  ].map(([place, time]) => `part-replaced,door,${place},2026-01-01T${time}:00Z,ada\n`)
  writeFileSync(here.pathOf('events.csv'), `kind,topology,train,part,component,effective,by\n${rows.join('')}`)
  const { stdout, stderr } = await here.run('analyze door.csv --topology door --out out --events events.csv')
  expect(stdout.match(/part-replaced for .*/g), stderr).toEqual([
    expect.stringContaining('no train "t9"'),
    expect.stringContaining('no part "car1/door2"'),
    expect.stringMatching(/rejected.*"hose".*motor, rail/),
    expect.stringContaining('replacing motor does not cure it'),
  ])
})

it('plans its topics, and takes the example from the variable', async () => {
  using here = project()
  expect((await here.run('topics list')).stdout).toMatch(/frames\.door[^]*state\.door/)
  const env = { WHEELTAPPER_TOPOLOGIES: resolve('examples/hot-cabinet.ts') }
  const { stdout } = await here.run('topics list cabinet --json', env)
  expect(JSON.parse(stdout).topics).toContainEqual(expect.objectContaining({ name: 'wheeltapper.frames.cabinet' }))
})

it.each([
  ['a missing file', undefined, 'There is no file'],
  ['no export', 'export const x = 1', 'export default defineTopology'],
  ['a mistake in the code', '\n\nnothing()', 'own.ts:3'],
  ['bad syntax', '\nexport default {', 'own.ts:2'],
  ["a shipped topology's name", (door: string) => door.replace("'door'", "'brake'"), 'is taken'],
  ["a consumer group's name", (door: string) => door.replace("'door'", "'events'"), 'is taken'],
])('names the file and the remedy for %s', async (_, code, message) => {
  using here = project()
  const door = readFileSync(here.pathOf('door.ts'), 'utf8')
  if (code) writeFileSync(here.pathOf('own.ts'), typeof code === 'string' ? code : code(door))
  const { status, stderr } = await here.run('topics list', { WHEELTAPPER_TOPOLOGIES: './own.ts' })
  expect(status).toBe(2)
  expect(stderr).toContain('The topology in ./own.ts cannot be used.')
  expect(stderr).toContain(message)
})
