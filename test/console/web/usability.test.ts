import { once } from 'node:events'
import { readFileSync, writeFileSync } from 'node:fs'
import { request } from 'node:http'
import { createServer } from 'node:https'
import type { AddressInfo } from 'node:net'
import { dirname, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import axe from 'axe-core'
import type { Page } from 'playwright-core'
import { describe, expect, onTestFinished, test } from 'vitest'
import { faultOf, healthOf, madeUpFleet, NOON_MICROS } from '../../../bench/console/made-up-fleet.ts'
import { AnalysisReport } from '../../../console/analysis-report.ts'
import { renderReport } from '../../../console/page.ts'
import { DAY_MICROS, HOUR_MICROS, MINUTE_MICROS } from '../../../schemas/time.ts'
import { eventAt } from '../../support/gauge.ts'
import { makeCertificates } from '../../support/servers/certificates.ts'
import { lacksChromium, openConsole, scratchFile, useBrowser } from '../support.ts'

const PHONE = { viewport: { width: 390, height: 800 }, hasTouch: true, isMobile: true }
const DESKTOP = { viewport: { width: 1280, height: 800 } }
const PART = '#/part?train=unit-1&topology=running-gear&part=car1/bogie1'
const FACTS = {
  title: 'Files',
  model: 'abc',
  counts: { processed: 9, duplicate: 0, rejected: 0 },
  detectors: new Map(),
  rejections: [],
}

function fileUrlOf(html: string) {
  const path = scratchFile('report.html')
  writeFileSync(path, html)
  return pathToFileURL(path).href
}

async function seriousProblems(page: Page) {
  await page.evaluate(axe.source)
  const { violations } = await page.evaluate<axe.AxeResults>('axe.run({ resultTypes: ["violations"], preload: false })')
  return violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`))
}

describe.skipIf(lacksChromium())('in Chromium', () => {
  const visit = useBrowser()

  test.each([
    ['a desktop', DESKTOP],
    ['a phone', PHONE],
  ])('axe-core finds nothing serious on %s, in light and dark', async (_, device) => {
    const server = await openConsole()
    await server.push(madeUpFleet(4, NOON_MICROS))
    await server.push({
      health: [
        healthOf({ status: 'faulty' }),
        healthOf({ part: 'car1/bogie2', status: 'unknown', reason: 'Learning.' }),
      ],
      faults: [
        faultOf({ severity: 'urgent' }),
        faultOf({ id: 'f2' }),
        faultOf({ id: 'f3', severity: 'watch', state: 'acknowledged' }),
      ],
    })
    await server.post({ kind: 'inspection-finding', fault: 'f1', finding: 'confirmed', by: 'Ada' })
    const table = {
      columns: ['truth', 'a', 'b'],
      rows: [
        ['a', 9, 1],
        ['b', 8, 0],
      ],
    }
    const report = {
      title: 'Evaluation',
      verdict: 'Sound.',
      facts: { Bundle: 'abc' },
      figures: {},
      sections: [{ heading: 'Confusion', table }],
    }
    const [page, file] = [await visit(server.url, device), await visit(fileUrlOf(await renderReport(report)), device)]
    const screens = { '#/': '.tile', '#/train?train=unit-1': 'table', [PART]: '.lanes', '#/fault?id=f1': '.changes' }
    const expectNone = async (shown: Page) => {
      for (const colorScheme of ['light', 'dark'] as const) {
        await shown.emulateMedia({ colorScheme })
        expect(await seriousProblems(shown), `${shown.url()} ${colorScheme}`).toEqual([])
      }
      expect(await shown.evaluate('document.documentElement.scrollWidth')).toBe(device.viewport.width)
    }
    for (const [link, loaded] of Object.entries(screens)) {
      await page.goto(server.url + link)
      await page.waitForSelector(loaded)
      if (link.includes('fault')) await page.click('button:text-is("Replacement")')
      await expectNone(page)
    }
    await expectNone(file)
  })

  test('with 300 trains, a laptop shows what to do without scrolling, a phone starts with the queue, and long names are whole', async () => {
    const server = await openConsole()
    await server.push(madeUpFleet(300, NOON_MICROS))
    await server.push({ health: [healthOf({ train: 'ICE4 Tz 412 9011' })] })
    const laptop = await visit(server.url, DESKTOP)
    const advice = (await laptop.locator('.to-do').boundingBox())!
    expect(advice.y + advice.height).toBeLessThan(800)
    const name = laptop.locator('.tile .name', { hasText: 'ICE4' })
    expect(await name.evaluate((span) => span.scrollWidth <= span.clientWidth)).toBe(true)
    const phone = await visit(server.url, PHONE)
    expect((await phone.locator('.entry').first().boundingBox())!.y).toBeLessThan(300)
  })

  test('closed faults are found by date, past the first thousand', async () => {
    const server = await openConsole()
    const closedAt = (hours: number) =>
      faultOf({ id: `f${hours}`, state: 'closed', time: NOON_MICROS - hours * HOUR_MICROS })
    await server.push({ health: [healthOf()], faults: Array.from({ length: 1300 }, (_, hours) => closedAt(hours)) })
    const page = await visit(`${server.url}#/?state=closed`)
    await page.fill('[name=from]', '2026-04-10')
    await page.fill('[name=to]', '2026-04-11')
    // They last three hours, so the newest began at 23:00 on the 11th.
    await page.waitForSelector('.entry:first-child [href$=f1210]')
    await page.click('text=Next page')
    await page.waitForSelector('.entry:last-child [href$=f1260]')
    expect(await page.locator('.entry').count()).toBe(21)
  })

  test('a plot marks the onset, breaks at a gap, answers a tap, and keeps what the fault opened on', async () => {
    const server = await openConsole()
    const x = [-240, -230, -220, -210, -30, -20, -10, 0].map((minutes) => NOON_MICROS + minutes * MINUTE_MICROS)
    const series = [
      { name: 'A1', role: 'observed' as const, y: [40, 40, 41, 42, 60, 70, 80, 91.5] },
      { name: 'peers', role: 'reference' as const, y: x.map(() => 40) },
      { name: 'baseline', role: 'reference' as const, y: x.map(() => 38) },
    ]
    const plot = { title: 'A1 against its peers', xLabel: 'time', yLabel: 'A1 [Cel]', x, series }
    const evidence = {
      ...faultOf().evidence,
      plots: [plot],
      values: { reading: 91.5, 'A1.riseKelvin': 51.5, 'A2.riseKelvin': 2 },
    }
    await server.push({ health: [healthOf()], faults: [faultOf({ evidence })] })
    const page = await visit(`${server.url}#/fault?id=f1`, { ...PHONE, colorScheme: 'dark' })
    await page.waitForSelector('.chart')
    expect(await page.locator('.moment text').allTextContents()).toEqual(['onset', 'opened'])
    expect((await page.getAttribute('g.observed path', 'd'))!.match(/M/g)).toHaveLength(2)
    expect(await page.innerText('.values')).toMatch(/Reading\s+91.5 °C\s+Rise\s+A1 51.5 K\s*A2 2 K/)
    const looks = await page.$$eval('g.reference', (all) => all.map((each) => getComputedStyle(each).strokeDasharray))
    expect(new Set(looks).size).toBe(2)
    const { width } = (await page.locator('.chart > svg').boundingBox())!
    await page.tap('.chart > svg', { position: { x: width - 18, y: 100 } })
    await page.locator('.chart .key').getByText('91.5 °C').waitFor()

    // This one reaches back to the opening, but not to the onset.
    const recent = { ...plot, x: x.map((micros) => micros + 230 * MINUTE_MICROS) }
    await server.push({
      faults: [faultOf({ time: recent.x.at(-1), since: x[3], evidence: { ...evidence, plots: [recent] } })],
    })
    await page.getByText('When it opened').waitFor()

    const time = NOON_MICROS + 9 * DAY_MICROS
    const later = { ...plot, x: x.map((micros) => micros + 9 * DAY_MICROS) }
    await server.push({ faults: [faultOf({ time, evidence: { ...evidence, plots: [later] } })] })
    await page.getByText('Latest: A1 against its peers').waitFor()
    expect(await page.innerText('figcaption')).toContain('When it opened: A1 against its peers')
    await page.click('.trail a')
    expect(await page.innerText('.brief figcaption')).toContain('When it opened: A1 against its peers')
    const graver = { ...evidence, plots: [{ ...later, title: 'A1 has got worse' }] }
    await server.push({ faults: [faultOf({ time, severity: 'urgent', evidence: graver })] })
    await page.locator('.brief').getByText('A1 has got worse').waitFor()
    await page.goBack()

    const hot = { ...later, title: 'A1 against its limit' }
    await server.push({
      faults: [
        faultOf({ time, condition: 'hot-bearing', severity: 'urgent', evidence: { ...evidence, plots: [hot] } }),
      ],
    })
    await page.getByText('A1 against its limit').waitFor()
    expect(await page.locator('figcaption b').allInnerTexts()).toEqual(['A1 against its limit'])
  })

  test("a part's history leads with what its topology puts first, on its scale, with limits, faults and work", async () => {
    const strength = {
      label: 'Damper strength',
      unit: '%',
      factor: 100,
      scale: [0, 1],
      limits: { weak: 0.5 },
      leads: true,
    } as const
    const server = await openConsole({ quantities: { 'running-gear': { strength } } })
    const health = Array.from({ length: 30 }, (_, hours) =>
      healthOf({
        time: NOON_MICROS - hours * HOUR_MICROS,
        indicators: { aKpa: 1, b: 2, 'A1.strength': 0.98 + (hours % 2) / 100 },
      }),
    )
    await server.push({ health, faults: [faultOf()] })
    await server.post({
      kind: 'part-replaced',
      by: 'Ada',
      train: 'unit-1',
      topology: 'running-gear',
      part: 'car1/bogie1',
      effective: '2026-05-31T20:00:00Z',
    })
    const page = await visit(server.url + PART)
    await page.getByText('2 more charts').waitFor()
    expect(await page.locator('figcaption').allInnerTexts()).toEqual(['Damper strength %'])
    expect(await page.locator('.chart:not(.lanes) text').allTextContents()).toEqual(
      expect.arrayContaining(['0', '100', 'replaced', 'Wear']),
    )
    expect(await page.locator('g.limit').count()).toBe(1)
    await page.click('summary')
    await page.getByText('A kPa').waitFor()

    await server.push({ faults: [faultOf({ id: 'f2', condition: 'b' })] })
    await page.getByText('1 more chart').waitFor()
  })

  test('a fault with four plots and a long history prints on one page', async () => {
    const server = await openConsole()
    const { evidence } = faultOf()
    const note = 'A long note. '.repeat(150)
    const actions = [
      { event: 'e', kind: 'fault-acknowledged', finding: null, by: 'Ada', note, effective: NOON_MICROS, until: null },
    ] as const
    const fault = faultOf({ actions: [...actions], evidence: { ...evidence, plots: Array(4).fill(evidence.plots[0]) } })
    await server.push({ health: [healthOf()], faults: Array(40).fill(fault) })
    const later = { ...evidence.plots[0], title: 'Another' }
    await server.push({
      faults: [{ ...fault, time: fault.time + HOUR_MICROS, evidence: { ...evidence, plots: Array(4).fill(later) } }],
    })
    const page = await visit(`${server.url}#/fault?id=f1`)
    await page.getByText('Latest: Another').waitFor()
    for (const format of ['A4', 'Letter']) {
      expect((await page.pdf({ format })).toString('latin1').match(/\/Type \/Page\b/g)).toHaveLength(1)
    }
    await page.emulateMedia({ media: 'print' })
    expect(await page.innerText('main')).toMatch(/unit-1[^]+What to do[^]+☐ nothing found/)
  })

  test('a refusal stands beside its field, in whole words and in the zone of that field', async () => {
    const server = await openConsole()
    await server.push({ health: [healthOf()], faults: [faultOf()] })
    const page = await visit(`${server.url}#/fault?id=f1`, { timezoneId: 'Europe/Berlin' })
    await page.click('button:text-is("Shelve")')
    await page.fill('[name=by]', 'Ada')
    await page.fill('[name=note]', '  ')
    await page.click('button.primary')
    expect(await page.innerText('[name=note] + .problem')).toBe('The note is empty.')
    await page.click('button:text-is("Finding")')
    await page.fill('[name=effective]', '2026-06-01T15:00')
    await page.click('button.primary')
    expect(await page.innerText('[name=effective] + .problem')).toBe(
      'Work cannot be dated in the future. It is now 1 Jun 2026, 14:00:00 CEST.',
    )
  })

  test('a report ages each fault by its own recording, shows a closed one as closed, warns of events, and names no folder', async () => {
    using report = new AnalysisReport()
    const old = { train: 'old', time: NOON_MICROS - 400 * DAY_MICROS }
    const closed = faultOf({ id: 'f2', severity: 'urgent', state: 'closed', note: 'It cleared.' })
    report.add({ health: [healthOf(), healthOf(old)], faults: [faultOf(old), closed] })
    const first = {
      source: '/home/ada/logs/a.csv',
      position: 4,
      code: 'bad-row',
      reason: '/home/ada/logs/a.csv is cut short.',
    } as never
    const html = await report.render({
      ...FACTS,
      rejections: [{ count: 1, first }],
      notes: ['/home/ada/logs/b.txt was skipped.'],
      folders: ['/home/ada/'],
      events: [{ event: eventAt(0, { kind: 'part-replaced' }), warnings: ['No train is called T1.'] }],
    })
    expect(html).not.toContain('/home/ada')
    const page = await visit(fileUrlOf(html))
    const panel = await page.innerText('.panel:has(h2 [href$=f2])')
    expect(panel).toMatch(/was urgent[^]+Closed 1 Jun 2026, 12:00:00 UTC. It cleared./)
    expect(panel).not.toContain('What to do')
    expect(await page.innerText('.panel:has-text("Warnings on events")')).toContain('No train is called T1.')
    await page.click('h2 [href*="train=old"]')
    expect(await page.innerText('.entry')).toContain('for 3 h')
  })

  test('a token signs in and writes through a TLS proxy, under a path of its own', async () => {
    const tokensFile = scratchFile('tokens.yaml')
    const [folder, token] = [dirname(tokensFile), 't'.repeat(24)]
    writeFileSync(tokensFile, `version: 1\ntokens: [{ name: ada, token: ${token}, access: write }]`)
    await makeCertificates(folder)
    const server = await openConsole({ tokensFile })
    await server.push({ health: [healthOf()], faults: [faultOf()] })
    const [key, cert] = ['server.key', 'server.pem'].map((name) => readFileSync(join(folder, name)))
    const proxy = createServer({ key, cert }, (incoming, outgoing) => {
      const headers = { ...incoming.headers, host: 'depot.example', 'x-forwarded-proto': 'https' }
      const target = server.url + incoming.url!.slice('/fleet/'.length)
      const forwarded = request(target, { method: incoming.method, headers }, (answer) =>
        answer.pipe(outgoing.writeHead(answer.statusCode!, answer.headers)),
      )
      incoming.pipe(forwarded.on('error', () => outgoing.destroy()))
    }).listen(0, '127.0.0.1')
    onTestFinished(() => proxy.close().closeAllConnections())
    await once(proxy, 'listening')
    const page = await visit(`https://127.0.0.1:${(proxy.address() as AddressInfo).port}/fleet/#/fault?id=f1`, {
      ignoreHTTPSErrors: true,
    })
    await page.fill('[name=token]', token)
    await page.keyboard.press('Enter')
    await page.click('button:text-is("Acknowledge")')
    await page.click('button.primary')
    await page.locator('.deeds').getByText('Acknowledged by ada').waitFor()
    expect(server.events).toMatchObject([{ kind: 'fault-acknowledged', by: 'ada' }])
  })
})
