import { execFileSync } from 'node:child_process'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, expect, it } from 'vitest'

const folder = mkdtempSync(join(tmpdir(), 'wheeltapper-garbage-'))
afterAll(() => rmSync(folder, { recursive: true }))
const table = join(folder, 'readings.csv')
const rows = [0, 1, 2].map((second) => `2026-03-01T08:00:0${second}Z,T1,car1/bogie1,20\n`)
writeFileSync(table, `time,train,part,cabinet [Cel]\n${rows.join('')}`)

const urlOf = (file: string) => import.meta.resolve(`../../${file}`)

/** Runs a program in its own process, since the tuning lasts until that ends. */
function printedBy(program: string, flags: string[] = []) {
  const imports = `import { claimSpareMemory, collectIfDue, tuneGc } from '${urlOf('runtime/garbage.ts')}'`
  const args = [...flags, '--input-type=module', '--eval', `${imports}\n${program}`]
  return JSON.parse(execFileSync(process.execPath, args, { encoding: 'utf8' }))
}

it.each([
  ['checkSteps', 'await tapper.checkSteps(gauge(), frames)', false],
  ['runEmbedded', 'await tapper.runEmbedded(gauge(), largeFeed(), { batchSize: 1 })', false],
  ['runOnFiles', 'await Array.fromAsync(tapper.runOnFiles(gauge(), paths))', true],
  ['runOnFiles, when declined', 'await Array.fromAsync(tapper.runOnFiles(gauge(), paths, { tuneGc: false }))', false],
])("changes V8's flags only for a whole job: %s", (_, call, isChanged) => {
  // The tag is a hash of V8's version and flags.
  const program = `
    import { cachedDataVersionTag } from 'node:v8'
    import * as tapper from '${urlOf('index.ts')}'
    import { around, frameAt, gauge } from '${urlOf('test/support/gauge.ts')}'
    const frames = [0, 30, 60].map((second) => frameAt(second, around(0, 30)))
    const paths = ${JSON.stringify([table])}
    const held = []
    function* largeFeed() {
      for (const frame of frames) yield (held.push(Buffer.allocUnsafeSlow(64 << 20)), frame)
    }
    const before = cachedDataVersionTag()
    ${call}
    console.log(cachedDataVersionTag() !== before)`
  expect(printedBy(program)).toBe(isChanged)
})

it('frees a stream of buffers without full collections, and leaves no global `gc` in new contexts', () => {
  const streamed = (start: string) =>
    printedBy(`
      import { GCProfiler } from 'node:v8'
      import { runInNewContext } from 'node:vm'
      ${start}
      const profiler = new GCProfiler()
      profiler.start()
      let mostBytes = 0
      for (let batch = 0; batch < 2000; batch++) {
        Buffer.allocUnsafeSlow(1 << 20)
        collectIfDue()
        mostBytes = Math.max(mostBytes, process.memoryUsage().arrayBuffers)
      }
      const fullCollections = profiler.stop().statistics.filter(({ gcType }) => gcType === 'MarkSweepCompact').length
      console.log(JSON.stringify({ fullCollections, mostBytes, gc: runInNewContext('typeof gc') }))`)
  const [tuned, untuned] = [streamed('tuneGc()'), streamed('')]
  expect(tuned.fullCollections).toBeLessThan(untuned.fullCollections / 4)
  expect(tuned.mostBytes).toBeLessThan(200 << 20)
  expect(tuned.gc).toBe('undefined')
})

it.each([
  ['half of the heap', ['--max-heap-size=600'], '', 300],
  ['as much as others have left free', [], 'process.availableMemory = () => 120 << 20', 120],
])('has memory to spare until it holds %s', (_, flags, start, mebibytes) => {
  const program = `
    ${start}
    tuneGc()
    const held = []
    do {
      held.push(Buffer.allocUnsafeSlow(1 << 20))
      collectIfDue()
    } while (claimSpareMemory() === 'granted' && held.length < 2000)
    console.log(held.length)`
  const held = printedBy(program, flags)
  expect(held).toBeGreaterThan(mebibytes - 20)
  expect(held).toBeLessThan(mebibytes + 50)
})
