import { expect, it } from 'vitest'
import type { Survey } from '../../ingest/index.ts'
import type { Frame } from '../../schemas/frame.ts'
import { defaultBundle } from '../../workflows/bundles.ts'
import { commission } from '../../workflows/commission/index.ts'
import { ride } from '../topologies/suspension/bogies.ts'
import { bundle, captures } from '../topologies/traction/captures.ts'

const sound = captures(0, 3)
const misnamed = sound.map((frame) => ({ ...frame, channels: [{ ...frame.channels[0], unit: 'kPa' }] }))

async function reportOf(frames: Frame[], base = bundle) {
  const origin = { source: 'test', position: 0, receivedMicros: Date.now() * 1000 }
  async function* history() {
    yield frames.map((frame) => ({ kind: 'frame', frame, origin }) as const)
  }
  const survey = { sensors: [], frames: frames.length } as unknown as Survey
  const request = { base, survey, description: '', rebuild: '', budgetPerTrainDay: 1 / 2100 }
  const { report, bundle: made } = await commission({ ...request, history: history() })
  return {
    openAt: made.manifest.openAt,
    figures: report.figures,
    text: report.sections.map(({ text }) => text).join('\n'),
  }
}
const textOf = async (frames: Frame[]) => (await reportOf(frames)).text

it('gives no rate from a few seconds of history', async () => {
  const { text, figures } = await reportOf(sound)
  expect(text).toMatch(/this train is 0.0033 a week. There is too little history.* at least 21\./)
  expect(figures).not.toHaveProperty('falseFaultsPerWeek')
})

it('counts no time in which a part is unknown, however many days it spans', async () => {
  const days = [0, 1, 2].flatMap((day) => ride({ from: day * 86_400, seconds: 400, rateHz: 100, speed: () => 25 }))
  const { text, figures, openAt } = await reportOf(days, await defaultBundle('suspension'))
  expect(text).toMatch(/too little history/)
  expect(openAt).toEqual({})
  expect(figures).toMatchObject({ assessedTrainDays: 0, assessedParts: 0 })
})

it('gives a rate from a few days, but does not say that they meet the budget', async () => {
  const later = (day: number) => sound.map((frame) => ({ ...frame, start: frame.start + day * 86_400e6 }))
  const { text, figures } = await reportOf([0, 1, 2, 3].flatMap(later))
  expect(text).toMatch(/This history is too short to show that it is met/)
  expect(figures.falseFaultsPerWeekLow).toBeLessThanOrEqual(figures.falseFaultsPerWeekHigh)
  expect(figures.falseFaultsPerWeekHigh).toBeGreaterThanOrEqual((7 * 0.01) / figures.assessedTrainDays)
})

it('says why frames were rejected', async () => {
  expect(await textOf([...sound, ...misnamed])).toMatch(/3 inputs were rejected.*is in "kPa"/)
  await expect(textOf(misnamed)).rejects.toThrow(/could be assessed.*is in "kPa"/)
})
