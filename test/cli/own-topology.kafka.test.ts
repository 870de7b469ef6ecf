import { expect, it } from 'vitest'
import { serve } from '../../workflows/serve.ts'
import { jsonLines, workspace } from '../support/cli.ts'
import { writeDoorProject } from '../support/door.ts'
import { brokers, describeWithKafka, eventually, freshPrefix } from '../support/kafka.ts'

describeWithKafka("a user's own topology", () => {
  it('goes through topics, doctor, import, run, the console, event and replay', async () => {
    using here = workspace()
    writeDoorProject(here.pathOf)
    const env = { WHEELTAPPER_BROKERS: brokers, WHEELTAPPER_PREFIX: freshPrefix() }
    const run = async (line: string, status = 0) => {
      const result = await here.run(line, env)
      expect(result.status, `${line}\n${result.stdout}${result.stderr}`).toBe(status)
      return result
    }
    const faults = async () => jsonLines((await run('tail faults --from-start --until-idle')).stdout)

    expect((await run('doctor door', 1)).stdout).toContain('frames.door')
    await run('topics create door --partitions 2')
    await run('doctor door')
    await run('import door.csv --topology door')
    await run('run door --until-idle --cores 2 --port 0')
    const [{ id, ...fault }] = await faults()
    expect(fault).toMatchObject({ train: 't1', topology: 'door', condition: 'stiff', state: 'open' })

    const kafka = { cluster: { brokers: [brokers] }, prefix: env.WHEELTAPPER_PREFIX }
    const log = { info() {}, warn() {} }
    await using server = await serve({ kafka, log, port: 0, database: here.pathOf('console.sqlite') })
    const shown = async (): Promise<any> => (await fetch(`${server.url}api/v1/fault?id=${id}`)).json()
    await eventually(async () => (await shown()).components?.includes('motor'))
    const answer = await fetch(`${server.url}api/v1/events`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ kind: 'fault-acknowledged', fault: id, by: 'ada' }),
    })
    expect(await answer.json()).toMatchObject({ topology: 'door', warnings: [] })

    const place = '--train t1 --part car1/door1 --topology door'
    for (const target of [id, place]) {
      expect((await run(`event replaced ${target} --component Rail`, 2)).stderr).toMatch(/"rail".*motor, rail, current/)
    }
    const warningsOn = async (line: string) => JSON.parse((await run(`event ${line} --json`)).stdout).warnings
    expect(await warningsOn(`replaced ${place} --component motor`)).toEqual([expect.stringContaining('does not cure')])
    const replacement = `replaced ${id} --effective 2026-01-02`
    expect(await warningsOn(replacement)).toEqual([])
    expect((await run(`event ${replacement}`)).stderr).toContain('already recorded this with the same time')
    await run('run door --until-idle --port 0')
    expect((await faults()).at(-1)).toMatchObject({
      id,
      state: 'closed',
      actions: [{ by: 'ada' }, { kind: 'part-replaced' }],
    })
    expect((await run(`event acknowledge ${id}`, 2)).stderr).toContain('was closed')

    const replay = await run('replay door --name strict --set door.limits.stalled.above=4 --json')
    const stalled = JSON.parse(replay.stdout).faults.filter(({ condition }: any) => condition === 'stalled')
    expect(new Set(stalled.map(({ train }: any) => train))).toEqual(new Set(['t1', 't2', 't3']))
  })
})
