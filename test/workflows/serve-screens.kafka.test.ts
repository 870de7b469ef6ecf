// What people did, and whether the page is current, in a real browser on a real broker.
import { pino } from 'pino'
import { describe, expect, onTestFinished, test } from 'vitest'
import { DEFAULT_TIMING } from '../../runtime/kafka/pipeline.ts'
import { type KafkaSettings, writeEvent } from '../../workflows/kafka/index.ts'
import { Replay } from '../../workflows/replay/index.ts'
import { serve } from '../../workflows/serve.ts'
import { lacksChromium, scratchFile, useBrowser } from '../console/support.ts'
import { around, eventAt, frameAt, gauge } from '../support/gauge.ts'
import { startRig } from '../support/kafka-rig.ts'
import { describeWithKafka, eventually } from '../support/kafka.ts'

const log = pino({ level: 'silent' })
const START_MICROS = (Date.now() - 600_000) * 1000

const recentFrame = (seconds: number, level: number, train = 'T1') =>
  frameAt(0, around(level, 40), { train, start: START_MICROS + seconds * 1e6 })

async function startServing(kafka: KafkaSettings) {
  const running = await serve({ kafka, port: 0, database: scratchFile('fleet.sqlite'), log, lateAfterMs: 1000 })
  onTestFinished(() => running.close())
  return running.url
}

describeWithKafka('serve', () => {
  describe.skipIf(lacksChromium())('in Chromium', () => {
    const visit = useBrowser()

    async function openFault() {
      const rig = await startRig({ partitionCount: 2 })
      const worker = rig.startWorker()
      await rig.publish([recentFrame(0, 2)])
      const [{ id }] = await eventually(async () => (await rig.read('faults')).length > 0 && rig.read('faults')).then(
        (faults) => faults || [],
      )
      const url = await startServing(rig.settings)
      const page = await visit(`${url}#/fault?id=${id}`, { timezoneId: 'Asia/Tokyo' })
      const startFinding = async (finding: string, note: string) => {
        await page.click('button:text-is("Finding")')
        await page.selectOption('[name=finding]', finding)
        await page.fill('[name=note]', note)
        await page.fill('[name=by]', 'Ada')
      }
      return { rig, worker, id, page, startFinding }
    }

    test('a finding is pending across a reload while no worker runs, which the page says, and is then done', async () => {
      const { rig, worker, page, startFinding } = await openFault()
      await page.locator('.pulse').getByText('Live').waitFor()
      await worker.stop()
      await startFinding('confirmed', 'Pitted race')
      await page.fill('[name=effective]', '2026-03-02T08:15')
      await page.click('button.primary')
      await page.waitForSelector('.deeds .pending')
      await rig.publish([recentFrame(40, 2)])
      await page.reload()
      await page.getByRole('alert').getByText('Frames are arriving unassessed for: gauge').waitFor()
      expect([await page.innerText('.pulse'), await page.title()]).toEqual(['Not current', 'Not current · wheeltapper'])
      expect(await page.innerText('.deeds')).toMatch(
        /^Inspected by Ada: fault confirmed\s+Pitted race\s+2 Mar 2026, 08:15:00 GMT\+9\s+Pending/,
      )

      rig.startWorker()
      await page.waitForSelector('.deeds .applied')
      await page.locator('.pulse').getByText('Live').waitFor()
      expect(await page.innerText('.heading .state')).toBe('Inspected by Ada: fault confirmed')

      await page.click('button:text-is("Replacement")')
      await page.fill('[name=effective]', '2026-03-02T09:00')
      await page.click('button.primary')
      expect(await page.innerText('.deeds .no-effect')).toMatch(
        /Replaced by Ada: A1[^]+Had no effect[^]+it began at .+ GMT\+9/,
      )
      await page.click('button:text-is("Replacement")')
      await page.fill('[name=note]', 'New box')
      await page.click('button.primary')
      await page.locator('.heading .state').getByText('Closed. Replaced by Ada').waitFor()
      expect(await page.innerText('.advice')).toContain('New box')
    })

    test("a lost answer is sent again without doubling, another's change keeps the note, and the part says it was inspected", async () => {
      const { rig, id, page, startFinding } = await openFault()
      await page.click('button:text-is("Acknowledge")')
      await page.fill('[name=note]', 'Half a sentence')
      await writeEvent(rig.settings, eventAt(0, { kind: 'fault-acknowledged', fault: id, by: 'Ben' }))
      await page.locator('.deeds').getByText('Acknowledged by Ben').waitFor()
      await page.getByText('is no longer offered').waitFor()
      await page.click('button:text-is("Finding")')
      expect(await page.inputValue('[name=note]')).toBe('Half a sentence')
      await page.click('button:text-is("Finding")')

      await startFinding('nothing-found', 'Runs smoothly')
      await page.route('**/events*', (route) => route.fetch().then(() => route.abort('timedout')), { times: 1 })
      await page.click('button.primary')
      await page.getByText('it will be recorded only once').waitFor()
      await page.click('button.primary')
      await page.waitForSelector('form', { state: 'detached' })
      expect((await rig.read('events')).map(({ by }) => by)).toEqual(['Ben', 'Ada'])

      await page.locator('.heading .state').getByText('Closed. Inspected by Ada: nothing found').waitFor()
      await rig.publish([recentFrame(40, 2)])
      await page.click('.trail a >> nth=2')
      await page.waitForSelector('.heading .mark.faulty')
      expect(await page.innerText('.by-person')).toMatch(/Inspected by Ada: nothing found\s+Runs smoothly/)
    })

    test("a replay's console gives its name, range and progress, and never calls a part of it complete", async () => {
      const rig = await startRig({ partitionCount: 1 })
      await rig.publish([frameAt(0, around(0, 40)), frameAt(40, around(0, 40))])
      const choices = { fromMicros: Date.UTC(2025, 11, 24) * 1000 }
      const topologies = [{ topology: gauge(), settings: '' }]
      await using replay = await Replay.open(rig.settings, { name: 'spring', choices, topologies, mode: 'real' })
      const page = await visit(await startServing(replay.settings))
      await page.getByText('Replay spring (0% done)').waitFor()
      expect(await page.innerText('.banner')).toMatch(/from 24 Dec 2025, 00:00:00 UTC to .+ has not reached/)
      expect(await page.title()).toContain('Replay spring (0% done)')
      await page.getByText('No active faults so far, but not everything has been assessed.').waitFor()

      await replay.supervisor({ ...DEFAULT_TIMING, acceptedLosses: [], log }).run(new AbortController().signal)
      await page.getByText('Replay spring (100% done)').waitFor()
      await page.getByText('No active faults.').waitFor()
      await page.getByText('data to 1 Jan 2026').waitFor()
    })
  })
})
