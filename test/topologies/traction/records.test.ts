// Records as recorders give them: slow, short, and with the fault beginning inside.
import { describe, expect, it } from 'vitest'
import { currentsOnly } from '../../../lab/traction/cases.ts'
import { runEmbedded } from '../../../runtime/embedded.ts'
import { type Frame, samplesOf, sliceFrame } from '../../../schemas/frame.ts'
import { SWITCHES } from '../../../simulator/traction/circuit.ts'
import { REFERENCE_DRIVE } from '../../../simulator/traction/drive.ts'
import { rotationOf, shapeOf } from '../../../topologies/traction/half-waves.ts'
import { workspace } from '../../support/cli.ts'
import { describeWithReference, referencePath } from '../../support/reference.ts'
import { capture, named, spoiling, topology } from './captures.ts'

const PAIRS = SWITCHES.flatMap((one, index) => SWITCHES.slice(index + 1).map((other) => [one, other] as const))
const at = (sampleHz: number) => ({ ...REFERENCE_DRIVE, sampleHz })
const opens = (names: readonly string[]) => names.map((name) => `open igbt-open ${name}`).sort()

async function verdictOf(frame: Frame) {
  const { faults, health } = await runEmbedded(topology, [currentsOnly(frame)])
  return { faults: named(faults).sort(), status: health.at(-1)?.status, reason: health.at(-1)?.reason }
}

describe('slow and short records', () => {
  it.each([
    [1000, 23],
    [1000, 97],
    [2000, 97],
    [2000, 131],
    [10_000, 131],
  ])('judges five periods at %d Hz of a drive at %d Hz', async (sampleHz, frequencyHz) => {
    const length = Math.min(0.2 * sampleHz, Math.ceil((5 * sampleHz) / frequencyHz))
    const record = (change = {}) => sliceFrame(capture(0, { frequencyHz, ...change }, at(sampleHz)), 0, length)
    expect(await verdictOf(record())).toMatchObject({ faults: [], status: 'healthy' })
    expect((await verdictOf(record({ open: ['c.upper'] }))).faults).toEqual(opens(['c.upper']))
  })

  it.each([1250, 1500])(
    'does not take switching ripple that a recorder at %d Hz folds down for an open',
    async (sampleHz) => {
      for (let slot = 0; slot < 24; slot++) {
        const frame = capture(slot, { frequencyHz: 125, slipHz: 0.4 - 0.06 * slot }, at(sampleHz))
        expect((await verdictOf(frame)).faults).toEqual([])
      }
    },
  )

  it.each([
    [2.5, 5],
    [3.5, 5],
    [5.3, 7],
  ])('never ends healthy if a switch opens after %d periods of %d', async (onsetPeriods, periods) => {
    for (let slot = 0; slot < 8; slot++) {
      const [frequencyHz, sampleHz, open] = [38 + 7 * slot, slot < 4 ? 1000 : 5000, [SWITCHES[slot % 6]]]
      const change = { frequencyHz, open, openAtSeconds: onsetPeriods / frequencyHz, slipHz: slot % 4 < 2 ? 1.5 : -1.5 }
      const frame = capture(slot, { ...change, control: slot % 2 ? 'field-oriented' : 'open-loop' }, at(sampleHz))
      const { faults, status } = await verdictOf(sliceFrame(frame, 0, Math.floor((periods * sampleHz) / frequencyHz)))
      expect([faults, status]).toEqual(faults.length > 0 ? [opens(open), 'faulty'] : [[], 'unknown'])
    }
  })

  it('names a short at 1 kHz', async () => {
    expect((await verdictOf(capture(0, { shorted: 'a.lower' }, at(1000)))).faults).toEqual(['open igbt-short a.lower'])
  })

  it('says that it cannot judge fewer than ten samples to a period', async () => {
    expect(await verdictOf(capture(0, { frequencyHz: 131 }, at(1000)))).toEqual({
      faults: [],
      status: 'unknown',
      reason: expect.stringContaining('under ten samples'),
    })
  })
})

it('stays far from an open when a slow drive stops within the last period of a window', () => {
  for (let step = 0; step < 8; step++) {
    const manoeuvre = { kind: 'release', atSeconds: 0.17 + 0.003 * step } as const
    const frame = capture(step, { frequencyHz: 20, slipHz: -1.7, control: 'field-oriented', manoeuvre })
    const currents = ['ia', 'ib', 'ic'].map((name) => samplesOf(frame, name)!.subarray(1000))
    expect(Math.max(...shapeOf(rotationOf(currents, 10_000, 20), 'window').nearness)).toBeLessThan(0.3)
  }
})

it.each([
  [0.6, 0],
  [1, 1],
])(
  'names no switch for a sensor with a gain of %d and an offset of %d peaks, if `ic` is worked out',
  (gain, offset) => {
    const sine = (lag: number) =>
      Float32Array.from({ length: 500 }, (_, at) => Math.sin((2 * Math.PI * at) / 125 - lag))
    const [ia, ib] = [sine(0).map((amps) => gain * amps + offset), sine((2 * Math.PI) / 3)]
    const currents = [ia, ib, ia.map((amps, at) => -amps - ib[at])]
    expect(Math.max(...shapeOf(rotationOf(currents, 5000, 40), 'window').nearness)).toBeLessThan(0.5)
  },
)

describe('two open switches, from the currents alone', () => {
  it.each(PAIRS)('names %s and %s through their onset, with the third current worked out', async (...open) => {
    const slot = PAIRS.findIndex(([one, other]) => one === open[0] && other === open[1])
    const change = { open, openAtSeconds: 0.04 + 0.005 * slot, frequencyHz: 41 + 2 * slot }
    const frame = capture(slot, { ...change, control: slot % 2 ? 'field-oriented' : 'open-loop' })
    const [ia, ib] = ['ia', 'ib'].map((name) => samplesOf(frame, name)!)
    expect((await verdictOf(spoiling(frame, 'ic', (_, index) => -ia[index] - ib[index]))).faults).toEqual(opens(open))
  })
})

it('names an upper and a lower open although a third phase rests at zero between them', async () => {
  const open = ['b.upper', 'a.lower'] as const
  for (const slot of [0, 1, 2]) {
    const frame = capture(slot, { open, control: 'hysteresis', frequencyHz: 88, slipHz: 1.9 })
    expect((await verdictOf(frame)).faults).toEqual(opens(open))
  }
})

// Venghi, Aguilera, de la Barrera and De Angelo's laboratory drive.
describeWithReference('a real inverter', 'data/inverter-waveforms', () => {
  it.each([
    ['E1', 'healthy', []],
    ['E3', 'faulty', ['b.lower', 'b.upper']],
    ['E5', 'faulty', ['a.upper', 'b.upper']],
  ])('%s is %s, with the open switches %j', async (name, status, switches) => {
    using folder = workspace()
    await folder.run(`analyze ${referencePath('data/inverter-waveforms', `${name}.csv`)} --topology traction --out out`)
    expect([...new Set(named(folder.records('out/faults.jsonl')))].sort()).toEqual(opens(switches))
    expect(folder.records('out/health.jsonl').at(-1).status).toBe(status)
  })
})
