import { describe, expect, it } from 'vitest'
import { EVIDENCE_LIMITS } from '../../../schemas/evidence.ts'
import type { Frame } from '../../../schemas/frame.ts'
import { HOUR_MICROS, MINUTE_MICROS } from '../../../schemas/time.ts'
import { alter, day, inject, keep, PART, run, train } from './support.ts'

// General from day 5.1, bad from day 7.2, worn out on day 9.
const wearing = train(11, [inject('wear', 'A1', 3, 6)])
const healthy = train(11)
const found = [`${PART} wear A1`]

describe('a wearing point', () => {
  it('is named once before it turns bad, and explained', async () => {
    const { named, faults, statuses } = await run(wearing)
    expect(named).toEqual(found)
    expect([statuses(0, day(2.2)), statuses(day(2.4), day(4.5)), statuses(day(8.5))]).toEqual([
      new Set(['unknown']),
      new Set(['healthy']),
      new Set(['faulty']),
    ])
    const [first] = faults
    expect(first.time).toBeLessThan(day(7.2))
    expect(Math.abs(first.since - day(3.3))).toBeLessThan(24 * HOUR_MICROS)
    expect(first.summary).toMatch(
      /^Axle box A1 is wearing: .*vibration is up \d\d%.* other bogies\. A1\.\w+ last averaged /,
    )
    expect(first.advice).toMatch(/grease/)
    expect(first.evidence.plots[0].x.length).toBeLessThanOrEqual(EVIDENCE_LIMITS.pointsPerSeries)
    const { earliest, latest } = first.evidence.outlook!
    expect(earliest < day(7.2) && day(7.2) < latest && latest < day(11)).toBe(true)
    expect([first.severity, faults.at(-1)!.severity]).toEqual(['plan', 'urgent'])
    expect(faults.every(({ state }) => state === 'open')).toBe(true)
  })

  const renamed = (frames: Frame[]) =>
    frames.map((frame) => ({
      ...frame,
      channels: frame.channels.map((channel) => ({
        ...channel,
        name: channel.name.replace('A1', 'left.outer').replace('A2', '__proto__'),
      })),
    }))
  const faster = (frames: Frame[]) =>
    frames.map((frame) => ({
      ...frame,
      channels: frame.channels.map(({ name, unit, samples }) => {
        if (name === 'ambient') return { name, unit: 'K', samples: Float32Array.of(samples[30] + 273.15) }
        if (!name.endsWith('vibration')) return { name, unit, samples }
        return {
          name,
          unit: 'g',
          samples: Float32Array.from(
            { length: 6 * samples.length },
            (_, index) => samples[Math.floor(index / 6)] / 9.80665,
          ),
        }
      }),
    }))
  it.each<[string, (frames: Frame[]) => Frame[], string[]?]>([
    ['temperatures alone', (frames) => keep(frames, /speed|ambient|temperature/)],
    ['temperatures and speed', (frames) => keep(frames, /speed|temperature/)],
    ['temperatures and nothing else', (frames) => keep(frames, /temperature/)],
    ['vibration and nothing else', (frames) => keep(frames, /vibration/)],
    ['impact and nothing else', (frames) => keep(frames, /(A1|B3)\.impact/)],
    ['no speed and no ambient', (frames) => keep(frames, /\./)],
    ['no neighbour', (frames) => keep(frames, /speed|ambient|A1/)],
    ['no siblings', (frames) => frames.filter(({ part }) => part === PART)],
    ['other rates and units', faster],
    ['other point names', renamed, [`${PART} wear left.outer`]],
  ])('is named with %s, and a healthy train stays healthy', async (_, fit, expected = found) => {
    expect((await run(fit(wearing))).named).toEqual(expected)
    const calm = await run(fit(healthy))
    expect(calm.named).toEqual([])
    expect(calm.statuses(day(3))).toEqual(new Set(['healthy']))
  })

  it('is one notice, and no bearing, when the whole train changes', async () => {
    const parts = ['car1/bogie1', 'car1/bogie2', 'car2/bogie1', 'car2/bogie2']
    const { named, faults } = await run(
      parts.reduce(
        (frames, part) => alter(frames, 'A2.vibration', day(4), (sample) => 2.2 * sample, part),
        keep(healthy, /speed|vibration/),
      ),
    )
    expect(named).toEqual(['car1/bogie1 anomaly null'])
    expect(faults.at(-1)).toMatchObject({ severity: 'watch', summary: expect.stringMatching(/^A2 .* whole train/) })
  })

  it('is named beside a worse neighbour', async () => {
    const { named } = await run(train(11, [inject('wear', 'A1', 2.5, 2), inject('wear', 'A2', 6, 5)]))
    expect(named).toEqual([...found, `${PART} wear A2`])
  })

  it('is not hidden by a worn point elsewhere on its bogie', async () => {
    const { named } = await run(train(11, [inject('wear', 'A1', 3, 3), inject('wear', 'B3', 4, 8)]))
    expect(named).toEqual([...found, `${PART} wear B3`])
  })
})

it.each([
  ['vibration', (sample: number) => 2.5 * sample],
  ['temperature', (sample: number) => sample + 30],
])('reports a sudden rise of %s within the hour', async (quantity, rise) => {
  const frames = alter(train(4), `B3.${quantity}`, day(3.5), rise)
  const { named, faults } = await run(frames)
  expect(named).toEqual([`${PART} wear B3`])
  expect(faults[0]).toMatchObject({ severity: 'urgent', summary: expect.stringContaining('suddenly') })
  const [{ time, since, evidence, summary }] = faults
  expect(time - day(3.5)).toBeLessThan(HOUR_MICROS)
  expect(Math.abs(since - day(3.5))).toBeLessThanOrEqual(HOUR_MICROS / 6)
  const [{ x, series, title }] = evidence.plots
  expect([title, x.at(-1), series.map(({ name }) => name)]).toEqual([
    `B3.${quantity}`,
    time,
    ['observed', 'expected', 'other bogies', ...(quantity === 'temperature' ? ['limit'] : [])],
  ])
  expect(x[0]).toBeLessThan(day(3.5))
  const samples = frames.flatMap(({ part, start, channels }) =>
    part === PART && start === day(3.5) ? [...channels.find(({ name }) => name === title)!.samples] : [],
  )
  const minute = (time - day(3.5)) / MINUTE_MICROS
  const read = samples.slice(minute - 4, minute + 1)
  const quoted = Number(/last averaged ([\d.]+)/.exec(summary)![1])
  expect(quoted >= Math.min(...read) && quoted <= Math.max(...read)).toBe(true)
  expect(summary).toContain('the sensor may be to blame')
})

it('raises nothing on a train that is parked for a week', async () => {
  const nights = healthy.filter(({ start }) => start >= day(3) + HOUR_MICROS && start < day(3.25))
  const parked = Array.from({ length: 7 * 24 * 4 }, (_, index) => ({
    ...nights[4 + (index % (nights.length - 4))],
    start: day(4) + (index >> 2) * HOUR_MICROS,
  }))
  const { named, statuses } = await run([...healthy.filter(({ start }) => start < day(4)), ...parked])
  expect(named).toEqual([])
  expect(statuses(day(4), day(10))).toEqual(new Set(['healthy']))
})

it('dates a sudden rise from its start, although load excused it at first', async () => {
  const heated = (frames: Frame[], point: string, from: number, kelvin: number) =>
    alter(frames, `${point}.temperature`, day(from), (sample) => sample + kelvin)
  let frames = keep(train(4, [], { points: ['B1', 'B2', 'B3'] }), /speed|ambient|temperature/)
  for (const point of ['B1', 'B2', 'B3']) frames = heated(frames, point, 3.5, 25)
  for (const point of ['B1', 'B2']) frames = heated(frames, point, 3.5 + 2 / 24, -25)
  const { named, faults } = await run(frames)
  expect(named).toEqual([`${PART} wear B3`])
  expect(faults[0].time).toBeGreaterThan(day(3.5 + 2 / 24))
  expect(Math.abs(faults[0].since - day(3.5))).toBeLessThanOrEqual(HOUR_MICROS / 2)
})
