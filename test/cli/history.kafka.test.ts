import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync, writeFileSync } from 'node:fs'
import { resolve } from 'node:path'
import Papa from 'papaparse'
import { expect, it, onTestFinished } from 'vitest'
import { faultSchema } from '../../schemas/fault.ts'
import { ensureTopics } from '../../workflows/kafka/index.ts'
import { replaySettings } from '../../workflows/replay/index.ts'
import { jsonLines, workspace } from '../support/cli.ts'
import { recordsOn } from '../support/kafka-rig.ts'
import { brokers, describeWithKafka, eventually, freshPrefix } from '../support/kafka.ts'
import { kafkajsAdmin, kafkajsProducer } from '../support/other-clients.ts'

describeWithKafka('the commands for history', () => {
  it("take a user's JSON topic through bridge, a killed replay, compare and export to what analyze finds", async () => {
    using here = workspace()
    const kafka = { cluster: { brokers: [brokers] }, prefix: freshPrefix() }
    const flags = `--brokers ${brokers} --prefix ${kafka.prefix}`
    const run = async (line: string) => {
      const result = await here.run(line)
      expect(result).toMatchObject({ status: 0 })
      return result
    }
    const fault = 'wear,part=car1/bogie1,component=A3,at=13h,size=0.5'
    await run(`simulate --topology running-gear --cars 2 --duration 36h --format csv --out . --fault ${fault}`)
    const analysing = run('analyze running-gear.csv --topology running-gear --baseline 12h --out out')

    const [admin, producer, topic] = [await kafkajsAdmin(), await kafkajsProducer('plain'), `${kafka.prefix}-own`]
    await ensureTopics(kafka, { topologies: ['running-gear'], partitionCount: 2 })
    await admin.createTopics({ topics: [{ topic, numPartitions: 3 }] })
    const table = readFileSync(here.pathOf('running-gear.csv'), 'utf8')
    const { data, meta } = Papa.parse<object>(table, { header: true, skipEmptyLines: true })
    // With no key, the client deals the records out to the partitions in turn.
    const messages = data.map((row) => ({ value: JSON.stringify(row) }))
    for (let from = 0; from < messages.length; from += 300)
      await producer.send({ topic, messages: messages.slice(from, from + 300) })
    const channels = meta
      .fields!.filter((column) => column.includes('['))
      .map((column) => [column.split(' ')[0], { column }])
    const mapping = { version: 1, time: { period: '1m' }, channels: Object.fromEntries(channels) }
    writeFileSync(here.pathOf('own.yaml'), JSON.stringify(mapping))
    await run(`bridge ${topic} --topology running-gear --mapping own.yaml --until-idle --port 0 ${flags}`)

    const replay = `replay running-gear --name first --baseline 12h ${flags}`
    // Only the killed process has a short session. A busy machine would end the next one's too, and it would count frames twice.
    const slowly = `${replay} --session-timeout 1s --max-rate 300`
    const child = spawn(process.execPath, [resolve('cli/main.ts'), ...slowly.split(' ')])
    onTestFinished(() => void child.kill('SIGKILL'))
    const [briefing] = await once(child.stderr, 'data')
    expect(String(briefing)).toMatch(/records to read[^]*each part learns from its first 12 h[^]*roughly/)
    const own = replaySettings(kafka, 'first')
    await eventually(async () => (await recordsOn(own, 'health')).length > 10)
    child.kill('SIGKILL')
    const resumed = jsonLines((await run(`${replay} --json`)).stdout)[0]
    expect(resumed.frames.processed).toSatisfy((count) => count > 0 && count < messages.length)

    await analysing
    const faults = (await recordsOn(own, 'faults')).map((record) => faultSchema.display(record))
    expect(faults).toEqual(here.records('out/faults.jsonl'))
    expect(resumed.faults).toMatchObject([{ condition: 'wear', component: 'A3' }])
    const [compared, other] = await Promise.all([
      run(`compare running-gear --from-topic --candidate ${resolve('models')} --baseline 12h ${flags}`),
      here.run(`replay --name first ${flags}`),
      run(`export --replay first --fleet same --out replay.om ${flags}`),
      run('export out --fleet same --out analysis.om'),
    ])
    expect(compared.stdout).toContain('gains 0, loses 0 and shares 1')
    expect(other).toMatchObject({ status: 2, stderr: expect.stringContaining('--baseline 43200s') })
    expect(readFileSync(here.pathOf('replay.om')).equals(readFileSync(here.pathOf('analysis.om')))).toBe(true)
    expect((await run(`replay --name first --delete ${flags}`)).stdout).toContain(`${own.prefix}.faults`)
    expect(await here.run(`export --replay first --out gone.om ${flags}`)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('There is no replay named first'),
    })
  })
})
