import { readFileSync, writeFileSync } from 'node:fs'
import { expect, it } from 'vitest'
import { jsonLines, workspace } from '../support/cli.ts'
import { brokers, describeWithKafka, freshPrefix } from '../support/kafka.ts'

/** One row a minute. The bearing runs hot from the 90th. */
function tableOf(from: number, to: number) {
  const rows = Array.from({ length: to - from }, (_, index) => {
    const minute = from + index
    const time = new Date(Date.UTC(2026, 0, 1, 0, minute)).toISOString()
    return `${time},T1,car1/bogie1,${(minute < 90 ? 2 : 9) + (minute % 7) / 50}`
  })
  return ['time,train,part,A1.vibration [m/s2]', ...rows].join('\n')
}

describeWithKafka('import', () => {
  it('counts once what is imported twice, or overlaps, also across a restart of the worker', async () => {
    using space = workspace()
    const env = { WHEELTAPPER_BROKERS: brokers, WHEELTAPPER_PREFIX: freshPrefix() }
    const run = async (line: string) => {
      const result = await space.run(line, env)
      expect(result.status, result.stderr).toBe(0)
      return result
    }
    const work = async () => {
      const { stderr } = await run('run running-gear --baseline 30m --until-idle --port 0')
      // A slow run also writes its progress, which is not JSON.
      return JSON.parse(stderr.trimEnd().split('\n').at(-1)!).frames
    }
    for (const [name, from, to] of [
      ['first', 0, 100],
      ['second', 60, 120],
      ['all', 0, 120],
    ] as const) {
      writeFileSync(space.pathOf(`${name}.csv`), tableOf(from, to))
    }
    await run('topics create running-gear --partitions 1')

    await run('import first.csv --topology running-gear')
    await run('import first.csv --topology running-gear')
    expect(await work()).toMatchObject({ processed: 100, duplicate: 100, rejected: 0 })
    await run('import second.csv --topology running-gear')
    expect(await work()).toMatchObject({ processed: 20, duplicate: 40, rejected: 0 })

    await run('analyze all.csv --topology running-gear --baseline 30m --out once')
    for (const topic of ['health', 'faults']) {
      const once = jsonLines(readFileSync(space.pathOf(`once/${topic}.jsonl`), 'utf8'))
      expect(once).not.toEqual([])
      expect(jsonLines((await run(`tail ${topic} --from-start --until-idle`)).stdout)).toEqual(once)
    }
  })

  it('tells the worker of a part whose rows were mostly rejected, so that it is not healthy', async () => {
    using space = workspace()
    const env = { WHEELTAPPER_BROKERS: brokers, WHEELTAPPER_PREFIX: freshPrefix() }
    const good = tableOf(0, 80)
    const bad = Array.from({ length: 120 }, () => 'soon,T1,car1/bogie1,2')
    writeFileSync(
      space.pathOf('a.csv'),
      [good, ...bad, ...good.replaceAll('T1', 'T2').split('\n').slice(1), ''].join('\n'),
    )
    await space.run('topics create running-gear --partitions 1', env)
    const imported = await space.run('import a.csv --topology running-gear', env)
    expect(imported).toMatchObject({ status: 3, stderr: expect.stringContaining('INCOMPLETE: 43%') })
    await space.run('run running-gear --baseline 30m --until-idle --port 0', env)
    const tail = async (topic: string) =>
      jsonLines((await space.run(`tail ${topic} --from-start --until-idle`, env)).stdout)
    const health = await tail('health')
    const wasHealthy = (train: string) => health.some((record) => record.train === train && record.status === 'healthy')
    expect([wasHealthy('T1'), wasHealthy('T2')]).toEqual([false, true])
    expect(await tail('faults')).toMatchObject([
      { train: 'T1', summary: expect.stringContaining('120 of its 200 rows') },
    ])
  })
})
