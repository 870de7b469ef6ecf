import { execFileSync } from 'node:child_process'
import { expect, it } from 'vitest'

const PROGRAM = `
import { runInNewContext } from 'node:vm'
import { sweepIfDue } from '${new URL('../../runtime/garbage.ts', import.meta.url).href}'
let most = 0
for (let batch = 0; batch < 500; batch++) {
  Buffer.allocUnsafeSlow(1 << 20)
  sweepIfDue()
  most = Math.max(most, process.memoryUsage().arrayBuffers)
}
console.log(JSON.stringify({ mebibytes: most >> 20, gc: runInNewContext('typeof gc') }))`

it("frees dead buffers as they come, and gives the program's other contexts no collector", () => {
  const output = execFileSync(process.execPath, ['--input-type=module', '--eval', PROGRAM], { encoding: 'utf8' })
  const { mebibytes, gc } = JSON.parse(output)
  expect(mebibytes).toBeLessThan(56)
  expect(gc).toBe('undefined')
})

const HOARDER = `
import { claimSpareMemory, sweepIfDue } from '${new URL('../../runtime/garbage.ts', import.meta.url).href}'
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
