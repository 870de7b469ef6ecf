import { describe, expect, it } from 'vitest'
import { clamp } from '../../../algorithms/statistics.ts'
import { runEmbedded } from '../../../runtime/embedded.ts'
import { samplesOf } from '../../../schemas/frame.ts'
import { CURRENTS, FLAGS, GATES, LINK, TEMPERATURE, VCES } from '../../../topologies/traction/channels.ts'
import { currentsOnly } from '../../../lab/traction/cases.ts'
import { capture, captures, keeping, named, repeated, spoiling, topology } from './captures.ts'

const healthy = captures(0, 6)
const ANALOGUE = [...CURRENTS, ...VCES]
const EVERY = [...ANALOGUE, ...GATES, ...FLAGS, LINK, TEMPERATURE]
const FAILURES: [string, string[], (value: number, size: number) => number][] = [
  ['missing', EVERY, () => Number.NaN],
  ['impossible', EVERY, () => 1e9],
  ['stuck at zero', [...ANALOGUE, ...GATES, LINK], () => 0],
  ['stuck high', [...ANALOGUE, ...GATES, ...FLAGS], (_, size) => size],
  ['stuck at a rail', CURRENTS, () => -2000],
  ['saturated', ANALOGUE, (value, size) => clamp(value, -0.6 * size, 0.6 * size)],
  ['blind to one sign', CURRENTS, (value) => Math.min(value, 0)],
  ['offset', [...ANALOGUE, LINK], (value, size) => value + 0.5 * size],
  ['offset past its peak', CURRENTS, (value, size) => value - 1.2 * size],
  ['reversed', CURRENTS, (value) => -value],
  ['of half its gain', [...ANALOGUE, LINK], (value) => value / 2],
]

describe('a failed sensor', () => {
  it.each(FAILURES)('that is %s gives one sensor fault and no other', async (_, channels, spoil) => {
    for (const [order, channel] of channels.entries()) {
      const size = Math.max(1, ...samplesOf(healthy[0], channel)!)
      // Each fails at another moment inside the second capture.
      const onset = (order * 617 + 1300) % 2000
      const frames = healthy.map((frame, slot) =>
        spoiling(frame, channel, (value, index) => (slot * 2000 + index >= 2000 + onset ? spoil(value, size) : value)),
      )
      for (const feed of CURRENTS.includes(channel) ? [frames, frames.map(currentsOnly)] : [frames]) {
        const { faults, health } = await runEmbedded(topology, feed)
        expect(named(faults)).toEqual([`open sensor ${channel}`])
        expect(health.at(-1)!.status).toBe('unknown')
      }
    }
  })

  it.each([
    [0.18, []],
    [0.3, ['open sensor b.upper.vce']],
  ])('is reported only past a quarter, where a Vce is off by %s of the link', async (share, faults) => {
    const linkVolts = samplesOf(healthy[0], LINK)![0]
    const frames = healthy.map((frame) => spoiling(frame, 'b.upper.vce', (volts) => volts + share * linkVolts))
    expect(named((await runEmbedded(topology, frames)).faults)).toEqual(faults)
  })

  it.each([LINK, TEMPERATURE])('is found when %s freezes at a plausible value', async (channel) => {
    const frames = repeated(keeping(healthy[0], new RegExp(`^i|${channel}`)), 0, 350)
    const spoiled = frames.map((frame, slot) =>
      spoiling(frame, channel, (value) => (slot < 30 ? value + slot / 10 : 100)),
    )
    expect(named((await runEmbedded(topology, spoiled)).faults)).toEqual([`open sensor ${channel}`])
  })

  it.each(['ia', 'ib', 'b.upper.vce', 'b.upper.gate'])(
    'is an unobserved node: without %s the rest still name the switch',
    async (channel) => {
      for (const change of [{ open: ['b.upper'] }, { shorted: 'b.upper' }] as const) {
        const frames = [...healthy.slice(0, 3), capture(3, change)].map((frame) =>
          spoiling(channel[0] === 'i' ? currentsOnly(frame) : frame, channel, () => Number.NaN),
        )
        expect(named((await runEmbedded(topology, frames)).faults)).toEqual([
          `open sensor ${channel}`,
          `open igbt-${'open' in change ? 'open' : 'short'} b.upper`,
        ])
      }
    },
  )

  it('does not turn a normal switch to coasting into a trip when a flag is stuck', async () => {
    const frames = [...healthy.slice(0, 3), capture(3, { manoeuvre: { kind: 'release', atSeconds: 0.12 } })]
    expect(
      named(
        (
          await runEmbedded(
            topology,
            frames.map((frame) => spoiling(frame, FLAGS[0], () => 1)),
          )
        ).faults,
      ),
    ).toEqual([`open sensor ${FLAGS[0]}`])
  })

  it('blames no switch when the gate signals are active low', async () => {
    const frames = healthy.map((frame) =>
      GATES.reduce((spoiled, gate) => spoiling(spoiled, gate, (level) => 1 - level), frame),
    )
    expect((await runEmbedded(topology, frames)).faults).toEqual([])
  })

  it.each([[['ib']], [['ia', 'ic']], [CURRENTS]])('names no wrong switch when %j are reversed', async (reversed) => {
    // Three sensors that fail together are one fault, which names no single channel.
    const blamed = reversed.length === 3 ? ['ia', null, null] : ['ib']
    for (const frequencyHz of [29, 67, -110]) {
      for (const change of [{ open: ['a.upper'] }, { shorted: 'a.upper' }] as const) {
        const frames = [...captures(0, 2, { frequencyHz, slipHz: -1 }), capture(2, { frequencyHz, ...change })].map(
          (frame) => reversed.reduce((spoiled, name) => spoiling(spoiled, name, (amps) => -amps), frame),
        )
        const { faults, health } = await runEmbedded(topology, frames)
        const fromFlag = 'shorted' in change ? ['open igbt-short a.upper'] : []
        expect(named(faults)).toEqual([...blamed.map((name) => `open sensor ${name}`), ...fromFlag])
        expect(health.map(({ status }) => status)).not.toContain('healthy')
      }
    }
  })

  it('is not healthy when a third current is worked out from a reversed one', async () => {
    const frame = spoiling(currentsOnly(healthy[0]), 'ib', (amps) => -amps)
    const [ia, ib] = CURRENTS.map((name) => samplesOf(frame, name)!)
    const { faults, health } = await runEmbedded(topology, [spoiling(frame, 'ic', (_, at) => -ia[at] - ib[at])])
    expect(faults).toEqual([])
    expect(health.at(-1)).toMatchObject({ status: 'unknown', reason: expect.stringContaining('reversed') })
  })

  it('closes its fault when it works again', async () => {
    const frames = repeated(currentsOnly(healthy[0]), 0, 25).map((frame, slot) =>
      slot < 4 ? spoiling(frame, 'ic', () => 7) : frame,
    )
    const { faults, health } = await runEmbedded(topology, frames)
    expect([named(faults), health.at(-1)!.status]).toEqual([['open sensor ic', 'closed sensor ic'], 'healthy'])
  })
})
