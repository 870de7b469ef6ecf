import * as fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { admit, type Frame, runEmbedded, SECOND_MICROS } from '../../../index.ts'
import type { FeedEntry } from '../../../runtime/embedded.ts'
import { around, brief, eventAt, frameAt, gauge, gaugeInput, secondsOf } from '../../support/gauge.ts'

const zeros = (from: number, count: number) => frameAt(from, around(0, count))

/** What leaves the sequencing step, such as `0+10`, `gap` or `late 0+10`. */
async function sequenceOf(feed: FeedEntry[], maxReorderMicros?: number) {
  const seen: string[] = []
  await runEmbedded(admit({ ...gaugeInput, maxReorderMicros }), feed, {
    observe(step, items) {
      for (const { kind, lane, value } of step === 'sequence' ? items : []) {
        const { start, durationMicros } = (value ?? {}) as Frame
        const text = kind === 'data' ? `${secondsOf(start)}+${durationMicros / SECOND_MICROS}` : kind
        seen.push(lane === 'late' ? `late ${text}` : text)
      }
    },
  })
  return seen
}

describe('sequencing', () => {
  it('marks a hole of over three sample periods as a gap, and no shorter one', async () => {
    expect(await sequenceOf([zeros(0, 10), zeros(13, 10), zeros(27, 10)])).toEqual(['0+10', '13+10', 'gap', '27+10'])
  })

  it('takes clock jitter as ordinary', async () => {
    expect(await sequenceOf([zeros(0, 10), zeros(9.6, 10), zeros(20.3, 10)])).toEqual(['0+10', '9.6+10', '20.3+10'])
  })

  it('counts a repeat once, and trims overlap', async () => {
    expect(await sequenceOf([zeros(0, 10), zeros(0, 10), zeros(5, 10)])).toEqual(['0+10', 'duplicate', '10+5'])
  })

  it('rejects a span that comes again with other channels', async () => {
    const { rejected } = await runEmbedded(gauge(), [zeros(0, 10), frameAt(0, { 'A2.level': around(0, 10) })])
    expect(rejected.map(({ code }) => code)).toEqual(['conflict'])
  })

  it('rejects a span that comes again with other readings, but not the same readings cut otherwise', async () => {
    const feed = [
      frameAt(0, [1, 2]),
      frameAt(2, [3, NaN]),
      frameAt(2, [3, NaN]),
      frameAt(0, [1, 2.1]),
      frameAt(1, [2, 3]),
    ]
    const { counts, rejected } = await runEmbedded(admit(gaugeInput), feed)
    expect(counts).toEqual({ processed: 2, duplicate: 2, rejected: 1 })
    expect(rejected).toMatchObject([{ code: 'conflict', reason: expect.stringContaining('other readings') }])
  })

  it('runs a backlog in the late lane, with its own gaps', async () => {
    const feed = [zeros(100, 10), zeros(0, 10), zeros(110, 10), zeros(10, 10), zeros(50, 10), zeros(30, 10)]
    expect(await sequenceOf(feed)).toEqual([
      '100+10',
      'late 0+10',
      '110+10',
      'late 10+10',
      'late gap',
      'late 50+10',
      'late gap',
      'late 30+10',
    ])
  })

  it('loses neither a late burst nor the end of a backlog, however many larger holes it remembers', async () => {
    const history = Array.from({ length: 100 }, (_, index) => zeros(1000 * index, 10))
    const bursts = (from: number, count: number) =>
      Array.from({ length: count }, (_, index) => zeros(from + 20 * index, 10))
    const swapped = [zeros(99_040, 10), zeros(99_020, 10)]
    const backlog = bursts(99_060, 200)
    const interleaved = bursts(103_060, 200).flatMap((live, index) => [live, backlog[index]])
    const feed = [...history, ...swapped, ...interleaved]
    const { counts } = await runEmbedded(admit(gaugeInput), [...feed, ...feed])
    expect(counts).toEqual({ processed: feed.length, duplicate: feed.length, rejected: 0 })
  })

  it('rejects what is over seven days behind, and points to replay', async () => {
    const { rejected } = await runEmbedded(gauge(), [zeros(8 * 86_400, 1), zeros(0, 1)])
    expect(rejected).toMatchObject([{ code: 'too-late', reason: expect.stringContaining('replay') }])
  })

  it('puts two swapped frames back in order, and never holds a contiguous one', async () => {
    const swapped = [zeros(0, 10), zeros(20, 10), zeros(10, 10), zeros(30, 10)]
    expect(await sequenceOf(swapped, 10 * SECOND_MICROS)).toEqual(['0+10', '10+10', '20+10', '30+10'])
    expect(await sequenceOf([zeros(0, 10), zeros(20, 10), zeros(30, 10)], 10 * SECOND_MICROS)).toEqual([
      '0+10',
      'gap',
      '20+10',
      '30+10',
    ])
  })

  it('marks a renewal where the data reaches it, and at once if the data is already past it', async () => {
    const replaced = (seconds: number) => eventAt(seconds, { kind: 'part-replaced' })
    expect(await sequenceOf([replaced(14), zeros(0, 10), zeros(10, 10)])).toEqual([
      'event',
      '0+10',
      '10+4',
      'renewal',
      '14+6',
    ])
    expect(await sequenceOf([zeros(0, 10), replaced(3), zeros(10, 10)])).toEqual(['0+10', 'event', 'renewal', '10+10'])
  })

  it('passes each second exactly once, whatever is repeated, overlapped or out of order', async () => {
    const frames = fc.array(fc.tuple(fc.nat(100), fc.integer({ min: 1, max: 20 })), { maxLength: 30 })
    await fc.assert(
      fc.asyncProperty(frames, async (spans) => {
        const secondsIn = (from: number, count: number) => Array.from({ length: count }, (_, index) => from + index)
        const { results, counts } = await runEmbedded(
          admit(gaugeInput),
          spans.map(([from, count]) => zeros(from, count)),
        )
        const passed = results.flatMap(({ value }) =>
          secondsIn(secondsOf((value as Frame).start), (value as Frame).channels[0].samples.length),
        )
        const sent = new Set(spans.flatMap(([from, count]) => secondsIn(from, count)))
        expect(passed.sort((a, b) => a - b)).toEqual([...sent].sort((a, b) => a - b))
        expect(counts.processed + counts.duplicate).toBe(spans.length)
      }),
      { seed: 1, numRuns: 150 },
    )
  })

  it("reveals a backlog's fault as late, and leaves current health alone", async () => {
    const { faults, health } = await runEmbedded(gauge(), [zeros(1000, 2), frameAt(0, [2, 2.1]), zeros(1002, 2)])
    expect(brief(faults)).toEqual(['0 open wear A1'])
    expect(faults[0].late).toBe(true)
    expect(health.map(({ status, late }) => [status, late])).toEqual([
      ['healthy', false],
      ['faulty', true],
    ])
  })
})
