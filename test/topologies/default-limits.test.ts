// The shipped limits, on readings as a train's control system logs them.
import { describe, expect, it } from 'vitest'
import { Random } from '../../algorithms/random.ts'
import { runEmbedded } from '../../runtime/embedded.ts'
import type { Frame } from '../../schemas/frame.ts'
import { loadTopologies } from '../../workflows/topologies.ts'
import { at, secondsOf } from '../support/gauge.ts'

const [{ topology: gear }, { topology: brake }] = await loadTopologies(['running-gear', 'brake'])
const channel = (name: string, unit: string, ...readings: number[]) => ({
  name,
  unit,
  samples: Float32Array.from(readings),
})

/** Three bogies in whole degrees, for three hours. `celsiusOf` gives the reading of a point on the second. */
function bogies(
  speedKmh: number,
  celsiusOf: (point: string, minute: number) => number | undefined,
  everyMinutes = 1,
): Frame[] {
  const random = new Random(1)
  return Array.from({ length: 180 / everyMinutes }, (_, row) => row * everyMinutes).flatMap((minute) =>
    [1, 2, 3].map((bogie) => {
      const points = ['A1', 'A2', 'A3', 'A4', 'B1'].map((point) => {
        const usual = (point === 'B1' ? 30 : 25) + random.uniform(-1, 1)
        return channel(`${point}.temperature`, 'Cel', Math.round((bogie === 2 && celsiusOf(point, minute)) || usual))
      })
      const channels = [channel('speed', 'km/h', speedKmh), ...points]
      return {
        train: 'T1',
        part: `bogie${bogie}`,
        start: at(60 * minute),
        durationMicros: everyMinutes * 60e6,
        channels,
      }
    }),
  )
}

describe('hot-bearing', () => {
  it.each([
    ['at speed', 200, 1, (minute: number) => 25 + 3.5 * Math.min(20, minute - 60), 60],
    ['below the gate', 30, 1, (minute: number) => 25 + 1.5 * Math.min(40, minute - 60), 80],
    ['parked', 0, 1, () => 58, 60],
    ['read every 10 minutes', 200, 10, () => 92, 60],
    ['whose probe ends at 85 °C', 200, 1, (minute: number) => Math.min(85, 25 + 10 * (minute - 60)), 60],
  ])(
    'is one urgent fault within 10 minutes, with no baseline, for an axle box %s',
    async (_, speedKmh, everyMinutes, heat, passedMinute) => {
      const frames = bogies(
        speedKmh,
        (point, minute) => (point === 'A3' && minute >= 60 ? heat(minute) : undefined),
        everyMinutes,
      )
      const { faults, health } = await runEmbedded(gear, frames)
      expect(new Set(faults.map(({ id, state }) => `${id} ${state}`))).toEqual(new Set([`${faults[0].id} open`]))
      expect(faults[0]).toMatchObject({ part: 'bogie2', condition: 'hot-bearing', component: 'A3', severity: 'urgent' })
      expect(secondsOf(faults[0].time) / 60 - passedMinute).toSatisfy((late: number) => late >= 0 && late <= 10)
      expect(health.findLast(({ part }) => part === 'bogie2')).toMatchObject({
        status: 'faulty',
        condition: 'hot-bearing',
      })
    },
  )

  it('allows a motor to run far hotter than those that are cut out, but not to pass 130 °C', async () => {
    const faultsAt = async (celsius: number) =>
      (
        await runEmbedded(
          gear,
          bogies(200, (point, minute) => (point === 'B1' ? celsius + (minute % 3) : undefined)),
        )
      ).faults
    expect(await faultsAt(121)).toEqual([])
    expect(await faultsAt(131)).toMatchObject([{ condition: 'hot-bearing', component: 'B1' }])
  })
})

describe('dragging', () => {
  /** Stops of 10 s under a demand of 200 kPa, each with 20 s of release. */
  function stops(released: Record<string, number>, releaseLagSeconds = 1): Frame[] {
    const random = new Random(1)
    return Array.from({ length: 120 }, (_, second) => {
      const phase = second % 30
      const each = (kpaAt: (seconds: number) => number) =>
        Array.from({ length: 50 }, (__, index) => kpaAt(phase + index / 50))
      const pressure = (name: string) =>
        each(
          (seconds) =>
            Math.max(released[name] ?? 0, 200 * Math.min(1, Math.exp((10 - seconds) / releaseLagSeconds))) +
            random.uniform(-1, 1),
        )
      const channels = [
        channel('demand', 'kPa', ...each((seconds) => (seconds < 10 ? 200 : (released.demand ?? 0)))),
        ...['cv1', 'bc'].map((name) => channel(name, 'kPa', ...pressure(name))),
        ...Object.keys(released).flatMap((name) =>
          /cv2|parking/.test(name) ? channel(name, name === 'cv2' ? 'kPa' : '1', released[name]) : [],
        ),
      ]
      return { train: 'T1', part: 'valve1', start: at(second), durationMicros: 1e6, channels }
    })
  }

  it.each([30, 100, 250])('is one urgent fault at the first release, with %d kPa left in the cylinder', async (bc) => {
    const { faults } = await runEmbedded(brake, stops({ bc }))
    expect(new Set(faults.map(({ id }) => id)).size).toBe(1)
    expect(faults[0]).toMatchObject({ condition: 'dragging', component: null, severity: 'urgent', since: at(10) })
    expect(faults[0].time).toBeLessThan(at(30))
    for (const { evidence } of faults) expect(evidence.values.reading).toBeCloseTo(bc, -0.5)
  })

  it.each<[string, Record<string, number>, number?]>([
    ['a sound brake', {}],
    ['a release of 9 s', {}, 4],
    ['a holding brake that is demanded', { demand: 80, cv1: 80, bc: 80 }],
    ['the second pilot', { cv2: 200, bc: 200 }],
    ['a parking brake', { parking: 1, bc: 200 }],
  ])('is not %s', async (_, released, lagSeconds) => {
    const { faults } = await runEmbedded(brake, stops(released, lagSeconds))
    expect(faults.filter(({ condition }) => condition === 'dragging')).toEqual([])
  })
})

it.each([
  ['every cylinder', [380, 380, 380], []],
  ['one cylinder', [380, 0, 0], ['valve0']],
  ['one of two cylinders', [380, 0], ['valve0']],
  ['every cylinder, but too low for an application', [40, 40, 40], ['valve0', 'valve1', 'valve2']],
])('judges pressure with no demand in %s', async (_, cylindersKpa, dragging) => {
  const frames = Array.from({ length: 60 }, (_, second) =>
    cylindersKpa.map((kpa, valve) => {
      const read = (name: string, level: number) =>
        channel(name, 'kPa', ...Array.from({ length: 50 }, (_, index) => level + 0.01 * ((index + second) % 7)))
      const channels = [read('demand', 0), read('cv1', kpa), read('bc', kpa)]
      return { train: 'T1', part: `valve${valve}`, start: at(second), durationMicros: 1e6, channels }
    }),
  )
  const { faults } = await runEmbedded(brake, frames.flat())
  expect(faults.filter(({ condition }) => condition === 'dragging').map(({ part }) => part)).toEqual(dragging)
})

it("has no limit for a winding or a brake disc, and takes an axle's gearbox for a gearbox", async () => {
  const readings = { 'motor1.winding': 140, 'axle1.disc': 200, 'axle1.gearbox': 95, axle2: 95 }
  const channels = Object.entries(readings).map(([point, celsius]) =>
    channel(`${point}.temperature`, 'Cel', ...Array.from({ length: 10 }, (_, index) => celsius + (index % 2))),
  )
  const { faults } = await runEmbedded(gear, [
    { train: 'T1', part: 'b', start: at(0), durationMicros: 600e6, channels },
  ])
  expect(faults.map(({ component }) => component)).toEqual(['axle2'])
})
