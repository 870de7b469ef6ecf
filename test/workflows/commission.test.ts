import { expect, it } from 'vitest'
import type { Survey } from '../../ingest/index.ts'
import type { Frame } from '../../schemas/frame.ts'
import { commission } from '../../workflows/commission/index.ts'
import { bundle, captures } from '../topologies/traction/captures.ts'

const sound = captures(0, 3)
const misnamed = sound.map((frame) => ({ ...frame, channels: [{ ...frame.channels[0], unit: 'kPa' }] }))

async function textOf(frames: Frame[]) {
  const origin = { source: 'test', position: 0, receivedMicros: Date.now() * 1000 }
  async function* history() {
    yield frames.map((frame) => ({ kind: 'frame', frame, origin }) as const)
  }
  const survey = { sensors: [], frames: frames.length } as unknown as Survey
  const request = { base: bundle, survey, description: '', rebuild: '', budgetPerTrainDay: 1 / 2100 }
  const { report } = await commission({ ...request, history: history() })
  return report.sections.map(({ text }) => text).join('\n')
}

it('does not say that a few seconds of history meet the budget', async () => {
  const text = await textOf(sound)
  expect(text).toMatch(/this train is 0.0033 a week. This history is too short/)
  expect(text).not.toMatch(/meets/)
})

it('says why frames were rejected', async () => {
  expect(await textOf([...sound, ...misnamed])).toMatch(/3 inputs were rejected.*is in "kPa"/)
  await expect(textOf(misnamed)).rejects.toThrow(/could be assessed.*is in "kPa"/)
})
