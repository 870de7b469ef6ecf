import { expect, it } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import { checkSteps } from '../../../runtime/checks.ts'
import { EmbeddedDriver, runEmbedded } from '../../../runtime/embedded.ts'
import { BASELINES_FILE, baselinesSchema, sealBundle } from '../../../schemas/bundle.ts'
import { codecOf } from '../../../schemas/codec.ts'
import type { Input } from '../../../schemas/input.ts'
import { noProgress } from '../../../schemas/progress.ts'
import { BENCH_VALVE } from '../../../simulator/brake/valve.ts'
import { workbench } from '../../../lab/brake/index.ts'
import { type Service, simulateService } from '../../../lab/brake/service.ts'
import { buildTopology, loadTopologies } from '../../../workflows/topologies.ts'
import { valveFrames } from '../../topologies/brake/valves.ts'

const [{ bundle, topology }] = await loadTopologies(['brake'])
const job = { seed: 7, effort: 'quick', progress: noProgress } as const
const training = { ...job, method: 'default', rebuild: '' } as const

function recordingsOf(service: Omit<Service, 'train' | 'cars'>) {
  const { frames, labels } = simulateService({ ...service, train: 'unit-1', cars: 1 }, new Random(3))
  const origin = { source: 'test', position: 0, receivedMicros: Date.now() * 1000 }
  const inputs = Array.from(frames, (frame): Input => ({ kind: 'frame', frame, origin }))
  return {
    labels,
    description: 'a test',
    async *read() {
      yield inputs
    },
  }
}

it('meets its targets on valves that the default bundle never saw', async () => {
  const { figures, verdict } = await workbench.evaluate({ ...job, bundle })
  expect(verdict).toMatch(/^It found the fault in 15 of 15 simulated .+ False faults: 0 in \d+ judged/)
  expect(figures).toMatchObject({
    internal5KpaPercentile95Cycles: 1,
    internalPercentile95Cycles: 1,
    internalFromStartFoundShare: 1,
    wrongFaults: 0,
    healthyFaults: 0,
    externalFromStartFoundShare: 1,
  })
  expect(figures.shortfallPercentile95Cycles).toBeLessThanOrEqual(10)
  expect(figures.slowReleasePercentile95Cycles).toBeLessThanOrEqual(10)
  expect(figures.logJudgedShare).toBeGreaterThan(0.9)
  expect(figures.externalMedianCycles).toBeLessThanOrEqual(6)
  expect(figures.externalPercentile95Cycles).toBeLessThanOrEqual(10)
})

it("learns another make's fleet from healthy labels alone, and scores recordings with it", async () => {
  const settings = { design: { ...BENCH_VALVE, supplyLapKpa: 30, exhaustLapKpa: 20 } }
  const trained = await workbench.train({ ...training, recordings: recordingsOf({ applications: 30, settings }) })
  expect(Math.abs(trained.report.figures.followingErrorKpa + 29)).toBeLessThan(1.5)
  expect(trained.bundle.manifest.trainedOn.source).toBe('recorded')

  const faults = [
    { part: 'car1/valve1', condition: 'internal-leak', after: 0 },
    { part: 'car1/valve2', condition: 'external-leak', after: 60 },
  ]
  const recordings = recordingsOf({ applications: 75, faults, settings })
  const { figures, verdict } = await workbench.evaluate({ ...job, bundle: trained.bundle, recordings })
  expect(verdict).toMatch(/^It found ([1-9]\d*) of \1 labelled faults/)
  expect(figures).toMatchObject({ internalFoundShare: 1, externalFoundShare: 1, wrongFaults: 0 })
})

it('says what is lacking in recordings that it cannot use', async () => {
  const recordings = recordingsOf({ applications: 10 })
  const unlabelled = { ...recordings, labels: [] }
  await expect(workbench.train({ ...training, recordings: unlabelled })).rejects.toMatchObject({
    code: 'too-few-cycles',
  })
  await expect(workbench.train({ ...training, method: 'paper', recordings })).rejects.toMatchObject({
    code: 'no-leak-labels',
  })
  await expect(workbench.evaluate({ ...job, bundle, recordings: unlabelled })).rejects.toMatchObject({
    code: 'no-labelled-cycles',
  })
})

it("runs the paper's method, whose SVM names an internal leak that its SPRT cannot see", async () => {
  const paper = await buildTopology((await workbench.train({ ...training, method: 'paper' })).bundle)
  const frames = valveFrames(6, { faults: [{ condition: 'internal-leak', after: 0 }] })
  const { health } = await runEmbedded(paper.topology, frames)
  expect(health.length).toBeGreaterThan(3)
  for (const { condition, indicators } of health) expect([condition, indicators.sprtUp]).toEqual(['internal-leak', -1])
  await checkSteps(paper.topology, frames.slice(0, 60))
})

it('states the smallest leak that commissioned baselines could show', async () => {
  const driver = new EmbeddedDriver(topology)
  await driver.run(valveFrames(62))
  const files = new Map([...bundle.files, [BASELINES_FILE, codecOf(baselinesSchema).encode(driver.state())]])
  expect(workbench.smallestDetectable(sealBundle(bundle.manifest, files))).toEqual([
    ...['internal-leak', 'external-leak', 'low-pressure'].map((condition) => ({
      condition,
      size: expect.stringMatching(/^0\.8 kPa in about \d\d /),
    })),
    { condition: 'slow-release', size: '1.6 times as long in about 4 cycles' },
  ])
})
