import { expect, it } from 'vitest'
import { workbench } from '../../../lab/vibration/index.ts'
import type { Label } from '../../../schemas/label.ts'
import { noProgress } from '../../../schemas/progress.ts'
import { defaultBundle } from '../../../workflows/bundles.ts'
import { capture, defect } from '../../topologies/vibration/captures.ts'

const job = { seed: 1, effort: 'quick', progress: noProgress, bundle: await defaultBundle('vibration') } as const

it('finds each simulated defect at both ends of the range of speeds', async () => {
  const { figures } = await workbench.evaluate(job)
  expect(figures).toMatchObject({
    outerRaceFoundShare: 1,
    innerRaceFoundShare: 1,
    wheelFlatFoundShare: 1,
    wrongFaults: 0,
  })
})

it('runs a healthy fleet', async () => {
  const { detectorFaults, sensorFaults, simulatedTrainDays, hazards } = await workbench.falseFaults(job)
  expect([detectorFaults, sensorFaults, simulatedTrainDays]).toEqual([0, 0, 12 / (16 * 96)])
  expect(hazards!.map(({ hazard }) => hazard)).toEqual(['bearing', 'wheel-flat', 'anomaly'])
})

it('scores labelled recordings', async () => {
  const [sick, sound] = [capture(0, [defect('outer-race', -8)]), capture(0)]
  const cases = [
    [sick, 'outer-race'],
    [sick, 'wheel-flat'],
    [sound, 'outer-race'],
    [sick, null],
    [sound, null],
  ] as const
  const origin = { source: 'test', position: 0, receivedMicros: sick.start + 1e7 }
  async function* read() {
    yield cases.map(([frame], at) => ({ kind: 'frame', frame: { ...frame, train: `t${at}` }, origin }) as const)
  }
  const span = {
    part: sick.part,
    fromMicros: sick.start,
    toMicros: sick.start + sick.durationMicros,
    component: null,
    group: '',
  }
  const labels = cases.map(([, condition], at): Label => ({
    ...span,
    train: `t${at}`,
    condition,
    status: condition ? 'faulty' : 'healthy',
  }))
  const { figures } = await workbench.evaluate({ ...job, recordings: { read, labels, description: '' } })
  expect(figures).toEqual({ found: 1, namedWrongly: 1, missed: 1, falseFaults: 1, sound: 1, notJudged: 0 })
})
