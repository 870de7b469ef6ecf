import { expect, it } from 'vitest'
import { sealBundle } from '../../schemas/bundle.ts'
import type { Frame } from '../../schemas/frame.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import { defaultBundle, writeBundle } from '../../workflows/bundles.ts'
import { compare, type Episode, pairEpisodes } from '../../workflows/compare.ts'
import { jsonLines, workspace } from '../support/cli.ts'
import { around, eventAt, frameAt, gauge, secondsOf } from '../support/gauge.ts'

const description = { topology: 'gauge', method: 'default', validConditions: {}, rebuild: '' } as const
const opensAt = (wear: number) =>
  gauge(
    sealBundle({ ...description, trainedOn: { source: 'simulated', description: '' }, openAt: { wear } }, new Map()),
  )

async function* batchesOf(frames: Frame[]) {
  const origin = { source: 'test', position: 0, receivedMicros: Date.now() * 1000 }
  for (const frame of frames) yield [{ kind: 'frame', frame, origin } as const]
}

// T1 crosses 1 at 20 s and 2 at 50 s. T2 has a passing bump that reaches 1.5.
const frames = [
  frameAt(0, [...around(0, 20), ...around(1.2, 30), ...around(2.2, 30)]),
  frameAt(0, [...around(0, 10), ...around(1.5, 5), ...around(0, 65)], { train: 'T2' }),
]

it('gives the faults lost and gained, and the change in lead time, in either direction', async () => {
  const events = [eventAt(100, { kind: 'part-replaced', component: 'A1' })]
  const stricter = await compare(opensAt(1), opensAt(2), { batches: batchesOf(frames), events })
  expect(stricter.lost.map(({ train, openedMicros }) => [train, secondsOf(openedMicros)])).toEqual([['T2', 10]])
  expect(stricter).toMatchObject({
    gained: [],
    shared: [{ current: { leadMicros: 80 * SECOND_MICROS }, candidate: { leadMicros: 50 * SECOND_MICROS } }],
    medianEarlierMicros: -30 * SECOND_MICROS,
    // One record of nine: the replaced part, which has not been judged since.
    current: { faults: 2, unknownShare: 1 / 9 },
    candidate: { faults: 1 },
  })
  const looser = await compare(opensAt(2), opensAt(1), { batches: batchesOf(frames), events })
  expect(looser).toMatchObject({ gained: stricter.lost, lost: [], medianEarlierMicros: 30 * SECOND_MICROS })
})

it('counts what it could not use', async () => {
  const batches = batchesOf([...frames, frameAt(500, { other: [1, 2] })])
  const sides = { current: { rejected: 1 }, candidate: { rejected: 1 } }
  expect(await compare(opensAt(1), opensAt(2), { batches, events: [] })).toMatchObject(sides)
})

it("shows an inspection's finding, without letting it close one side's fault", async () => {
  const { shared } = await compare(opensAt(1), opensAt(2), { batches: batchesOf(frames), events: [] })
  const events = [eventAt(0, { kind: 'inspection-finding', fault: shared[0].current.id, finding: 'nothing-found' })]
  events[0].effective += 90 * SECOND_MICROS
  const found = await compare(opensAt(1), opensAt(2), { batches: batchesOf(frames), events })
  expect(found.shared).toMatchObject([{ current: { finding: 'nothing-found', closedMicros: Infinity } }])
})

it('pairs a fault once, and only with one that was open at the same time', () => {
  const episode = (openedMicros: number, closedMicros: number, component = 'A1') =>
    ({ train: 'T1', part: 'p', condition: 'wear', component, openedMicros, closedMicros }) as Episode
  const candidate = [episode(5, 20), episode(30, 40), episode(300, 400), episode(200, 210, 'A2')]
  expect(pairEpisodes([episode(10, 100), episode(200, 250)], candidate)).toMatchObject({
    shared: [{ earlierMicros: 5 }],
    lost: [episode(200, 250)],
    gained: [candidate[1], candidate[3], candidate[2]],
  })
})

it('refuses to call two bundles alike on a history of which neither assessed anything', async () => {
  const batches = batchesOf([frameAt(0, { other: [1, 2] })])
  await expect(compare(opensAt(1), opensAt(2), { batches, events: [] })).rejects.toThrow(/assessed no part.*none of/)
})

it('compares two bundles on files, from the command line', async () => {
  using here = workspace()
  const { manifest, files } = await defaultBundle('traction')
  await writeBundle(here.pathOf('deaf'), sealBundle({ ...manifest, openAt: { 'igbt-open': 1e9 } }, files))
  await here.run(
    'simulate --topology traction --cars 2 --duration 1m --out sim --fault igbt-open,component=b.lower,at=20s',
  )
  const [text, json] = await Promise.all([
    here.run('compare traction sim/traction.avro --candidate deaf'),
    here.run(`compare traction sim/traction.avro --models deaf --candidate ${process.cwd()}/models --json`),
  ])
  expect(text.stdout).toMatch(/gains 0, loses 1 and shares 0[^]*\nlost +sim-001 .* igbt-open b\.lower/)
  expect(jsonLines(json.stdout)).toMatchObject([{ lost: [], gained: [{ component: 'b.lower', closed: null }] }])
})
