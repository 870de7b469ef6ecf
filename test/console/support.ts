import { spawnSync } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { Browser, BrowserContextOptions } from 'playwright-core'
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest'
import { CHROMIUM, launchBrowser } from '../../bench/console/browser.ts'
import { NOON_MICROS } from '../../bench/console/made-up-fleet.ts'
import { type ConsoleSettings, type RecordBatch, startConsole } from '../../console/index.ts'
import type { MaintenanceEvent } from '../../schemas/event.ts'
import { SKIPS_NOTHING } from '../support/skips.ts'

export const MARKUP = `</script><img src=x onerror="document.title='run'"><b id=injected>&amp;#?/..`

export function scratchFile(name: string) {
  const folder = mkdtempSync(join(tmpdir(), 'wheeltapper-console-'))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  return join(folder, name)
}

/** A test that needs a missing program is skipped, except under `.ci/run`, where it runs and fails. */
export const lacks = (program: string) => !SKIPS_NOTHING && spawnSync(program, ['--version']).error !== undefined
export const lacksChromium = () => lacks(CHROMIUM)

/** A console whose records and clock the test supplies. */
export async function openConsole(settings: Partial<ConsoleSettings> = {}) {
  const clock = { micros: NOON_MICROS }
  const events: MaintenanceEvent[] = []
  let next = Promise.withResolvers<{ batch: RecordBatch; taken: () => void } | undefined>()
  const running = await startConsole({
    port: 0,
    clock: () => clock.micros,
    sink: async (event) => void events.push(event),
    async *source({ signal }) {
      signal.addEventListener('abort', () => next.resolve(undefined))
      for (let pushed; !signal.aborted && (pushed = await next.promise); pushed.taken()) {
        next = Promise.withResolvers()
        yield pushed.batch
      }
    },
    ...settings,
  })
  onTestFinished(() => running.close())
  const request = (path: string, init?: RequestInit) => fetch(running.url + path, init)
  return {
    ...running,
    clock,
    events,
    request,
    push: (batch: Partial<RecordBatch>) =>
      new Promise<void>((taken) => next.resolve({ batch: { health: [], faults: [], ...batch }, taken })),
    get: async (path: string): Promise<any> => (await request(`api/v1/${path}`)).json(),
    post: (body: unknown, headers: Record<string, string> = {}) =>
      request('api/v1/events', {
        method: 'POST',
        headers: { 'content-type': 'application/json', ...headers },
        body: JSON.stringify(body),
      }),
    scrape: async () => seriesOf(await (await request('metrics')).text()),
  }
}

export function seriesOf(text: string) {
  const lines = text.split('\n').filter((line) => line.startsWith('wheeltapper_'))
  const series = new Map(lines.map((line) => [line.replace(/ \S+$/, ''), Number(line.split(' ').at(-1))]))
  expect(series.size, 'no series is doubled').toBe(lines.length)
  return series
}

/** One browser for a suite. Each page fails its test on a script error, or on a request to anywhere else. */
export function useBrowser() {
  let browser: Browser
  beforeAll(async () => void (browser = await launchBrowser()))
  afterAll(() => browser?.close())
  return async (url: string, options: BrowserContextOptions = {}) => {
    const page = await browser.newPage({ viewport: { width: 1280, height: 720 }, timezoneId: 'UTC', ...options })
    page.setDefaultTimeout(120_000)
    const problems: string[] = []
    page.on('pageerror', (error) => problems.push(error.message))
    page.on('console', (message) => /Content Security|attribute/.test(message.text()) && problems.push(message.text()))
    page.on('request', (request) => request.url().startsWith(url.split('#')[0]) || problems.push(request.url()))
    onTestFinished(async () => {
      await page.close()
      expect(problems).toEqual([])
    })
    await page.goto(url)
    return page
  }
}
