import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { describe, expect, it, onTestFinished } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import { runEmbedded } from '../../../runtime/embedded.ts'
import { fileOf, sealBundle } from '../../../schemas/bundle.ts'
import { simulateTrain } from '../../../simulator/fleet.ts'
import { plant } from '../../../simulator/traction/index.ts'
import { CIRCUIT_FILE, loadModel } from '../../../topologies/traction/model.ts'
import { buildTopology } from '../../../workflows/topologies.ts'
import { workbench } from '../../../lab/traction/index.ts'
import { runOnReferenceLeg } from '../../../lab/traction/paper-experiment.ts'
import { runnerOf } from '../../../lab/runner.ts'
import { runHealthyDrives } from '../../../lab/traction/healthy-fleet.ts'
import { locateFaults } from '../../../lab/traction/trials.ts'
import type { Recordings } from '../../../lab/workbench.ts'
import { bundle, capture, named, timeOf, topology } from '../../topologies/traction/captures.ts'

const job = { seed: 7, effort: 'quick', progress() {} } as const
const withCableFaults = fileOf(bundle, CIRCUIT_FILE)
  .toString()
  .replace('$.resistance: R', '$.resistance: { type: R, failures: { loose: 2 } }')

function recordings(): Recordings {
  const faults = plant.demo.faults.map((fault, index) => ({
    ...fault,
    part: ['car2/inverter1', 'car6/inverter1'][index],
    trainNumber: 1,
    onsetMicros: (index + 1) * 10_000_000,
  }))
  const train = simulateTrain(
    plant,
    { cars: 6, durationMicros: 30_000_000, startMicros: timeOf(0), seed: 2, faults },
    1,
  )
  const inputs = [...train.frames].map((frame, position) => ({
    kind: 'frame' as const,
    frame,
    origin: { source: 'test', position, receivedMicros: timeOf(99) },
  }))
  return {
    async *read() {
      yield inputs
    },
    labels: train.truth(),
    description: 'one train',
  }
}

describe('the default bundle', () => {
  it('locates faults on unseen drives, with all signals and from the currents', async () => {
    const trials = await locateFaults(runnerOf(topology), ['open', 'short'], 200, job)
    expect(trials.filter(({ outcome }) => outcome === 'wrong')).toEqual([])
    expect(trials.filter(({ outcome }) => outcome === 'located').length / trials.length).toBeGreaterThanOrEqual(0.99)
  })

  it('names both of two opens from the currents alone, and calls none a short', async () => {
    const trials = await locateFaults(runnerOf(topology), ['two-opens'], 100, job)
    expect(trials.filter(({ outcome, isOpenCalledShort }) => outcome === 'wrong' || isOpenCalledShort)).toEqual([])
    const located = trials.filter(({ signals, outcome }) => signals === 'currents' && outcome === 'located')
    expect(located.length).toBeGreaterThanOrEqual(90)
  })

  it('raises nothing on healthy drives', async () => {
    expect((await runHealthyDrives({ ...job, bundle }, 10)).faults).toEqual([])
  })

  it('is refused once its bond graph no longer matches its network', () => {
    const edited = sealBundle(bundle.manifest, new Map([...bundle.files, [CIRCUIT_FILE, Buffer.from(withCableFaults)]]))
    expect(() => loadModel(edited)).toThrow(/was not learned for this circuit.yaml/)
  })
})

describe('training', () => {
  it('learns a working bundle from an edited bond graph and labelled recordings', { timeout: 120_000 }, async () => {
    const folder = mkdtempSync(join(tmpdir(), 'circuit-'))
    onTestFinished(() => rmSync(folder, { recursive: true }))
    const circuit = join(folder, 'edited.yaml')
    writeFileSync(circuit, withCableFaults)
    const trained = (
      await workbench.train({ ...job, method: 'default', rebuild: '', circuit, recordings: recordings() })
    ).bundle
    expect(trained.manifest.trainedOn.source).toBe('recorded')
    const { faults, health } = await runEmbedded((await buildTopology(trained)).topology, [
      capture(0),
      capture(1, { open: ['a.upper'] }),
    ])
    expect(named(faults)).toEqual(['open igbt-open a.upper'])
    expect(health[0].indicators).toHaveProperty(['belief.a.resistance'])
  })

  it('scores a bundle against labels', async () => {
    expect((await workbench.evaluate({ ...job, bundle, recordings: recordings() })).figures).toEqual({
      labelledFaults: 2,
      located: 2,
      misnamed: 0,
      falseFaults: 0,
    })
    const { labels, ...unlabelled } = recordings()
    const elsewhere = labels.map((label) => ({ ...label, component: label.component && 'another' }))
    const { figures, verdict } = await workbench.evaluate({
      ...job,
      bundle,
      recordings: { ...unlabelled, labels: elsewhere },
    })
    expect(figures).toMatchObject({ located: 0, misnamed: 2 })
    expect(verdict).toMatch(/^0 of 2 labelled faults were located/)
  })

  it('needs oversampled faults to bring the posterior error under 0.03, with or without hidden cells', () => {
    const results = runOnReferenceLeg(10, new Random(7))
    expect(results.map(({ sampling, posteriorError }) => [sampling, posteriorError <= 0.03])).toEqual([
      ['natural', false],
      ['natural', false],
      ['oversampled', true],
      ['oversampled', true],
    ])
  })
})
