import { execFileSync } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { cachedDataVersionTag } from 'node:v8'
import { afterAll, expect, it } from 'vitest'
import { ensureTopics, loadTopologies, publishFrames, runOnKafka } from '../../index.ts'
import { gauge } from '../support/gauge.ts'
import { fleetFrames } from '../support/kafka-rig.ts'
import { brokers, describeWithKafka, eventually, freshPrefix } from '../support/kafka.ts'
import { freePorts } from '../support/servers/server.ts'
import { EXPECTED_LINE, writeProgram } from './library-example.ts'

const folder = mkdtempSync(join(tmpdir(), 'wheeltapper-library-'))
afterAll(() => rmSync(folder, { recursive: true }))

function printedOn(source: Parameters<typeof writeProgram>[2]) {
  const program = writeProgram(folder, resolve('index.ts'), source)
  return execFileSync(process.execPath, [program], { cwd: folder, encoding: 'utf8', stdio: 'pipe' })
}

it('runs a custom topology on a file, as docs/getting-started/install.md shows', () => {
  expect(printedOn('file')).toBe(EXPECTED_LINE.repeat(2))
})

describeWithKafka('the library on Kafka', () => {
  it('runs a custom topology, as docs/getting-started/install.md shows', () => {
    expect(printedOn({ broker: brokers, prefix: freshPrefix() })).toBe(EXPECTED_LINE.repeat(2))
  })

  // Before any other worker in this process, since the tuning lasts.
  it("changes V8's flags unless that is declined", async () => {
    const kafka = { cluster: { brokers: [brokers] }, prefix: freshPrefix() }
    await ensureTopics(kafka, { topologies: ['gauge'], partitionCount: 1 })
    await publishFrames(kafka, 'gauge', fleetFrames(0, 2))
    const before = cachedDataVersionTag()
    await runOnKafka([gauge()], kafka, { until: 'idle', tuneGc: false })
    expect(cachedDataVersionTag()).toBe(before)
    await runOnKafka([gauge()], kafka, { until: 'idle' })
    expect(cachedDataVersionTag()).not.toBe(before)
  })

  it('serves probes until its signal aborts', async () => {
    const kafka = { cluster: { brokers: [brokers] }, prefix: freshPrefix() }
    await ensureTopics(kafka, { topologies: ['traction'], partitionCount: 1 })
    const [{ topology }] = await loadTopologies(['traction'])
    const [port] = await freePorts(0)
    const stop = new AbortController()
    const running = runOnKafka([topology], kafka, { signal: stop.signal, probes: { port } })
    const status = () => fetch(`http://127.0.0.1:${port}/readyz`).then((answer) => answer.status, String)
    await eventually(async () => (await status()) === 200)
    stop.abort()
    await running
    expect(await status()).toContain('fetch failed')
  })
})
