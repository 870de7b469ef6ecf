import * as fc from 'fast-check'
import { expect, it } from 'vitest'
import { Chain } from '../../operators/chain.ts'
import { type KeyedStep, keyedStep } from '../../operators/step.ts'
import { Task } from '../../runtime/task.ts'
import * as avro from '../../schemas/avro.ts'
import type { Frame } from '../../schemas/frame.ts'
import { frameAt } from '../support/gauge.ts'

const SCOPES = ['part', 'train', 'part', 'car', 'part'] as const
const keyOf = (scope: string, train: string, part: string) =>
  `${train} ${scope === 'part' ? part : scope === 'car' ? part.split('/')[0] : ''}`

/** Each step adds how often it has met its key. The first hands some frames on to another part or lane. */
function counter(scope: KeyedStep<0, 0, 0>['scope'], index: number, routes: { part: string; lane: 'live' | 'late' }[]) {
  return keyedStep<Frame | number[], number[], { count: number }>({
    name: `count-${index}`,
    scope,
    lanes: 'separate',
    state: { schema: avro.record('Count', { count: avro.int }), version: 1, initial: () => ({ count: 0 }) },
    onData(state, value, context) {
      const counts = [...(Array.isArray(value) ? value : []), ++state.count]
      const route = index === 0 ? routes[context.input.origin.position] : undefined
      if (!route || (route.part === context.part.name && route.lane === 'live')) context.emit(counts)
      else context.to(route.part, route.lane).emit(counts)
    },
  })
}

it("reaches each key's own state, whatever was dropped or sent elsewhere in between", async () => {
  const part = fc.constantFrom('a/1', 'a/2', 'b/1')
  const move = fc.record({
    train: fc.constantFrom('T', 'U'),
    part,
    route: fc.option(fc.record({ part, lane: fc.constantFrom('live', 'late') }), { freq: 2 }),
    dropped: fc.option(fc.nat(SCOPES.length - 1), { freq: 2 }),
  })
  const property = fc.asyncProperty(fc.array(move, { maxLength: 60, size: 'max' }), async (moves) => {
    const routes = moves.map((own) => own.route ?? { part: own.part, lane: 'live' as const })
    const steps = SCOPES.map((scope, index) => counter(scope, index, routes))
    const task = new Task(
      steps.reduce<Chain<never>>((chain, step) => chain.pipe(step as never), Chain.ofFrames() as never),
    )
    const tallies = SCOPES.map(() => new Map<string, number>())
    for (const [position, { train, part: name, dropped }] of moves.entries()) {
      const frame = { ...frameAt(0, [0], { part: name }), train }
      const { results } = await task.process([
        { kind: 'frame', frame, origin: { source: '', position, receivedMicros: 0 } },
      ])
      const expected = SCOPES.map((scope, index) => {
        const at = index === 0 ? { part: name, lane: 'live' } : routes[position]
        const key = `${at.lane} ${keyOf(scope, train, at.part)}`
        return tallies[index].set(key, (tallies[index].get(key) ?? 0) + 1).get(key)
      })
      expect(results[0].value).toEqual(expected)
      if (dropped === null) continue
      task.stores.get(`count-${dropped}`)!.forget(() => true)
      tallies[dropped].clear()
    }
  })
  await fc.assert(property, { seed: 1, numRuns: 50 })
})
