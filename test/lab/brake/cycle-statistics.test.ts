import { expect, it } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import { noProgress } from '../../../schemas/progress.ts'
import { fleetOf } from '../../../topologies/brake/fleet.ts'
import { countFalseAlarms } from '../../../lab/brake/cycle-statistics.ts'
import { defaultBundle } from '../../../workflows/bundles.ts'

it('gives healthy cycles enough scatter to stir every sum, and too little to trip one unless its threshold is lowered', async () => {
  const run = { fleet: fleetOf(await defaultBundle('brake')), baselines: 16, openAt: 1, progress: noProgress }
  const { cycles, peaks } = await countFalseAlarms(run, new Random(1))
  expect(cycles).toBeGreaterThan(60_000)
  for (const peak of Object.values(peaks)) expect([peak > 0.1, peak < 1]).toEqual([true, true])
  expect((await countFalseAlarms({ ...run, openAt: 0.1 }, new Random(1))).alarms).toBeGreaterThan(0)
})
