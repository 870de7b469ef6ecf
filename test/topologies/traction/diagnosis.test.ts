import { describe, expect, it } from 'vitest'
import { Random } from '../../../algorithms/random.ts'
import { checkSteps } from '../../../runtime/checks.ts'
import { RESTART, runEmbedded } from '../../../runtime/embedded.ts'
import type { MaintenanceEvent } from '../../../schemas/event.ts'
import { type Frame, sliceFrame } from '../../../schemas/frame.ts'
import { simulateTrain } from '../../../simulator/fleet.ts'
import { SWITCHES } from '../../../simulator/traction/circuit.ts'
import { REFERENCE_DRIVE } from '../../../simulator/traction/drive.ts'
import { plant } from '../../../simulator/traction/index.ts'
import { loadModel } from '../../../topologies/traction/model.ts'
import { currentsOnly, driveOf, scenarioOf, simulateCase, START_MICROS } from '../../../lab/traction/cases.ts'
import { recut } from '../../support/recut.ts'
import { bundle, capture, captures, keeping, named, repeated, spoiling, timeOf, topology } from './captures.ts'

const faultsOf = async (frames: Frame[]) => named((await runEmbedded(topology, frames)).faults)
const SIGNAL_SETS = [/./, /^i.$/, /^i.$|desaturation/, /^i.$|vce|gate/, /^i.$|vce/]

describe('naming the switch', () => {
  it.each(SWITCHES)('names %s from one capture, with any of the optional channels', async (name) => {
    const [open, short] = [capture(0, { open: [name] }), capture(0, { shorted: name })]
    for (const signals of SIGNAL_SETS) {
      expect(await faultsOf([keeping(open, signals)])).toEqual([`open igbt-open ${name}`])
      expect(await faultsOf([keeping(short, signals)])).toEqual([`open igbt-short ${name}`])
    }
  })

  it('names a short wherever the trip falls in its record, at any speed and in either direction', async () => {
    for (const frequencyHz of [20, 23, 31, 55, -70, 140]) {
      const record = currentsOnly(capture(frequencyHz, { frequencyHz, shorted: 'b.lower' }))
      for (const from of [0, 137, 365, 612, 850, 1000])
        expect(await faultsOf([sliceFrame(record, from, 2000)])).toEqual(['open igbt-short b.lower'])
    }
  })

  it('names a short whose surge passes the range of the current sensors', async () => {
    const record = currentsOnly(capture(0, { shorted: 'a.upper' }))
    const channels = record.channels.map((channel) => ({
      ...channel,
      samples: channel.samples.map((amps) => Math.max(-450, Math.min(450, amps))),
    }))
    expect(await faultsOf([{ ...record, channels }])).toEqual(['open igbt-short a.upper'])
  })

  it('names a short from the flag when the record stops at the trip, and says nothing false without it', async () => {
    const record = sliceFrame(capture(0, { shorted: 'c.upper' }), 0, 1502)
    expect(await faultsOf([record])).toEqual(['open igbt-short c.upper'])
    expect(await faultsOf([currentsOnly(record)])).toEqual([])
  })

  it('names the leg when both of its flags rise', async () => {
    const record = keeping(sliceFrame(capture(0, { shorted: 'c.upper' }), 0, 1502), /^i|gate|desaturation/)
    const flag = record.channels.find(({ name }) => name === 'c.lower.desaturation')!
    const channels = record.channels.map((channel) =>
      channel.name === 'c.upper.desaturation' ? { ...channel, samples: flag.samples } : channel,
    )
    expect(await faultsOf([{ ...record, channels }])).toEqual(['open igbt-short c'])
  })

  it.each([
    ['a.upper', 'a.lower'],
    ['a.upper', 'b.upper'],
    ['b.upper', 'c.lower'],
  ] as const)('names both %s and %s', async (...open) => {
    const frames = captures(0, 3, { open })
    for (const feed of [frames, frames.map(currentsOnly)])
      expect((await faultsOf(feed)).sort()).toEqual(open.map((name) => `open igbt-open ${name}`).sort())
  })

  it('names a short that follows an open', async () => {
    const frames = [capture(0, { open: ['a.upper'] }), capture(1, { open: ['a.upper'], shorted: 'b.lower' })]
    for (const feed of [frames, frames.map(currentsOnly)])
      expect(await faultsOf(feed)).toEqual(['open igbt-open a.upper', 'open igbt-short b.lower'])
  })

  it('takes an open that appears during a capture for an open, not a trip', async () => {
    for (const [slot, frequencyHz] of [20, 45, 100, 125, 140].entries()) {
      const change = { frequencyHz, slipHz: 0.3, open: ['b.upper'] } as const
      const frames = [capture(slot, { ...change, openAtSeconds: 0.08 + 0.02 * slot }), capture(9, change)]
      expect(await faultsOf(frames.map(currentsOnly))).toEqual(['open igbt-open b.upper'])
    }
  })

  it.each([
    ['at 11 Hz', { frequencyHz: 11, slipHz: 1 }, {}],
    ['at 100 kHz', {}, { sampleHz: 100_000 }],
    ['without noise', {}, { noiseShare: 0 }],
  ])('works %s', async (_, change, driveChange) => {
    const drive = { ...REFERENCE_DRIVE, ...driveChange }
    const frames = [0, 1, 2, 3].map((slot) =>
      capture(slot, slot < 3 ? change : { ...change, open: ['c.lower'] }, drive),
    )
    expect(await faultsOf(frames)).toEqual(['open igbt-open c.lower'])
  })
})

describe('healthy drives', () => {
  it('believes a switch that is seen to conduct, whatever its phase current looks like', () => {
    const signatures = {
      ia: 'no-positive',
      ib: 'alternating',
      ic: 'alternating',
      'a.upper.vce': 'conducts',
      'a.lower.vce': 'conducts',
    }
    const { beliefs } = loadModel(bundle).diagnose(new Map(Object.entries(signatures)), new Float64Array(12))
    expect(Math.max(...beliefs)).toBeLessThan(0.05)
  })

  it('does not take a swell in the current just before coasting for a surge', async () => {
    for (let slot = 0; slot < 24; slot++) {
      const released = currentsOnly(
        capture(slot, { frequencyHz: 22, manoeuvre: { kind: 'release', atSeconds: 0.058 } }),
      )
      const swelling = ['ia', 'ib', 'ic'].reduce(
        (frame, name) => spoiling(frame, name, (amps, index) => (index < 350 ? amps / 2 : amps)),
        released,
      )
      expect(await faultsOf([swelling])).toEqual([])
    }
  })

  it('raises nothing while held at an even pulse ratio', async () => {
    for (const frequencyHz of [100, 125])
      expect(await faultsOf(captures(0, 25, { frequencyHz, slipHz: 0.05 }).map(currentsOnly))).toEqual([])
  })

  it('does not take a balanced current that only grazes zero, at eight pulses to a period, for an open', async () => {
    // One capture in about 4,000 at this ratio comes as close as this one.
    const random = new Random(5).fork(631)
    const drive = driveOf('foreign', random)
    const scenario = { ...scenarioOf('healthy', drive, random), frequencyHz: drive.carrierHz / 8 }
    const { frame } = simulateCase(drive, scenario, 'all', random, { train: 'sim-test', start: START_MICROS })
    const { faults, health } = await runEmbedded(topology, [currentsOnly(frame)])
    expect(Math.abs(health[0].indicators['c.onesidedness'])).toBeGreaterThan(0.9)
    expect([faults, await faultsOf([frame])]).toEqual([[], []])
  })

  it('does not add up a lean that comes again and again', async () => {
    const leaning = spoiling(currentsOnly(capture(0)), 'ia', (amps) => amps - 145)
    const moved = ['ib', 'ic'].reduce((frame, name) => spoiling(frame, name, (amps) => amps + 72.5), leaning)
    const { faults, health } = await runEmbedded(topology, repeated(moved, 0, 20))
    expect([faults, [...new Set(health.map(({ status }) => status))]]).toEqual([[], ['unknown']])
  })

  it.each([0.01, 0])('is unknown, and raises nothing, while parked (noise %d)', async (noiseShare) => {
    const drive = { ...REFERENCE_DRIVE, noiseShare }
    const parked = repeated(capture(1, { manoeuvre: { kind: 'coast' } }, drive), 1, 40)
    const { faults, health } = await runEmbedded(topology, [capture(0, {}, drive), ...parked])
    expect(faults).toEqual([])
    expect(health.at(-1)).toMatchObject({ status: 'unknown', reason: expect.stringContaining('too little current') })
  })

  it('is unknown at a crawl, even through a torque step', async () => {
    const frames = [2, 3, 4, 5, 6].map((frequencyHz) =>
      capture(frequencyHz, {
        frequencyHz,
        slipHz: 0.1,
        control: 'field-oriented',
        manoeuvre: { kind: 'torque-step', atSeconds: 0.15, slipHz: 2.2 },
      }),
    )
    const { faults, health } = await runEmbedded(topology, frames.map(currentsOnly))
    expect([faults, [...new Set(health.map(({ status }) => status))]]).toEqual([[], ['unknown']])
  })
})

describe('what a depot is told', () => {
  it('gives a prognosis before and after a fault, and the path of the fault', async () => {
    const { health, faults } = await runEmbedded(topology, [capture(0), capture(1, { open: ['b.lower'] })])
    expect(health.map(({ status }) => status)).toEqual(['healthy', 'faulty'])
    for (const leaf of ['stator.heat', 'stator.flux', 'rotor.heat', 'rotor.flux']) {
      const [before, after] = health.map(({ indicators }) => indicators[`prognosis.${leaf}`])
      expect(before).toBeGreaterThan(0)
      expect(after).toBeGreaterThan(2 * before)
    }
    const [{ summary, advice, since, evidence }] = faults
    expect(summary).toBe(
      'IGBT b.lower does not turn on: ib has lost its negative half-wave, and the switch holds off the link voltage with its gate on.',
    )
    expect(advice).toContain('gate driver of b.lower')
    expect(Math.abs(since - timeOf(1))).toBeLessThan(20_000)
    expect(evidence.network!.path.slice(0, 3)).toEqual(['b.lower', 'b.voltage', 'b.current'])
    expect(evidence.plots[0].series.map(({ y }) => y.length > 100 && y.length <= 240)).toEqual(Array(4).fill(true))
  })

  it('finds exactly the faults of the demo', async () => {
    const { frames } = simulateTrain(
      plant,
      {
        ...plant.demo,
        startMicros: timeOf(0),
        seed: 1,
        faults: plant.demo.faults.map((fault) => ({ ...fault, trainNumber: 1 })),
      },
      1,
    )
    expect(named((await runEmbedded(topology, frames)).faults)).toEqual([
      'open igbt-open b.lower',
      'open igbt-short c.upper',
    ])
  })
})

describe('streaming', () => {
  const log = [
    capture(0),
    capture(1, { manoeuvre: { kind: 'coast' } }),
    capture(2, { open: ['a.upper'] }),
    capture(3, { shorted: 'c.lower' }),
  ]
  const [healthy, , open] = log.map(currentsOnly)

  it('passes the common checks', () => checkSteps(topology, recut(log, new Random(1), 700)))

  it.each([
    ['all signals', log],
    ['currents', log.map(currentsOnly)],
    [
      'currents at 40 kHz',
      [capture(0, { shorted: 'a.lower' }, { ...REFERENCE_DRIVE, sampleHz: 40_000 })].map(currentsOnly),
    ],
  ])('gives the same records however %s are recut and restarted', async (_, frames) => {
    const { faults, health } = await runEmbedded(topology, frames)
    expect(faults).not.toEqual([])
    for (const mostSamples of [25, 300, 1900]) {
      const random = new Random(mostSamples)
      const pieces = recut(frames, random, mostSamples)
      expect(
        await runEmbedded(
          topology,
          pieces.flatMap((piece) => (random.next() < 8 / pieces.length ? [piece, RESTART] : [piece])),
        ),
      ).toMatchObject({ faults, health })
    }
  })

  it('keeps a fault that comes and goes as one, and leaves it open through an hour of health', async () => {
    const comingAndGoing = [0, 30, 60].flatMap((slot) => [
      ...repeated(open, slot, 2),
      ...repeated(healthy, slot + 2, 28),
    ])
    expect(await faultsOf(comingAndGoing)).toEqual(['open igbt-open a.upper'])
    expect(await faultsOf([...comingAndGoing, ...repeated(healthy, 90, 700)])).toEqual(['open igbt-open a.upper'])
  })

  it('forgets its belief about a replaced switch, and about no other', async () => {
    const replace = (component: string): MaintenanceEvent => ({
      id: component,
      kind: 'part-replaced',
      train: open.train,
      part: open.part,
      topology: 'traction',
      component,
      effective: timeOf(3),
      recorded: timeOf(3),
      by: 'depot',
      fault: null,
      note: null,
      until: null,
      finding: null,
    })
    const lastStatusAfter = async (component: string) =>
      (await runEmbedded(topology, [open, replace(component), ...repeated(log[1], 4, 3)])).health.at(-1)!.status
    expect([await lastStatusAfter('a.upper'), await lastStatusAfter('b.upper')]).toEqual(['unknown', 'faulty'])
  })

  it('finds a fault in a backlog, and holds the inverter faulty until someone looks', async () => {
    const { faults, health } = await runEmbedded(topology, [
      ...repeated(healthy, 100, 1),
      open,
      ...repeated(healthy, 101, 1),
    ])
    expect(faults).toMatchObject([{ component: 'a.upper', late: true }])
    expect(health.filter(({ late }) => !late).map(({ status }) => status)).toEqual(['healthy', 'faulty'])
  })

  it('reports a silent inverter, unless it has tripped', async () => {
    const sibling = repeated({ ...healthy, part: 'car4/inverter1' }, 4, 620)
    expect(await faultsOf([healthy, ...sibling])).toEqual(['open sensor null'])
    expect(await faultsOf([log[3], ...sibling])).toEqual(['open igbt-short c.lower'])
  })
})
