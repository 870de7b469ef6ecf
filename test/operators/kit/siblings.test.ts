import { describe, expect, it } from 'vitest'
import {
  admit,
  avro,
  checkSteps,
  type Frame,
  mapStep,
  pairSiblings,
  runEmbedded,
  SECOND_MICROS,
  type WithSiblings,
} from '../../../index.ts'
import { around, frameAt, gaugeInput, secondsOf } from '../../support/gauge.ts'

const chainOf = (scope: 'car' | 'train', fullGroup?: number) =>
  admit(gaugeInput)
    .pipe(mapStep<Frame, number>('end', (frame, context) => context.emit(frame.start + frame.durationMicros)))
    .pipe(
      pairSiblings({
        name: 'pair',
        scope,
        schema: avro.long,
        version: 1,
        endMicrosOf: (endMicros) => endMicros,
        maxWaitMicros: 20 * SECOND_MICROS,
        maxWaitingPerPart: 8,
        maxStateBytes: 1024,
        fullGroup,
      }),
    )

const window = (part: string, seconds: number) => frameAt(seconds, around(0, 10), { part })
const rounds = (parts: string[], from: number, to: number) =>
  Array.from({ length: (to - from) / 10 }, (_, index) => parts.map((part) => window(part, from + 10 * index))).flat()

/** What one part is given, such as `10 a+b` or `gap`. */
async function givenTo(name: string, feed: Frame[], scope: 'car' | 'train' = 'train') {
  const seen: string[] = []
  await runEmbedded(chainOf(scope), feed, {
    observe(step, items) {
      for (const { kind, part, value } of step === 'pair' ? items : []) {
        const { own, group } = value as WithSiblings<number>
        if (part.name === name)
          seen.push(kind === 'data' ? `${secondsOf(own)} ${group.map((member) => member.part).join('+')}` : kind)
      }
    },
  })
  return seen
}

describe('pairing siblings', () => {
  it('gives even the first window its siblings, whichever part came first', async () => {
    expect(await givenTo('a', rounds(['b', 'a'], 0, 30))).toEqual(['10 a+b', '20 a+b', '30 a+b'])
  })

  it('does not wait for further members of a group that is full', async () => {
    const feed = rounds(['c1/a', 'c1/b'], 0, 10)
    expect((await runEmbedded(chainOf('car'), feed)).results).toHaveLength(0)
    expect((await runEmbedded(chainOf('car', 2), feed)).results).toHaveLength(2)
  })

  it('keeps cars apart', async () => {
    expect((await givenTo('c1/a', rounds(['c1/a', 'c2/a', 'c1/b'], 0, 30), 'car'))[0]).toBe('10 c1/a+c1/b')
  })

  it('leaves out an absentee after the wait, and assesses its straggler alone', async () => {
    const feed = [...rounds(['a', 'b'], 0, 30), ...rounds(['a'], 30, 70), window('b', 30)]
    expect((await givenTo('a', feed)).slice(3)).toEqual(['40 a'])
    expect((await givenTo('b', feed)).slice(3)).toEqual(['40 b'])
  })

  it('never lets a gap overtake a waiting window', async () => {
    const feed = [...rounds(['a', 'b'], 0, 30), window('a', 30), window('a', 50), window('b', 30), window('b', 50)]
    expect((await givenTo('a', feed)).slice(3)).toEqual(['40 a+b', 'gap', '60 a+b'])
  })

  it('pairs a backlog, and an older one after it', async () => {
    const feed = [...rounds(['a', 'b'], 1000, 1030), ...rounds(['a', 'b'], 500, 530), ...rounds(['a', 'b'], 0, 30)]
    expect((await givenTo('a', feed)).slice(3)).toEqual([
      '510 a+b',
      '520 a+b',
      '530 a+b',
      'gap',
      '10 a+b',
      '20 a+b',
      '30 a+b',
    ])
  })

  it('passes the common checks', () =>
    checkSteps(chainOf('train'), [
      ...rounds(['a', 'b', 'c'], 0, 200),
      ...rounds(['a', 'c'], 200, 2000),
      ...rounds(['b', 'a'], 2050, 2200),
    ]))
})
