import { describe, expect, it } from 'vitest'
import type { Input } from '../../../schemas/input.ts'
import { noProgress } from '../../../schemas/progress.ts'
import { buildRunningGear } from '../../../topologies/running-gear/index.ts'
import { defaultBundle } from '../../../workflows/bundles.ts'
import { GradeConfusion } from '../../../lab/running-gear/confusion.ts'
import { faultFigures, gradeFigures } from '../../../lab/running-gear/evaluate.ts'
import { fleetOf } from '../../../lab/running-gear/fleets.ts'
import { workbench } from '../../../lab/running-gear/index.ts'
import { FleetScores } from '../../../lab/running-gear/scores.ts'
import { runnerOf } from '../../../lab/runner.ts'
import { BASELINES_FILE, baselinesSchema, sealBundle } from '../../../schemas/bundle.ts'
import { codecOf } from '../../../schemas/codec.ts'
import { EmbeddedDriver } from '../../../runtime/embedded.ts'
import { topology, train } from '../../topologies/running-gear/support.ts'

const bundle = await defaultBundle('running-gear')
const job = { seed: 7, effort: 'quick', progress: noProgress } as const

it('grades held-out trains and names each wearing point before it is bad', async () => {
  const scores = new FleetScores()
  for (const { frames, labels } of fleetOf('test', 7, { trains: 6, days: 60, points: ['A1', 'A2'] })) {
    await scores.add(runnerOf(buildRunningGear(bundle)), frames, labels)
  }
  // Looser than the documented figures: twelve points are few.
  const grades = gradeFigures(scores.grades)
  expect(grades.accuracy).toBeGreaterThan(0.98)
  expect(grades.wearingAccuracy).toBeGreaterThan(0.93)
  expect(grades.badRecall).toBeGreaterThan(0.92)
  expect(grades.twoGradeErrors).toBe(0)
  expect(faultFigures(scores)).toMatchObject({ wearingPoints: 12, namedBeforeBad: 12, reopened: 0, falseFaults: 0 })
})

it("sets the paper's method, ours, a flat SVM and naive Bayes side by side", async () => {
  const { figures, sections, verdict } = await workbench.evaluate({ ...job, bundle })
  expect(verdict).toContain(`named ${figures.named} of ${figures.wearingPoints} wearing points`)
  const { columns, rows } = sections[0].table!
  expect(columns).toContain('squared error')
  expect(rows.map(([name]) => name).join()).toMatch(
    /this bundle.*paper's method.*flat SVM, corrected.*naive Bayes, corrected/,
  )
  expect(figures.accuracy).toBeGreaterThan(figures.paperAccuracy + 0.1)
})

describe('labelled recordings', () => {
  const recordingsOf = (purpose: 'training' | 'test') => {
    const [{ frames, labels }] = fleetOf(purpose, 3, { trains: 1, days: 48, points: ['A1', 'A2', 'C1', 'C2'] })
    const origin = { source: 'test', position: 0, receivedMicros: Date.UTC(2030, 0) * 1000 }
    const inputs = Array.from(frames, (frame): Input => ({ kind: 'frame', frame, origin }))
    return {
      labels,
      description: 'one train',
      async *read() {
        yield inputs
      },
    }
  }
  const [training, test] = [recordingsOf('training'), recordingsOf('test')]

  const evaluateTrained = async (method: 'default' | 'paper') => {
    const trained = await workbench.train({ ...job, method, rebuild: '', recordings: training })
    expect(trained.bundle.manifest).toMatchObject({ method, trainedOn: { source: 'recorded' } })
    return workbench.evaluate({ ...job, bundle: trained.bundle, recordings: test })
  }

  it('train a default bundle that tells the three grades apart', async () => {
    const { figures, verdict } = await evaluateTrained('default')
    expect(verdict).toMatch(
      /^In these recordings it named 2 of 2 labelled points or parts, opened 0 other faults, and /,
    )
    expect(figures.wearingAccuracy).toBeGreaterThan(0.9)
    expect(figures.badRecall).toBeGreaterThan(0.9)
    expect(figures).toMatchObject({ namedBeforeBad: 2, falseFaults: 0 })
  })

  // From one train, the paper's method does not learn to tell faulty from degraded.
  it("train a bundle of the paper's method that alarms on worn bogies, and on few sound ones", async () => {
    const { sections } = await evaluateTrained('paper')
    const [onHealthy, onDegraded, onFaulty] = sections[0].table!.rows.map((row) => {
      const [healthy, degraded, faulty, unknown] = row.slice(1) as number[]
      return (degraded + faulty) / (healthy + degraded + faulty + unknown)
    })
    expect(onHealthy).toBeLessThan(0.3)
    expect(Math.min(onDegraded, onFaulty)).toBeGreaterThan(0.8)
  })

  it('are refused where a grade is lacking, or nothing is labelled', async () => {
    const recordings = { ...training, labels: training.labels.filter(({ status }) => status !== 'faulty') }
    await expect(workbench.train({ ...job, method: 'default', rebuild: '', recordings })).rejects.toThrow(
      /healthy, degraded and faulty/,
    )
    await expect(workbench.evaluate({ ...job, bundle, recordings: { ...test, labels: [] } })).rejects.toThrow(
      /No labelled time/,
    )
  })
})

it('opens nothing on healthy trains', async () => {
  expect(await workbench.falseFaults({ ...job, bundle })).toMatchObject({
    detectorFaults: 0,
    sensorFaults: 0,
    sensorChecks: { hazards: expect.arrayContaining([expect.objectContaining({ hazard: 'drifting' })]) },
  })
})

it('says what commissioned baselines can detect', async () => {
  const driver = new EmbeddedDriver(topology)
  await driver.run(train(3))
  const files = new Map(bundle.files).set(BASELINES_FILE, codecOf(baselinesSchema).encode(driver.state()))
  const [siblings, alone] = workbench.smallestDetectable(sealBundle(bundle.manifest, files))
  expect(siblings.size).toMatch(/against siblings.*vibration is up 2[1-4]%/)
  expect(alone.size).toMatch(/own past.*vibration is up 5\d%, impact is up 3\.\d dB/)
})

it("gives the paper's published figures for its confusion matrix", () => {
  const confusion = new GradeConfusion()
  const cells = [
    ['healthy', 'healthy', 31],
    ['degraded', 'healthy', 1],
    ['degraded', 'degraded', 155],
    ['faulty', 'degraded', 8],
    ['faulty', 'faulty', 55],
  ] as const
  for (const [truth, said, count] of cells) for (let added = 0; added < count; added++) confusion.add(truth, said)
  expect([confusion.accuracy, confusion.squaredError]).toEqual([0.964, 9])
  expect(confusion.recall('faulty')).toBeCloseTo(0.873, 3)
})
