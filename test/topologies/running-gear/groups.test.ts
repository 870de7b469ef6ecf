import { describe, expect, it } from 'vitest'
import { DAY_MICROS } from '../../../schemas/time.ts'
import { buildRunningGear } from '../../../topologies/running-gear/index.ts'
import { alter, bundle, day, inject, PART, run, train } from './support.ts'

// General from day 5.1, bad from day 7.2.
const wear = inject('wear', 'A1', 3, 6)
const points = ['A1', 'A2']

describe('a train of two bogies', () => {
  it('has its worn point named before it is bad', async () => {
    // One sibling gives few degrees of freedom, so it takes a longer baseline. This point is bad from day 12.
    const patient = buildRunningGear(bundle, { baselineMicros: 5 * DAY_MICROS })
    const { named, faults, statuses } = await run(
      train(14, [inject('wear', 'A1', 6.4, 8)], { cars: 1, points }),
      patient,
    )
    expect(named).toEqual([`${PART} wear A1`])
    expect(faults[0].time).toBeLessThan(day(12))
    expect(statuses(day(13.5))).toEqual(new Set(['faulty']))
    expect(statuses(day(6), Infinity, 'car1/bogie1')).toEqual(new Set(['healthy']))
  })

  it('follows a point that wears out in half a day', async () => {
    const { statuses } = await run(train(4, [inject('wear', 'A1', 3.1, 0.5)], { cars: 1, points }))
    expect(statuses(day(3.8))).toEqual(new Set(['faulty']))
  })

  it('does not blame one when the other grows quieter', async () => {
    const frames = alter(train(7, [], { cars: 1, points }), 'A1.vibration', day(3), (sample) => sample / 3)
    const { named, statuses } = await run(frames)
    expect([named, statuses(day(3), Infinity, 'car1/bogie1')]).toEqual([[], new Set(['healthy'])])
  })
})

it('does not call a lone bogie healthy once it is bad', async () => {
  const { statuses } = await run(train(9, [wear], { points }).filter(({ part }) => part === PART))
  expect(statuses(day(7.5))).not.toContain('healthy')
})

it('names the same point on three bogies of eight', async () => {
  const parts = [PART, 'car2/bogie1', 'car3/bogie1']
  const faults = parts.map((part) => inject('wear', 'A1', 2.3, 7, part))
  const { named } = await run(train(7, faults, { cars: 4, points }))
  expect(named.sort()).toEqual(parts.map((part) => `${part} wear A1`))
})
