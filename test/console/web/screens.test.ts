import { readFileSync, writeFileSync } from 'node:fs'
import { pathToFileURL } from 'node:url'
import type { Page } from 'playwright-core'
import { describe, expect, test } from 'vitest'
import { faultOf, healthOf, madeUpFleet, NOON_MICROS } from '../../../bench/console/made-up-fleet.ts'
import { AnalysisReport } from '../../../console/analysis-report.ts'
import { renderReport } from '../../../console/page.ts'
import { DAY_MICROS, HOUR_MICROS } from '../../../schemas/time.ts'
import { lacksChromium, MARKUP, openConsole, scratchFile, useBrowser } from '../support.ts'

const FACTS = {
  title: MARKUP,
  model: 'abc',
  counts: { processed: 9, duplicate: 0, rejected: 3 },
  detectors: new Map(),
  rejections: [],
}

function fileUrlOf(html: string) {
  const path = scratchFile('report.html')
  writeFileSync(path, html)
  return pathToFileURL(path).href
}

async function expectMarkupAsText(page: Page) {
  await page.getByText(MARKUP).first().waitFor()
  expect(await page.locator('img, #injected').count()).toBe(0)
}

describe.skipIf(lacksChromium())('in Chromium', () => {
  const visit = useBrowser()
  const marked = { train: MARKUP, part: `${MARKUP}/bogie1` }
  const markedRecords = {
    health: [healthOf({ ...marked, status: 'unknown', reason: MARKUP, indicators: { [MARKUP]: 1 } })],
    faults: [faultOf({ ...marked, summary: MARKUP, advice: MARKUP, by: MARKUP, note: MARKUP })],
  }

  test("markup in a train's name stays text on every screen, and its links work", async () => {
    const server = await openConsole()
    await server.push(markedRecords)
    const page = await visit(server.url)
    for (const [link, arrived] of [
      ['h2 > a[href*=train] >> nth=0', 'table'],
      ['.fitting', '.lanes'],
      ['.entry a', '.changes'],
    ]) {
      await expectMarkupAsText(page)
      await page.click(link)
      await page.waitForSelector(arrived)
    }
    await expectMarkupAsText(page)
    expect(await page.title()).toBe('wheeltapper')
  })

  test('300 trains are all on the fleet screen, labelled as simulated, and can be searched and exported', async () => {
    const server = await openConsole()
    await server.push(madeUpFleet(300, NOON_MICROS))
    const page = await visit(server.url)
    await page.getByRole('heading', { name: '300 trains Simulated data' }).waitFor()
    expect(await page.locator('.tile').count()).toBe(300)
    await page.fill('[type=search]', 'SIM-017')
    await expect
      .poll(() => page.locator('.tile').allInnerTexts(), { timeout: 60_000 })
      .toEqual([expect.stringMatching(/sim-017\s+5 h/)])
    const exported = async (file: string) => {
      const [saved] = await Promise.all([page.waitForEvent('download'), page.click(`[aria-label="Export ${file}"]`)])
      return (
        readFileSync(await saved.path(), 'utf8')
          .trim()
          .split('\n').length - 1
      )
    }
    expect([await exported('faults.csv'), await exported('parts.csv')]).toEqual([0, 56])

    await page.fill('[type=search]', 'wear')
    await page.selectOption('[aria-label=Severity]', 'urgent')
    const expectUrgent = async () => {
      await page.getByRole('heading', { name: '9 of 300 trains' }).waitFor()
      await expect.poll(() => page.locator('.entry').count(), { timeout: 60_000 }).toBe(9)
      const inQueue = await page.locator('.entry strong').allInnerTexts()
      expect(await page.locator('.tile .name').allInnerTexts()).toEqual(inQueue)
    }
    await expectUrgent()
    expect(await exported('faults.csv')).toBe(9)
    await page.click('.entry a')
    await page.waitForSelector('.changes')
    await page.goBack()
    await expectUrgent()
    expect(await page.inputValue('[type=search]')).toBe('wear')
  })

  test('unknown and stale parts differ from healthy ones by shape and word, and so does a console gone silent', async () => {
    const server = await openConsole()
    const health = [
      healthOf({ part: 'car1/bogie1' }),
      healthOf({ part: 'car1/bogie2', status: 'unknown', reason: 'Still learning.' }),
      healthOf({ part: 'car2/bogie1', time: NOON_MICROS - DAY_MICROS }),
    ]
    await server.push({ health })
    const page = await visit(server.url)
    await page.waitForSelector('.fitting')
    const looks = await page.$$eval('.fitting', (all) =>
      all.map((each) => [each.ariaLabel, each.querySelector('.glyph')!.getAttribute('d')]),
    )
    expect(new Set(looks.map(([, shape]) => shape)).size).toBe(3)
    expect(looks.map(([label]) => label)).toEqual([
      'car1/bogie1, running gear: healthy.',
      'car1/bogie2, running gear: unknown. Still learning.',
      'car2/bogie1, running gear: stale. No recent data. It was last healthy.',
    ])
    expect(await page.locator('.simulated, .warning').count()).toBe(0)
    await server.close()
    await page.getByRole('alert').getByText('does not answer').waitFor()
    expect(await page.$eval('main', (main) => getComputedStyle(main).filter)).toBe('grayscale(1)')
  })

  test('a person signs in, shelves, and records a finding and a replacement', async () => {
    const tokensFile = scratchFile('tokens.yaml')
    writeFileSync(tokensFile, `version: 1\ntokens: [{ name: ada, token: ${'t'.repeat(24)}, access: write }]`)
    const server = await openConsole({ tokensFile })
    await server.push({ health: [healthOf()], faults: [faultOf()] })
    const page = await visit(`${server.url}#/fault?id=f1`)
    await page.fill('[name=token]', 't'.repeat(24))
    await page.keyboard.press('Enter')
    const record = async (button: string, fill: () => Promise<unknown>) => {
      await page.click(`button:text-is("${button}")`)
      await fill()
      await page.click('button.primary')
      await page.waitForSelector('form', { state: 'detached' })
    }
    await record('Shelve', () => page.selectOption('[name=days]', '3').then(() => page.fill('[name=note]', 'On order')))
    await record('Finding', () => page.selectOption('[name=finding]', 'nothing-found'))
    await record('Replacement', () => page.fill('[name=effective]', '2026-06-01T10:00'))
    expect(server.events).toMatchObject([
      { kind: 'fault-shelved', by: 'ada', note: 'On order', until: NOON_MICROS + 3 * DAY_MICROS },
      { kind: 'inspection-finding', finding: 'nothing-found', note: null },
      { kind: 'part-replaced', component: 'A1', effective: NOON_MICROS - 2 * HOUR_MICROS },
    ])
  })

  test("the form offers the part's components, and shows a warning, the reason and what people did", async () => {
    const server = await openConsole()
    const verdict = { status: 'faulty', condition: 'dragging', reason: 'The pilot is not judged.' } as const
    const deed = { event: 'e1', kind: 'inspection-finding', finding: 'confirmed', by: 'ben', note: 'Corroded' } as const
    const actions = [{ ...deed, effective: NOON_MICROS, until: null }]
    await server.push({
      health: [healthOf({ ...verdict, components: ['cv1', 'bc', 'sensor'] })],
      faults: [faultOf({ condition: 'sensor', component: null, actions })],
    })
    const page = await visit(`${server.url}#/fault?id=f1`)
    await page.waitForSelector('.changes')
    expect(await page.innerText('.deeds')).toMatch(
      /Inspected by ben: fault confirmed\s+Corroded\s+1 Jun 2026, 12:00:00 UTC/,
    )
    await page.click('button:text-is("Replacement")')
    expect(await page.locator('[name=component] option').allInnerTexts()).toEqual([
      'the whole part',
      'bc',
      'cv1',
      'sensor',
    ])
    expect(await page.inputValue('[name=component]')).toBe('sensor')
    await page.selectOption('[name=component]', 'bc')
    await page.fill('[name=by]', 'ada')
    await page.click('button.primary')
    expect(await page.innerText('.deeds .problem')).toContain('stays open')
    expect(server.events).toMatchObject([{ component: 'bc' }])
    await page.goto(`${server.url}#/train?train=unit-1`)
    await page.getByRole('cell', { name: 'Dragging brake. The pilot is not judged.' }).waitFor()
  })

  test('report.html works from a file, shows evidence and rejections, and offers no buttons to write', async () => {
    using report = new AnalysisReport()
    const nodes = [
      { name: 'cause', probability: 0.97, parents: [] },
      { name: 'effect', probability: 1, parents: ['cause'] },
    ]
    const evidence = { ...faultOf().evidence, network: { nodes, path: ['cause', 'effect'] } }
    report.add(markedRecords)
    report.add({
      health: [healthOf({ time: NOON_MICROS - 99 * DAY_MICROS })],
      faults: [faultOf({ id: 'f2', evidence })],
    })
    const first = { source: 'a.csv', position: 4, code: 'bad-clock', reason: MARKUP } as never
    const page = await visit(fileUrlOf(await report.render({ ...FACTS, rejections: [{ count: 3, first }] })))
    await expectMarkupAsText(page)
    await page.waitForSelector('.fitting.healthy')
    await page.getByRole('row', { name: '3 bad-clock a.csv:4' }).waitFor()
    await page.click('.callout[href$=f2]')
    await page.waitForSelector('.changes')
    expect(await page.locator('.node').allTextContents()).toEqual(['cause97%', 'effect100%'])
    expect(await page.locator('.chart g.series').count()).toBe(1)
    expect([await page.locator('button').allInnerTexts(), await page.title()]).toEqual([['Print work order'], MARKUP])
  })

  test('a report shades its confusion matrix, and gives curves of one name one legend entry', async () => {
    const series = Array.from({ length: 90 }, (_, at) => ({
      name: `class ${at % 3}`,
      role: 'observed' as const,
      y: [at, 0],
    }))
    const sections = [
      {
        heading: 'Confusion',
        table: {
          columns: ['truth', 'a', 'b', 'unknown'],
          rows: [
            ['a', 9, 1, 0],
            ['b', 0, 8, 2],
          ],
        },
      },
      {
        heading: 'Rates',
        text: MARKUP,
        table: {
          columns: ['name', 'rate'],
          rows: [
            ['a', Infinity],
            ['b', 0.123456],
          ],
        },
      },
      { heading: 'Andrews curves', plots: [{ title: 'Curves', xLabel: 't', yLabel: 'f', x: [0, 1], series }] },
    ]
    const page = await visit(fileUrlOf(await renderReport({ title: 'Evaluation', figures: {}, sections })))
    await expectMarkupAsText(page)
    expect(await page.locator('.matrix .right').allInnerTexts()).toEqual(['9', '8'])
    expect(await page.locator('table:not(.matrix) td.number').allInnerTexts()).toEqual(['Infinity', '0.1235'])
    expect([await page.locator('g.series').count(), await page.locator('.swatch').count()]).toEqual([90, 3])
  })
})

test('report.html of a large fleet stays small, keeps the faulty part, and says what it left out', async () => {
  using report = new AnalysisReport()
  const indicators = Object.fromEntries(Array.from({ length: 30 }, (_, at) => [`${'long-name-'.repeat(100)}${at}`, at]))
  const health = Array.from({ length: 400 }, (_, at) =>
    healthOf({ train: `t${at}`, indicators, status: at === 399 ? 'faulty' : 'healthy' }),
  )
  report.add({ health, faults: [] })
  const html = await report.render(FACTS)
  expect(html.length).toBeLessThan(7_000_000)
  expect(html).toMatch(/"partViews":\[\{"train":"t399"/)
  expect(html).toMatch(/It holds the history of \d+ of 400 parts/)
})
