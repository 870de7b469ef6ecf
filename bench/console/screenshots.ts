// Takes the pictures in docs/images from the demo:
//   node bench/console/screenshots.ts
import { spawn } from 'node:child_process'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { launchBrowser } from './browser.ts'

const ROOT = join(import.meta.dirname, '../..')
/** The demo's healthy trains follow its faulty one, and this is its last. */
const LAST_TRAIN = 'sim-004'

using demo = spawn(process.execPath, ['cli/main.ts', 'demo', '--serve', '--port', '0'], {
  cwd: ROOT,
  stdio: ['ignore', 'ignore', 'pipe'],
})

async function announcedUrl(): Promise<string> {
  let last = ''
  for await (last of createInterface(demo.stderr)) {
    const url = /http:\S+/.exec(last)?.[0]
    if (url) return url
  }
  throw new Error(`The demo ended: ${last}`)
}

const url = await announcedUrl()
demo.stderr.resume()
await using browser = await launchBrowser()
const page = await browser.newPage({ viewport: { width: 1800, height: 1080 }, colorScheme: 'dark', timezoneId: 'UTC' })
const save = async (name: string): Promise<void> => {
  await page.waitForSelector('.chart')
  await page.mouse.move(0, 0)
  // Long enough for every panel to load once more.
  await page.waitForTimeout(5000)
  await page.screenshot({ path: join(ROOT, 'docs/images', name) })
}
await page.goto(url)
await page.waitForSelector(`.tile[title^=${LAST_TRAIN}]:has(.mark ~ .mark ~ .mark ~ .mark)`, { timeout: 0 })
await save('console.png')
await page.click('.entry a:has-text("IGBT open")')
await page.setViewportSize({ width: 1500, height: 990 })
await save('console-fault.png')
