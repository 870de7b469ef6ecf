// Faults that peers, the load or the baseline could hide. The logs come from a plain lag, and not from our simulator.
import { describe, expect, it } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import { START_MICROS } from '../../../lab/brake/service.ts'
import { runEmbedded } from '../../../runtime/embedded.ts'
import type { Frame } from '../../../schemas/frame.ts'
import { buildTopology, loadTopologies } from '../../../workflows/topologies.ts'

const [{ bundle }] = await loadTopologies(['brake'])
const { topology } = await buildTopology(bundle, { options: { brake: { baselineCycles: 20 } } })
const [ONSET, STOPS, SAMPLES] = [22, 42, 60]

interface Valve {
  /** The first stop that is affected. */
  from?: number
  gain?: number
  shiftKpa?: number
  driftKpaPerSecond?: number
  releaseRatio?: number
  releasedKpa?: number
}
const sound: Valve = {}
const later = (valve: Valve): Valve => ({ ...valve, from: ONSET })

/** At 2 Hz, in steps of 2 kPa, with three notches in each stop. */
function logOf(valves: Valve[], unit: string): Frame[] {
  const random = new Random(1)
  return Array.from({ length: STOPS }, (_, stop) => {
    const notches = [0, 1, 2].map(() => Math.floor(random.uniform(2, 8)))
    const asked = Float32Array.from({ length: SAMPLES }, (_, at) => notches[Math.floor((at - 4) / 12)] ?? 0)
    return valves.map((valve, index): Frame => {
      const {
        gain = 1,
        shiftKpa = 0,
        driftKpaPerSecond = 0,
        releaseRatio = 1,
        releasedKpa = 0,
      } = stop >= (valve.from ?? 0) ? valve : sound
      const load = unit === 'kPa' ? 1 : 1 + 0.05 * Math.sin(stop / 3)
      const frictionKpa = random.normal()
      let kpa = releasedKpa
      const bc = asked.map((notch, at) => {
        const target = notch
          ? gain * load * 48 * notch + shiftKpa + frictionKpa + (driftKpaPerSecond * at) / 2
          : releasedKpa
        kpa += (target - kpa) * (1 - Math.exp(-0.5 / (target > kpa ? 0.5 : 0.9 * releaseRatio)))
        return 2 * Math.round((kpa + 0.6 * random.normal()) / 2)
      })
      return {
        train: 'log',
        part: `car${index + 1}/valve1`,
        start: START_MICROS + stop * SAMPLES * 500_000,
        durationMicros: SAMPLES * 500_000,
        channels: [
          { name: 'demand', unit, samples: asked.map((notch) => (unit === 'kPa' ? 48 * notch : notch)) },
          { name: 'bc', unit: 'kPa', samples: bc },
        ],
      }
    })
  }).flat()
}

/** For each valve, the conditions of its faults, or else its statuses in the last ten stops. */
async function verdictsOf(valves: Valve[], unit = 'kPa') {
  const { faults, health } = await runEmbedded(topology, logOf(valves, unit))
  return valves
    .map((_, index) => {
      const isOwn = ({ part }: { part: string }) => part === `car${index + 1}/valve1`
      const conditions = faults.filter(isOwn).map(({ condition }) => condition)
      const statuses = health
        .filter(isOwn)
        .slice(-10)
        .map(({ status }) => status)
      return [...new Set(conditions.length > 0 ? conditions : statuses)].join('+')
    })
    .join(' ')
}

it.each(['kPa', 'notch'])('calls sound valves that differ a little healthy, with a demand in %s', async (unit) => {
  const valves = [sound, { shiftKpa: -8, releaseRatio: 1.3 }, { shiftKpa: -4, releasedKpa: 4 }]
  expect(await verdictsOf(valves, unit)).toBe('healthy healthy healthy')
})

describe('faults on several valves', () => {
  it.each<[string, Valve, number, number, string]>([
    ['20 kPa low', { shiftKpa: -20 }, 2, 3, 'low-pressure low-pressure healthy'],
    ['slow to release', { releaseRatio: 2 }, 2, 3, 'slow-release slow-release healthy'],
    ['10 kPa low', { shiftKpa: -10 }, 3, 4, 'unknown unknown unknown healthy'],
    ['slow to release', { releaseRatio: 2 }, 2, 2, 'unknown unknown'],
    ['18 kPa high', { shiftKpa: 18 }, 2, 2, 'unknown unknown'],
  ])('%s (%j), on %d of %d, gives: %s', async (_name, fault, faulty, count, expected) => {
    expect(await verdictsOf(Array.from({ length: count }, (_, at) => (at < faulty ? later(fault) : sound)))).toBe(
      expected,
    )
  })
})

describe('with a demand in notches and no load', () => {
  it('cannot tell two weak valves of four from two emptied cars', async () => {
    const weak = later({ gain: 0.8 })
    expect(await verdictsOf([weak, weak, sound, sound], 'notch')).toBe('unknown unknown healthy healthy')
  })

  it('names a shortfall that no load explains, and does not call it a leak', async () => {
    expect(await verdictsOf([later({ gain: 0.6 })], 'notch')).toBe('low-pressure')
  })
})

describe('a fault all through the baseline', () => {
  it.each<[string, Valve[], string, string]>([
    ['half the pressure, alone', [{ gain: 0.5 }], 'kPa', 'unknown'],
    ['half the pressure, in notches', [{ gain: 0.5 }, { gain: 0.5 }, sound], 'notch', 'unknown unknown healthy'],
    ['30 kPa low, on one of two', [{ shiftKpa: -30 }, sound], 'kPa', 'unknown healthy'],
    ['30 kPa low, on two of three', [{ shiftKpa: -30 }, { shiftKpa: -30 }, sound], 'kPa', 'unknown unknown healthy'],
    ['30 kPa high', [{ shiftKpa: 30 }, sound, sound], 'kPa', 'unknown healthy healthy'],
    ['an internal leak', [{ shiftKpa: 14, releasedKpa: 6 }, sound], 'kPa', 'unknown healthy'],
    ['a sinking cylinder, alone', [{ driftKpaPerSecond: -1.5 }], 'kPa', 'unknown'],
    ['a slow release', [{ releaseRatio: 3 }, sound], 'kPa', 'unknown healthy'],
  ])('is not learned as normal: %s', async (_name, valves, unit, expected) => {
    expect(await verdictsOf(valves, unit)).toBe(expected)
  })
})
