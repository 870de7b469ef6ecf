import { execFileSync } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { afterAll, expect, it } from 'vitest'
import { ensureTopics, loadTopologies, runOnKafka } from '../../index.ts'
import { brokers, describeWithKafka, eventually, freshPrefix } from '../support/kafka.ts'
import { freePorts } from '../support/servers/server.ts'
import { EXPECTED_LINE, writeProgram } from './library-example.ts'

const folder = mkdtempSync(join(tmpdir(), 'wheeltapper-library-'))
afterAll(() => rmSync(folder, { recursive: true }))

function printedOn(source: Parameters<typeof writeProgram>[2]) {
  const program = writeProgram(folder, resolve('index.ts'), source)
  return execFileSync(process.execPath, [program], { cwd: folder, encoding: 'utf8', stdio: 'pipe' })
}

it('runs a custom topology on a file, as docs/install.md shows', () => {
  expect(printedOn('file')).toBe(EXPECTED_LINE.repeat(2))
})

describeWithKafka('the library on Kafka', () => {
  it('runs a custom topology, as docs/install.md shows', () => {
    expect(printedOn({ broker: brokers, prefix: freshPrefix() })).toBe(EXPECTED_LINE.repeat(2))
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
