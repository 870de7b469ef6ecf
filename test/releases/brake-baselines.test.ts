// Release 0.1.0 kept curves of steady holds, which become today's model of the valve.
import { expect, it } from 'vitest'
import { runEmbedded } from '../../runtime/embedded.ts'
import { HOUR_MICROS } from '../../schemas/time.ts'
import { brakePlant, TRAIN_LOG } from '../../simulator/brake/index.ts'
import { simulateTrain } from '../../simulator/fleet.ts'
import { releases } from './sets.ts'
import { openStoredTask } from './tasks.ts'

const { folder } = releases().find(({ version }) => version === '0.1.0')!
const { topology, state, nextFrames } = await openStoredTask(folder, 'brake')
const commissioned = await openStoredTask(folder, 'brake', 'commissioned')

/** The valves that the stored baselines were learned from, a day later. */
function framesOf(settings: Parameters<typeof brakePlant>[0], leaking?: string) {
  const leak = { trainNumber: 1, condition: 'external-leak', component: null, onsetMicros: HOUR_MICROS, size: null }
  const startMicros = nextFrames[0].start + 24 * HOUR_MICROS
  const faults = leaking ? [{ ...leak, part: leaking }] : []
  const run = { cars: 2, startMicros, durationMicros: 2 * HOUR_MICROS, seed: 'demo', faults }
  return [...simulateTrain(brakePlant(settings), run, 1).frames]
}

it("a worker's baselines judge the first stop, and find a small leak and nothing else", async () => {
  const baselines = state.filter(({ step }) => step === 'baseline')
  const { faults, health } = await runEmbedded(topology, framesOf({}, 'car1/valve1'), { state: baselines })
  expect(health.filter(({ indicators }) => 'baselineCycles' in indicators)).toEqual([])
  expect(health.slice(0, 12).filter(({ status }) => status === 'healthy').length).toBeGreaterThanOrEqual(8)
  expect(faults).toMatchObject([{ part: 'car1/valve1', condition: 'external-leak' }])
})

it('commissioned baselines raise nothing in blended braking, which they never saw', async () => {
  const { faults, health } = await runEmbedded(commissioned.topology, framesOf({ mix: TRAIN_LOG.mix }))
  expect(faults).toEqual([])
  expect(health.at(-1)!.indicators.cycles).toBeGreaterThan(50)
})
