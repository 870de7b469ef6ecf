import { describe, expect, it } from 'vitest'
import { MINUTE_MICROS } from '../../../schemas/time.ts'
import { alter, day, inject, keep, PART, run, train } from './support.ts'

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

it('takes two crossed probes for one sensor fault', async () => {
  const frames = train(5, [], { points: ['A1', 'A2', 'B1', 'B2'] }).map((frame) => {
    if (frame.part !== PART || frame.start < day(3)) return frame
    const names: Record<string, string> = { 'A1.temperature': 'B1.temperature', 'B1.temperature': 'A1.temperature' }
    const channels = frame.channels.map((channel) => ({
      ...channel,
      samples: frame.channels.find(({ name }) => name === (names[channel.name] ?? channel.name))!.samples,
    }))
    return { ...frame, channels }
  })
  const { faults } = await run(frames)
  expect(faults.at(-1)!.condition).toBe('sensor')
  expect(new Set(faults.map(({ id }) => id)).size).toBe(1)
  expect(faults.at(-1)!.summary).toMatch(/crossed.*B1\.temperature/)
})

it('does not take a hot axle box beside a cut-out motor for crossed probes', async () => {
  const reads: Record<string, string> = { A1: 'B1', B1: 'A1', B2: 'A2' }
  const frames = train(5, [], { points: ['A1', 'A2', 'B1', 'B2'] }).map((frame) => {
    if (frame.part !== PART || frame.start < day(3)) return frame
    const channels = frame.channels.map((channel) => {
      const source = channel.name.replace(/^..(?=\.temperature)/, (point) => reads[point] ?? point)
      return { ...channel, samples: frame.channels.find(({ name }) => name === source)!.samples }
    })
    return { ...frame, channels }
  })
  expect((await run(frames)).named).toEqual([expect.stringMatching(/ (wear|hot-bearing) A1$/)])
})

it('lets the weather stay at one whole degree for eight hours', async () => {
  const flat = healthy.map((frame) => {
    const isFlat = frame.start >= day(3.25) && frame.start < day(3.25 + 8 / 24)
    const channels = frame.channels.map((own) =>
      own.name === 'ambient' ? { ...own, samples: own.samples.map(() => 12) } : own,
    )
    return isFlat ? { ...frame, channels } : frame
  })
  expect((await run(flat)).named).toEqual([])
})

it('blames a bearing that is still warm when parked, and not its thermometer', async () => {
  const lone = keep(train(8), /speed|ambient|A\d\.temperature/).filter(({ part }) => part === PART)
  // Large bearings never cool to the air, and the cracked one stays warmer still.
  const large = ['A1', 'A2'].reduce(
    (frames, point) => alter(frames, `${point}.temperature`, 0, (sample) => sample + 12),
    lone,
  )
  const { named, faults } = await run(alter(large, 'A1.temperature', day(6), (sample) => sample + 20))
  expect(named).toEqual([`${PART} wear A1`])
  expect(faults[0].summary).toContain('the sensor may be to blame')
})

it('takes a probe that climbs and stays at the top of its range for a hot bearing, in the fault of its wear', async () => {
  let minutes = 0
  const wearing = train(5, [inject('wear', 'A1', 2.3, 2)])
  const { faults } = await run(
    alter(wearing, 'A1.temperature', day(4.5), (sample) =>
      Math.min(125, sample + 5 * minutes++ + 100 * Number(minutes > 30)),
    ),
  )
  expect(new Set(faults.map(({ id }) => id)).size).toBe(1)
  expect([faults[0].condition, faults.at(-1)]).toMatchObject(['wear', { condition: 'hot-bearing', severity: 'urgent' }])
  expect(faults.find(({ condition }) => condition === 'hot-bearing')!.time).toBeLessThan(day(4.5) + 10 * MINUTE_MICROS)
})
