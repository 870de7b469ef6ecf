// The console under a fleet of 300 trains:
//   node bench/console/load.ts
import { mkdtempSync, rmSync, statSync } from 'node:fs'
import { loadavg, tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { quantile } from '../../algorithms/statistics.ts'
import { startConsole } from '../../console/index.ts'
import { Store } from '../../console/store/store.ts'
import { MINUTE_MICROS, SECOND_MICROS } from '../../schemas/time.ts'
import { launchBrowser } from './browser.ts'
import { madeUpFleet, NOON_MICROS, TRAIN_PARTS } from './made-up-fleet.ts'

const TRAINS = 300
const BATCH_RECORDS = 2000
const REPEATS = 9
/** Lets Chromium finish opening a window, which is not the page's doing. */
const SETTLE_MS = 1500

function cpuMs(): number {
  const { user, system } = process.cpuUsage()
  return (user + system) / 1000
}

function spread(values: number[]): string {
  return `median ${quantile(values, 0.5).toFixed(0)} ms, worst ${Math.max(...values).toFixed(0)} ms`
}

/** One round of health a minute, ending at noon. */
function fill(path: string, trains: number, rounds: number): void {
  let spentMs = 0
  {
    using store = new Store(path)
    for (let round = rounds - 1; round >= 0; round--) {
      const { health, faults } = madeUpFleet(trains, NOON_MICROS - round * MINUTE_MICROS)
      const startMs = cpuMs()
      for (let at = 0; at < health.length; at += BATCH_RECORDS) {
        store.apply({ health: health.slice(at, at + BATCH_RECORDS), faults: round + at === 0 ? faults : [] })
      }
      spentMs += cpuMs() - startMs
    }
  }
  const parts = trains * TRAIN_PARTS.length
  const rate = ((parts * rounds) / spentMs) * 1000
  const size = statSync(path).size / parts / 1000
  console.log(
    `${parts} parts, ${rounds} records each: ${rate.toFixed(0)} records a CPU-second, ${size.toFixed(1)} kB a part`,
  )
}

async function timeRequests(url: string): Promise<void> {
  for (const path of ['api/v1/fleet', 'api/v1/train?train=sim-011', 'api/v1/faults', 'api/v1/parts.csv', 'metrics']) {
    const spent: number[] = []
    let text = ''
    for (let repeat = 0; repeat < REPEATS; repeat++) {
      const startMs = cpuMs()
      text = await (await fetch(url + path)).text()
      spent.push(cpuMs() - startMs)
    }
    const series = path === 'metrics' ? `, ${text.match(/^wheeltapper_/gm)!.length} series` : ''
    console.log(`${path}: CPU ${spread(spent)} (with the client's), ${(text.length / 1000).toFixed(0)} kB${series}`)
  }
}

/**
 * From navigation, with nothing cached, to the frame after every tile and the fault queue are on the page. Elapsed time
 * depends on what else the machine is doing. The CPU time of the server and of all Chromium's processes does not.
 */
async function timeFleetScreen(url: string): Promise<void> {
  await using browser = await launchBrowser()
  const session = await browser.newBrowserCDPSession()
  const allCpuMs = async (): Promise<number> => {
    const { processInfo } = await session.send('SystemInfo.getProcessInfo')
    return processInfo.reduce((sum, { cpuTime }) => sum + cpuTime * 1000, cpuMs())
  }
  const [elapsed, spent]: number[][] = [[], []]
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    const page = await browser.newPage({ viewport: { width: 1920, height: 1080 } })
    await page.addInitScript(`globalThis.usable = new Promise((resolve) => {
      const look = () => document.querySelectorAll('.tile').length === ${TRAINS} && document.querySelector('.entry')
        ? requestAnimationFrame(() => resolve(performance.now())) : requestAnimationFrame(look)
      look()
    })`)
    await sleep(SETTLE_MS)
    const startMs = await allCpuMs()
    await page.goto(url)
    elapsed.push(await page.evaluate<number>('usable'))
    spent.push((await allCpuMs()) - startMs)
    await page.close()
  }
  console.log(`Fleet screen: usable after ${spread(elapsed)}; CPU ${spread(spent)}; load ${loadavg()[0].toFixed(1)}`)
}

const folder = mkdtempSync(join(tmpdir(), 'wheeltapper-bench-'))
try {
  const database = join(folder, 'fleet.sqlite')
  fill(join(folder, 'long.sqlite'), 2, 2000)
  fill(database, TRAINS, 20)
  // A clock that never repeats a second, so that no answer is cached.
  let nowMicros = NOON_MICROS
  const clock = (): number => (nowMicros += SECOND_MICROS)
  await using running = await startConsole({ database, port: 0, clock, source: async function* () {} })
  await timeRequests(running.url)
  await timeFleetScreen(running.url)
} finally {
  rmSync(folder, { recursive: true })
}
