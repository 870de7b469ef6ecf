import { expect, it } from 'vitest'
import { exportOnnx, type GraphForm } from '../../../algorithms/cnn/export.ts'
import { Network } from '../../../algorithms/cnn/network.ts'
import { initialWeights } from '../../../algorithms/cnn/weights.ts'
import { Random } from '../../../algorithms/random.ts'
import { runEmbedded } from '../../../runtime/embedded.ts'
import { sealBundle } from '../../../schemas/bundle.ts'
import type { Frame } from '../../../schemas/frame.ts'
import type { Label } from '../../../schemas/label.ts'
import { noProgress } from '../../../schemas/progress.ts'
import { networksOf } from '../../../topologies/suspension/raw-signal/model.ts'
import { DESIGNS, NETWORK_KINDS } from '../../../topologies/suspension/raw-signal/networks.ts'
import { type WindowExample, splitByGroup } from '../../../lab/suspension/recipe.ts'
import { defaultBundle } from '../../../workflows/bundles.ts'
import { andrewsAt } from '../../../lab/suspension/ablation.ts'
import { workbench } from '../../../lab/suspension/index.ts'
import { buildTopology } from '../../../workflows/topologies.ts'
import { at, FRONT, REAR, releasedBundle, ride, story } from '../../topologies/suspension/bogies.ts'

const job = { seed: 7, effort: 'quick', progress: noProgress } as const
const training = { ...job, method: 'default', rebuild: 'test' } as const

const lateralIfOdd = (seed: number) => (seed % 2 ? ['lateral-damper'] : [])

/** A minute of each train, with some dampers of its leading bogie removed. */
function recordingsOf(seeds: number[], removedOf = lateralIfOdd) {
  const frames: Frame[] = []
  const labels: Label[] = []
  for (const seed of seeds) {
    const train = `T${seed}`
    const removed = removedOf(seed)
    frames.push(...ride({ seconds: 61, seed, train, faults: removed.map((condition) => [condition, 0, 0]) }))
    const label = { train, fromMicros: at(0), toMicros: at(61), component: null, group: train }
    const sound = { condition: null, status: 'healthy' } as const
    labels.push({ ...label, ...sound, part: REAR })
    if (removed.length === 0) labels.push({ ...label, ...sound, part: FRONT })
    for (const condition of removed) labels.push({ ...label, condition, status: 'faulty', part: FRONT })
  }
  const origin = { source: 'test', position: 0, receivedMicros: at(1000) }
  async function* read() {
    yield frames.map((frame) => ({ kind: 'frame' as const, frame, origin }))
  }
  return { labels, description: 'test trains', read }
}

const range = (from: number, count: number) => Array.from({ length: count }, (_, index) => from + index)

it('learns from labelled recordings, and judges only the damper and speeds that they show', async () => {
  const { bundle } = await workbench.train({ ...training, recordings: recordingsOf(range(0, 40)) })
  expect(bundle.manifest).toMatchObject({
    trainedOn: { source: 'recorded' },
    validConditions: { speedKmh: [245, 255] },
  })
  expect(Object.keys(networksOf(bundle).paired!.limits)).toEqual(['lateral'])
  const { figures } = await workbench.evaluate({ ...job, bundle, recordings: recordingsOf(range(100, 10)) })
  expect(figures.windows).toBe(240)
  expect(figures.windowAccuracy).toBeGreaterThan(0.9)
})

it('keeps the paired network when every yaw failure hunts, and so never pairs', async () => {
  const fourClasses = (seed: number) => [...lateralIfOdd(seed), ...(seed & 2 ? ['yaw-damper'] : [])]
  const { bundle, report } = await workbench.train({ ...training, recordings: recordingsOf(range(0, 24), fourClasses) })
  const { paired, lone } = networksOf(bundle)
  expect([paired, lone].map((network) => Object.keys(network!.limits))).toEqual([['lateral'], ['lateral', 'yaw']])
  expect(report.sections[0].text).toContain('left out')
  const { topology } = await buildTopology(bundle, {})
  const { faults, health } = await runEmbedded(
    topology,
    ride({ seconds: 300, seed: 101, faults: [['lateral-damper', 0, 0]] }),
  )
  expect(story(faults)).toEqual([`${FRONT} lateral-damper open`])
  expect(health.findLast(({ part }) => part === FRONT)!.indicators.yawHealth).toBeGreaterThan(0.9)
})

it('names the file of a model that does not fit', async () => {
  const today = await defaultBundle('suspension')
  const cut = sealBundle(
    today.manifest,
    new Map(today.files).set('departure.bin', today.files.get('departure.bin')!.subarray(4)),
  )
  await expect(buildTopology(cut, {})).rejects.toThrow(/^departure\.bin cannot be used.*Train it again/)
  const { manifest, files } = await releasedBundle()
  const bundle = sealBundle(manifest, new Map(files).set('paired.onnx', files.get('lone.onnx')!))
  await expect(buildTopology(bundle, {})).rejects.toThrow(/^paired\.onnx cannot be used.*\[batch, 2, 560\]/)
})

it.each(NETWORK_KINDS)('gives the same from the fast and the plain graph of the %s network', async (kind) => {
  const random = new Random(1)
  const { architecture } = DESIGNS[kind]
  const weights = initialWeights(architecture, random)
  const noise = (length: number) => Float32Array.from({ length }, () => random.normal())
  const channels = range(0, architecture.channels).map(() => noise(architecture.length))
  const input = { channels, conditions: [...noise(architecture.conditions)] }
  const hiddenOf = async (form: GraphForm) => {
    const network = await Network.load(exportOnnx(architecture, weights, form), architecture)
    const [row] = await network.predict([input], 'hidden')
    await network.release()
    return row
  }
  const [fast, plain] = [await hiddenOf('fast'), await hiddenOf('plain')]
  expect(Math.hypot(...fast.map((value, index) => value - plain[index])) / Math.hypot(...plain)).toBeLessThan(1e-4)
})

it('refuses labels that show no failed damper, and points to commission', async () => {
  await expect(workbench.train({ ...training, recordings: recordingsOf([0, 2]) })).rejects.toThrow('use commission')
})

it('holds out whole groups, and never the only one of its kind', () => {
  const examples = range(0, 60).map((index) => ({
    group: `g${index % 20}`,
    health: { lateral: index % 20 === 0 ? 0 : 1, yaw: 1 },
  }))
  const { training, validation } = splitByGroup(examples as WindowExample[], new Random(1))
  expect(validation).toHaveLength(6)
  expect(validation.filter(({ group }) => group === 'g0' || training.some((other) => other.group === group))).toEqual(
    [],
  )
})

it("trains the paper's network into a bundle that runs", async () => {
  const { bundle } = await workbench.train({ ...training, method: 'paper' })
  expect(bundle.manifest.files).toEqual(['model.json', 'paper.onnx'])
  // The paper's 557,476 parameters, and the fast graph's second copy of the slopes.
  expect(bundle.files.get('paper.onnx')!.length / 4 / 557_476).toBeCloseTo(1, 1)
  const { topology } = await buildTopology(bundle, {})
  const { health, rejected } = await runEmbedded(topology, ride({ seconds: 180, line: 'A', speed: () => 250 }))
  expect(rejected).toEqual([])
  expect(health.some(({ indicators }) => 'lateralHealth' in indicators && 'yawHealth' in indicators)).toBe(true)
})

it('trains the default network into a bundle that runs', async () => {
  const { bundle, report } = await workbench.train(training)
  expect(bundle.manifest.files).toEqual((await defaultBundle('suspension')).manifest.files)
  const losses = report.sections[0].plots![0].series[0].y
  expect(losses.at(-1)).toBeLessThan(0.8 * losses[0])
  const { topology } = await buildTopology(bundle, {})
  const { health } = await runEmbedded(topology, ride({ seconds: 70, rateHz: 100 }))
  expect(health.at(-1)!.indicators).toHaveProperty('lateralHealth')
})

it('scores the default bundle on labelled recordings', async () => {
  const bundle = await defaultBundle('suspension')
  const { verdict, figures } = await workbench.evaluate({ ...job, bundle, recordings: recordingsOf(range(100, 4)) })
  expect(verdict).toMatch(/^It was right about the dampers in [\d.]+% of 96 labelled windows/)
  // A minute is 12 windows, and the first estimate comes with the sixth or seventh.
  expect(figures.windows).toBe(96)
  expect(figures.windowAccuracy + figures.unknownShare).toBeGreaterThan(0.9)
  expect(figures.unknownShare).toBeLessThan(0.6)
})

it('evaluates the default bundle on unseen trains, with the ablation and Andrews curves', async () => {
  const { verdict, figures, sections } = await workbench.evaluate({ ...job, bundle: await defaultBundle('suspension') })
  expect(figures).toMatchObject({
    unseenFalseFaults: 0,
    removedLateralFound: 1,
    removedYawFound: 1,
    removedBothFound: 1,
    halfYawFound: 1,
    healthyFaults: 0,
  })
  // A quick run allows only four minutes.
  expect(figures.lateralRemovedUnseen).toBeGreaterThanOrEqual(0.5)
  expect(verdict).toMatch(
    /^On simulated trains.* \d+ of \d+ cases of removed dampers.* 0 damper faults on 8 sound cars\.$/,
  )
  expect(sections.find(({ heading }) => heading.includes('remedies'))!.text).toMatch(/1 of its 30 epochs.*untrained/)
  expect(sections.find(({ heading }) => heading === 'Andrews curves')!.plots).toHaveLength(4)
})

it("draws Andrews' function", () => {
  expect(andrewsAt([Math.SQRT2, 2, 3, 4, 5], 0.3)).toBeCloseTo(
    1 + 2 * Math.sin(0.3) + 3 * Math.cos(0.3) + 4 * Math.sin(0.6) + 5 * Math.cos(0.6),
    12,
  )
})
