import { registerHooks } from 'node:module'
import { expect, it, onTestFinished } from 'vitest'
import { noProgress } from '../../schemas/progress.ts'
import { Demo } from '../../workflows/demo.ts'

it('leaves out a topology whose neural network cannot run on this platform, and says so before it starts', async () => {
  const hooks = registerHooks({
    resolve(specifier, context, resolve) {
      if (specifier === 'onnxruntime-node') throw new Error('No binary for this platform.')
      return resolve(specifier, context)
    },
  })
  onTestFinished(() => hooks.deregister())
  const warnings: string[] = []
  const runnable = await new Demo({}, noProgress).runnable(['suspension', 'brake'], (text) => warnings.push(text))
  expect(runnable).toEqual(['brake'])
  expect(warnings).toEqual([expect.stringMatching(/^Leaving out suspension.*Dockerfile/)])
})
