import { readFileSync } from 'node:fs'
import * as fc from 'fast-check'
import { expect, it } from 'vitest'
import { parseMapping, recordMapper } from '../../../ingest/index.ts'
import type { CommittedOffset } from '../../../kafka/offsets.ts'
import { MAX_HELD_BYTES, MergedInput } from '../../../runtime/kafka/merged-input.ts'
import type { Frame } from '../../../schemas/frame.ts'
import { Joiner } from '../../../workflows/bridge/joiner.ts'
import { at, frameAt, secondsOf } from '../../support/gauge.ts'

const NOW = at(1e6)
const WAIT_MS = 1000
const brief = (frames: Frame[]) =>
  frames.map(
    ({ start, channels }) => `${secondsOf(start)} ${channels.map((c) => `${c.name}=${c.samples.join()}`).join(' ')}`,
  )

const carrying = (frame: Frame) => ({ frames: [frame], rejections: [] })
type Carrier = ReturnType<typeof carrying>

interface Logged {
  readonly frame: Frame
  readonly stampMs: number
  readonly bytes?: Buffer
}

/** Reads as the worker does. `steps` gives each fetch's size, and 0 for a crash. */
function bridge(logs: Logged[][], steps: number[]) {
  let committed: CommittedOffset[] = logs.map(() => ({ offset: 0, note: '' }))
  let [input, joiner] = [new MergedInput<Carrier>(committed, WAIT_MS), new Joiner([])]
  const frames: Frame[] = []
  let [repeats, longestNote, mostHeld] = [0, 0, 0]
  for (let round = 0; committed.some(({ offset }, partition) => offset < logs[partition].length); round++) {
    const size = steps[round] ?? 50
    if (size === 0) [input, joiner] = [new MergedInput<Carrier>(committed, WAIT_MS), new Joiner([])]
    for (const partition of [...logs.keys()].filter((each) => input.wants({ partition: each }))) {
      const [log, offset] = [logs[partition], input.partitions[partition].nextOffset]
      const records = log.slice(offset, offset + size).map(({ stampMs, bytes }, index) => {
        return { source: '', position: offset + index, receivedMicros: stampMs * 1000, key: null, bytes }
      })
      const ends = { nextOffset: offset + records.length, endOffset: log.length, stableEndOffset: log.length }
      const fetched = {
        topic: '',
        partition,
        records,
        epochs: [],
        ...ends,
        askedAtMs: round * 100,
        answeredAtMs: round * 100,
      }
      const items = input.unreleased(fetched).map(({ position }) => carrying(log[position].frame))
      input.take(fetched, items)
    }
    committed = input.release((due, waiting) => {
      const joined = joiner.join(due, waiting, NOW)
      frames.push(...joined.frames)
      repeats += joined.counts.duplicate
      return joined.taken
    })
    longestNote = Math.max(longestNote, ...committed.map(({ note }) => note.length))
    mostHeld = Math.max(mostHeld, input.partitions.flatMap(({ held }) => held).length)
  }
  return { frames, repeats, longestNote, mostHeld }
}

it('gives each moment once, whole and in order, however readings are partitioned, delayed, fetched or cut off', async () => {
  const [moments, names] = [30, ['a', 'b', 'c']]
  const fates = fc.array(fc.tuple(fc.nat(3), fc.nat(WAIT_MS)), { minLength: 90, maxLength: 90 })
  const property = fc.property(fates, fc.array(fc.nat(6), { maxLength: 80, size: 'max' }), (fate, steps) => {
    const logs: Logged[][] = [[], [], [], []]
    fate.forEach(([partition, delayMs], index) => {
      const moment = Math.floor(index / 3)
      logs[partition].push({ frame: frameAt(moment, { [names[index % 3]]: [index] }), stampMs: moment * 300 + delayMs })
    })
    for (const log of logs) log.sort((a, b) => a.stampMs - b.stampMs)
    const whole = Array.from({ length: moments }, (_, m) => frameAt(m, { a: [3 * m], b: [3 * m + 1], c: [3 * m + 2] }))
    const { frames, repeats } = bridge(logs, steps)
    expect([brief(frames), repeats]).toEqual([brief(whole), 0])
  })
  await fc.assert(property, { seed: 1, numRuns: 200 })
})

it('lets readings go early rather than outgrow its memory, or the note that the broker keeps', () => {
  const bytes = Buffer.alloc(MAX_HELD_BYTES / 64)
  const large = Array.from({ length: 500 }, (_, index) => ({ frame: frameAt(index, [1]), stampMs: 0, bytes }))
  expect(bridge([large], [])).toMatchObject({
    frames: { length: 500 },
    mostHeld: expect.toSatisfy((held) => held < 64),
  })
  // The first reading takes along every second one of the rest.
  const scattered = Array.from({ length: 4000 }, (_, index) => ({
    frame: frameAt(index === 0 ? 5000 : index, [1], { train: `T${index % 2}` }),
    stampMs: index === 0 ? 0 : 2000,
  }))
  const { frames, longestNote } = bridge([scattered], [4000])
  expect([frames.length, longestNote <= 4096]).toEqual([4000, true])
})

it('joins readings within half a sample, counts repeats, and keeps a sensor that stops as missing', () => {
  const readings = [
    frameAt(0, { b: [1], unfitted: [Number.NaN] }),
    frameAt(0.3, { a: [2] }),
    frameAt(0.3, { a: [2] }),
    frameAt(1, { b: [3] }),
    frameAt(2, { b: [4, 5] }),
    frameAt(2, { a: [6] }),
    frameAt(4, { b: [7, 8] }),
    frameAt(4, { a: [9, 10, 11] }),
  ].map(carrying)
  const { frames, counts } = new Joiner(['b', 'a']).join(readings, [], NOW)
  expect(brief(frames)).toEqual([
    '0 b=1 a=2',
    '1 b=3 a=NaN',
    '2 b=4,5 a=6',
    '4 b=7,8 a=NaN,NaN',
    '4 b=NaN,NaN,NaN a=9,10,11',
  ])
  expect(counts).toEqual({ processed: 7, duplicate: 1, rejected: 0, ignored: 0 })
})

it('lets a reading from the future hurry no other', () => {
  const { frames, taken } = new Joiner([]).join([carrying(frameAt(2e6, [1]))], [carrying(frameAt(5, [2]))], NOW)
  expect([frames.length, taken.size]).toEqual([1, 0])
})

it("reads the manual's record by the manual's mapping", () => {
  const [record, mapping] = [
    ...readFileSync('docs/guides/bridge.md', 'utf8').matchAll(/```(?:json|yaml)\n([^`]*)/g),
  ].map((found) => found[1])
  expect(recordMapper(parseMapping(mapping, 'docs/guides/bridge.md'))(JSON.parse(record)).frames[0]).toMatchObject({
    train: 'T01',
    part: 'car3/bogie1',
    channels: [{ name: 'A1.temperature', samples: Float32Array.of(41.5) }],
  })
})
