// For each shipped condition: the first plot holds the reading that opened the fault, from the frames to the screen.
import { pino } from 'pino'
import type { Page } from 'playwright-core'
import { describe, expect, onTestFinished, test } from 'vitest'
import { mean } from '../../algorithms/statistics.ts'
import { quantityOf } from '../../console/web/quantities.ts'
import { runEmbedded } from '../../runtime/embedded.ts'
import type { Plot } from '../../schemas/evidence.ts'
import { type Fault, faultSchema } from '../../schemas/fault.ts'
import { type Frame, samplesOf } from '../../schemas/frame.ts'
import { encodeMessage } from '../../schemas/wire.ts'
import { loadPlant } from '../../simulator/plants.ts'
import { loadQuantities, SHIPPED_TOPOLOGIES } from '../../workflows/catalogue.ts'
import { serve } from '../../workflows/serve.ts'
import { loadTopologies } from '../../workflows/topologies.ts'
import { startRig } from '../support/kafka-rig.ts'
import { describeWithKafka } from '../support/kafka.ts'
import { type Case, framesOf, RUNS, START_MICROS } from './conditions.ts'
import { lacksChromium, scratchFile, useBrowser } from './support.ts'

const PLOTTED_VALUES = ['reading', 'value', 'expected', 'normal', 'peers', 'limit']

/** What the sensor gave between the injected onset and the opening, to the six digits that a plot keeps. */
function readingsOf(frames: Frame[], { part, channel, onsetMicros }: Case, { time }: Fault) {
  return frames
    .filter(({ start, durationMicros }) => start + durationMicros > START_MICROS + onsetMicros && start <= time)
    .flatMap((frame) => (frame.part === part ? [...samplesOf(frame, channel)!] : []))
    .filter(Number.isFinite)
    .map((reading) => Number(reading.toPrecision(6)))
    .sort((a, b) => a - b)
}

function expectToShow({ shows, onsetMicros, channel }: Case, opening: Fault, readings: number[]) {
  const { x, series } = opening.evidence.plots[0]
  const [own, other] = series
  if (typeof shows === 'number') {
    const near = [...x.keys()].filter((at) => Math.abs(x[at] / shows - 1) < 0.08)
    const floor = series.find(({ role }) => role === 'limit')!
    return expect(Math.max(...near.map((at) => own.y[at] / floor.y[at]))).toBeGreaterThan(3)
  }
  if (shows === 'raised') return expect([own.y[0], Math.max(...own.y), readings.at(-1)]).toEqual([0, 1, 1])
  if (shows === 'one-way') {
    const { y } = series.find(({ name }) => name === channel)!
    expect(readings).toEqual(expect.arrayContaining([y[0], y.at(-1)]))
    return expect(Math.min(...y)).toBeGreaterThan(-0.1 * Math.max(...y))
  }
  const after = [...x.keys()].filter((at) => x[at] >= Math.max(opening.since, START_MICROS + onsetMicros))
  expect(opening.time - x.at(-1)!).toBeLessThanOrEqual((opening.time - x[0]) / 10)
  expect(own.y.at(-1)).toBeGreaterThanOrEqual(readings[0])
  expect(own.y.at(-1)).toBeLessThanOrEqual(readings.at(-1)!)
  if (shows === 'flat') return expect(new Set(after.map((at) => own.y[at])).size).toBe(1)
  expect(other.role).not.toBe('observed')
  expect(Math.sign(mean(after.map((at) => own.y[at] - other.y[at])))).toBe(shows === 'high' ? 1 : -1)
}

/** Points at the opening on the screen's first plot, or at its end if it is not over time, and reads the key. */
async function readFirstPlot(page: Page, { xLabel }: Plot) {
  const chart = page.locator('.chart').first()
  const mark = xLabel === 'time' ? chart.locator('.moment path').last() : chart.locator('g.observed path').first()
  const { x, y, width, height } = (await mark.boundingBox())!
  await page.mouse.move(xLabel === 'time' ? x + width / 2 : x + width + 4, y + height / 2)
  await chart.locator('.key b').first().waitFor()
  return (await chart.locator('.key b').allInnerTexts()).map((text) => Number.parseFloat(text.replaceAll(',', '')))
}

test('every shipped topology has a run', () => {
  expect(new Set(RUNS.map(({ topology }) => topology))).toEqual(new Set(SHIPPED_TOPOLOGIES))
})

describeWithKafka('the first plot', () => {
  describe.skipIf(lacksChromium())('in Chromium', () => {
    const visit = useBrowser()

    test.each(RUNS)('of each fault of $topology holds the reading that opened it', async (run) => {
      const { topology: name, baselineMicros, options, cases } = run
      const [{ topology }] = await loadTopologies([name], { baselineMicros, options: { [name]: options } })
      const frames = framesOf(await loadPlant(name), run)
      const { health, faults } = await runEmbedded(topology, frames)

      const described = (await loadQuantities([name]))[name]!
      const names = new Set([
        ...health.flatMap(({ indicators }) => Object.keys(indicators)),
        ...faults.flatMap(({ evidence }) =>
          Object.keys(evidence.values).filter((each) => !PLOTTED_VALUES.includes(each)),
        ),
      ])
      const bare = [...names].filter((each) => !Object.hasOwn(described, quantityOf(each, described).kind))
      expect.soft(bare, 'numbers with no plain name').toEqual([])

      const rig = await startRig({ partitionCount: 1 })
      await rig.sendRaw(
        rig.names.faults,
        faults.map((fault) => encodeMessage(faultSchema, fault)),
        faults[0].train,
      )
      const log = pino({ level: 'silent' })
      const running = await serve({ kafka: rig.settings, port: 0, database: scratchFile('fleet.sqlite'), log })
      onTestFinished(() => running.close())
      await expect.poll(async () => (await fetch(`${running.url}readyz`)).ok, { timeout: 200_000 }).toBe(true)
      const page = await visit(running.url, { viewport: { width: 1280, height: 1000 } })

      for (const each of cases) {
        const opening = faults.find(({ part, condition }) => part === each.part && condition === each.condition)!
        expect(opening, each.condition).toBeDefined()
        const [plot] = opening.evidence.plots
        expect(() => expectToShow(each, opening, readingsOf(frames, each, opening)), each.condition).not.toThrow()

        await page.goto(`${running.url}#/fault?id=${opening.id}`)
        await page.getByText(`Fault ${opening.id}.`).waitFor()
        expect(await page.innerText('figcaption'), each.condition).toContain(each.unit)
        // A later plot of the brake brings every stop to another demand, which moves all of its lines alike.
        const gapOf = ([own, other = 0]: number[]) => own - other
        const read = plot.series.map(({ y }) => y.at(-1)!)
        const error = gapOf(await readFirstPlot(page, plot)) - gapOf(read)
        expect(Math.abs(error), each.condition).toBeLessThanOrEqual(1e-3 * Math.max(...read.map(Math.abs)))
      }
    })
  })
})
