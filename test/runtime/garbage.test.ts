import { execFileSync } from 'node:child_process'
import { expect, it } from 'vitest'

const pathOf = (file: string) => new URL(`../../runtime/${file}`, import.meta.url).href

const PROGRAM = `
import { runInNewContext } from 'node:vm'
import { sweepIfDue } from '${pathOf('garbage.ts')}'
let most = 0
for (let batch = 0; batch < 500; batch++) {
  Buffer.allocUnsafeSlow(1 << 20)
  sweepIfDue()
  most = Math.max(most, process.memoryUsage().arrayBuffers)
}
console.log(JSON.stringify({ mebibytes: most >> 20, gc: runInNewContext('typeof gc') }))`

it("frees dead buffers as they come, and gives the program's other contexts no collector", () => {
  // While a full collection is marking, dead buffers stay for a time that varies.
  const args = ['--no-incremental-marking', '--input-type=module', '--eval', PROGRAM]
  const output = execFileSync(process.execPath, args, { encoding: 'utf8' })
  const { mebibytes, gc } = JSON.parse(output)
  expect(mebibytes).toBeLessThan(56)
  expect(gc).toBe('undefined')
})

const HOARDER = `
import { claimSpareMemory, sweepIfDue } from '${pathOf('garbage.ts')}'
if (process.argv[1]) process.availableMemory = () => process.argv[1] << 20
const held = []
do {
  held.push(Buffer.allocUnsafeSlow(1 << 20))
  sweepIfDue()
} while (claimSpareMemory() === 'granted' && held.length < 2000)
console.log(held.length)`

it.each([
  ['half of the heap', ['--max-heap-size=600'], [], 300],
  ['as much as others have left free', [], ['120'], 120],
])('has memory to spare until it holds %s', (_, flags, availableMebibytes, mebibytes) => {
  const args = [...flags, '--input-type=module', '--eval', HOARDER, ...availableMebibytes]
  const held = Number(execFileSync(process.execPath, args, { encoding: 'utf8' }))
  expect(held).toBeGreaterThan(mebibytes - 20)
  expect(held).toBeLessThan(mebibytes + 50)
})

/** Whether new objects are still young, once a whole batch of their like has survived collections. */
const survivor = (start: string) => `
${start}
const batchOf = (count) => Array.from({ length: count }, (_, index) => ({ index }))
const held = []
for (let round = 0; round < 300; round++) {
  held.push(batchOf(1000))
  if (round % 10 === 0) gc({ type: 'minor' })
}
console.log(%InYoungGeneration(batchOf(1000).at(-1)))`

it.each([
  ['nothing', '', false],
  [
    'the embedded driver',
    `import { EmbeddedDriver } from '${pathOf('embedded.ts')}'; new EmbeddedDriver({ steps: [] })`,
    true,
  ],
  [
    'a Kafka worker',
    `import { PipelineWorker } from '${pathOf('kafka/worker.ts')}'; new PipelineWorker({}, { log: { child() {} } })`,
    true,
  ],
])('keeps batches young from the first on, only in a program that has started a driver: %s', (_, start, isYoung) => {
  const flags = ['--expose-gc', '--allow-natives-syntax', '--min-semi-space-size=16', '--max-semi-space-size=16']
  const output = execFileSync(process.execPath, [...flags, '--input-type=module', '--eval', survivor(start)])
  expect(JSON.parse(String(output))).toBe(isYoung)
})
