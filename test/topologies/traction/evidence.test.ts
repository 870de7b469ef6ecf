import { describe, expect, it } from 'vitest'
import { currentsOnly } from '../../../lab/traction/cases.ts'
import { runEmbedded } from '../../../runtime/embedded.ts'
import type { Plot } from '../../../schemas/evidence.ts'
import { type Frame, sliceFrame } from '../../../schemas/frame.ts'
import { capture, timeOf, topology } from './captures.ts'

const firstFaultOf = async (frame: Frame) => (await runEmbedded(topology, [frame])).faults[0]
const legendOf = ({ yLabel, series }: Plot) => [yLabel, ...series.map(({ name, role }) => `${name}: ${role}`)]

describe("a fault's plots", () => {
  it('lead an open with its current in amperes through the onset, beside what was due and the other phases', async () => {
    const { since, evidence } = await firstFaultOf(currentsOnly(capture(0, { open: ['b.upper'], openAtSeconds: 0.11 })))
    const [plot] = evidence.plots
    expect(legendOf(plot)).toEqual(['A', 'ib: observed', 'ib expected: reference', 'ia: reference', 'ic: reference'])
    expect(Math.abs(since - timeOf(0) - 110_000)).toBeLessThan(1e6 / 67)
    const peakOf = (series: number, isWanted: (micros: number) => boolean) =>
      Math.max(...plot.series[series].y.filter((_, point) => isWanted(plot.x[point])))
    const soundAmps = peakOf(0, (micros) => micros <= since)
    const isLater = (micros: number) => micros > since + 5000
    expect(soundAmps).toBeGreaterThan(100)
    expect(peakOf(0, isLater)).toBeLessThan(0.3 * soundAmps)
    expect(peakOf(1, isLater)).toBeGreaterThan(0.5 * soundAmps)
    // What was due keeps step with the half-wave that is left.
    const [read, due] = plot.series
    expect(read.y[due.y.lastIndexOf(Math.min(...due.y))]).toBeLessThan(-0.5 * soundAmps)
  })

  it('show the voltage that an open switch holds off with its gate on', async () => {
    const [, plot] = (await firstFaultOf(capture(0, { open: ['b.upper'] }))).evidence.plots
    expect(legendOf(plot)).toEqual(['V', 'b.upper.vce: observed', 'expected from its gate: reference'])
    const [read, expected] = plot.series
    expect(Math.max(...read.y.filter((_, point) => expected.y[point] === 0))).toBeGreaterThan(1000)
  })

  it.each([1502, 2000])('show the flag that the summary of a short cites, in a record of %d samples', async (end) => {
    const { faults } = await runEmbedded(topology, [sliceFrame(capture(0, { shorted: 'c.upper' }), 0, end)])
    expect(faults).not.toEqual([])
    for (const { summary, since, evidence } of faults) {
      expect(summary).toContain('c.lower desaturated')
      const { x, series } = evidence.plots.find(({ title }) => title.includes('flags'))!
      expect(series.map(({ name, y }) => [name, y[0], y.at(-1)])).toEqual(
        ['c.lower', 'a.upper', 'b.upper', 'c.upper', 'a.lower', 'b.lower'].map((name, rank) => [
          `${name}.desaturation`,
          0,
          rank === 0 ? 1 : 0,
        ]),
      )
      expect(Math.abs(x[series[0].y.indexOf(1)] - since)).toBeLessThan(1000)
      expect(evidence.plots.map(({ yLabel }) => yLabel)).toContain('A')
    }
  })

  it('show the peak that the summary of a surge cites, and the running drive before it', async () => {
    const { since, evidence } = await firstFaultOf(currentsOnly(capture(0, { shorted: 'a.upper' })))
    const [{ x, series }] = evidence.plots
    expect(series[0].name).toBe('ia')
    expect(Math.max(...series[0].y) / evidence.values.peakAmps).toBeGreaterThan(0.95)
    expect(since - x[0]).toBeGreaterThan(15_000)
  })
})
