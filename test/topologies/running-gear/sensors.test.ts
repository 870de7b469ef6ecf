import { describe, expect, it } from 'vitest'
import { alter, day, inject, PART, run, train } from './support.ts'

const healthy = train(5)
const onset = day(3.5)
const RAILS = { speed: 600, ambient: -50, 'A1.temperature': 200, 'A1.vibration': 500, 'A1.impact': 120 }

describe.each(Object.entries(RAILS))('a failing %s sensor', (channel, rail) => {
  const stuck = () => {
    let held: number | undefined
    return alter(healthy, channel, onset, (sample) => (held ??= sample))
  }
  const silent = () =>
    healthy.map((frame) =>
      frame.part === PART && frame.start >= onset
        ? { ...frame, channels: frame.channels.filter(({ name }) => name !== channel) }
        : frame,
    )
  it.each([
    ['stuck', stuck],
    ['saturated', () => alter(healthy, channel, onset, () => rail)],
    ['impossible', () => alter(healthy, channel, onset, (sample) => sample + 1e5)],
    ['NaN', () => alter(healthy, channel, onset, () => Number.NaN)],
    ['silent', silent],
  ])('gives one sensor fault and no other when %s', async (how, spoil) => {
    const { named, faults, statuses } = await run(spoil())
    // A probe at the top of its range may be on a burning bearing.
    if (how === 'saturated' && channel === 'A1.temperature') {
      expect(named).toEqual([`${PART} hot-bearing A1`])
      return expect(faults.at(-1)!.summary).toContain('the sensor may be to blame')
    }
    expect(named).toEqual([`${PART} sensor ${channel}`])
    expect(statuses(faults[0].time + 1)).toEqual(new Set(['unknown']))
    expect(statuses(day(3), Infinity, 'car2/bogie1')).toEqual(new Set(['healthy']))
  })
})

it('catches a speed that is stuck at zero', async () => {
  expect((await run(alter(healthy, 'speed', onset, () => 0))).named).toEqual([`${PART} sensor speed`])
})

it('catches a silent bogie', async () => {
  expect((await run(healthy.filter(({ part, start }) => part !== PART || start < onset))).named).toEqual([
    `${PART} sensor null`,
  ])
})

it.each([1, 3, -2])('catches a thermometer that drifts by %d K a day, and does not call it wear', async (rate) => {
  const { named, faults } = await run(train(12, [inject('sensor-drift', 'A1.temperature', 3, rate)]))
  // The fastest drift ends 27 K over the other axle boxes, which passes a limit.
  expect(named).toEqual([rate === 3 ? `${PART} hot-bearing A1` : `${PART} sensor A1.temperature`])
  expect(faults[0].summary).toMatch(rate > 0 ? /drifted.*too high/ : /drifted.*too low/)
})

it('catches a drifting ambient', async () => {
  let minutes = 0
  const { named } = await run(alter(train(10), 'ambient', day(3), (sample) => sample - (2 * minutes++) / 1440))
  expect(named).toEqual([`${PART} sensor ambient`])
})

it('still finds wear from the channels that remain', async () => {
  const { named } = await run(train(9, [inject('sensor-missing', 'A1.vibration', 3, 0), inject('wear', 'A1', 3, 5)]))
  expect(named).toEqual([`${PART} sensor A1.vibration`, `${PART} wear A1`])
})
