import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { globSync, rmSync } from 'node:fs'
import { createServer } from 'node:net'
import { Kafka, logLevel } from 'kafkajs'
import { pino } from 'pino'
import { describe, expect, onTestFinished, test } from 'vitest'
import { Store } from '../../console/store/store.ts'
import { runEmbedded } from '../../runtime/embedded.ts'
import { DEFAULT_TIMING } from '../../runtime/kafka/pipeline.ts'
import { type Fault, faultSchema } from '../../schemas/fault.ts'
import { encodeMessage } from '../../schemas/wire.ts'
import { presentFaults } from '../../workflows/kafka/events.ts'
import { ensureTopics, type KafkaSettings, publishFrames, readRecords, Worker } from '../../workflows/kafka/index.ts'
import { findOrphans } from '../../workflows/kafka/orphans.ts'
import { serve, type ServeRequest } from '../../workflows/serve.ts'
import { lacksChromium, MARKUP, scratchFile, seriesOf, useBrowser } from '../console/support.ts'
import { around, frameAt, gauge } from '../support/gauge.ts'
import { fleetFrames, startRig } from '../support/kafka-rig.ts'
import { brokers, describeWithKafka, eventually, freshPrefix, registryUrl } from '../support/kafka.ts'
import { addPartitions, deleteTopic } from '../support/operator.ts'

const TOPICS = { topologies: ['gauge'], partitionCount: 2 }
const log = pino({ level: 'silent' })

async function newTopics(prefix = freshPrefix()): Promise<KafkaSettings> {
  const kafka = { cluster: { brokers: brokers.split(',') }, prefix, registry: { url: registryUrl } }
  await ensureTopics(kafka, TOPICS)
  return kafka
}

function startWorker(kafka: KafkaSettings, name = 'first') {
  const stopping = new AbortController()
  const options = { ...DEFAULT_TIMING, name, until: 'stopped', acceptedLosses: [], log } as const
  const running = new Worker(kafka, [gauge()], options).run(stopping.signal)
  const stop = () => (stopping.abort(), running)
  onTestFinished(stop)
  return stop
}

async function startServing(kafka: KafkaSettings, request: Partial<ServeRequest> = {}) {
  const running = await serve({ kafka, port: 0, clock: 'data', database: scratchFile('fleet.sqlite'), log, ...request })
  onTestFinished(() => running.close())
  const get = async (path: string): Promise<any> => (await fetch(`${running.url}api/v1/${path}`)).json()
  const scrape = async () => seriesOf(await (await fetch(`${running.url}metrics`)).text())
  return { ...running, get, scrape }
}

/** A loopback port on which nothing listens. */
async function closedPort() {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address() as { port: number }
  await once(server.close(), 'close')
  return `127.0.0.1:${port}`
}

describeWithKafka('serve', () => {
  describe.skipIf(lacksChromium())('in Chromium', () => {
    const visit = useBrowser()

    test('a fault arrives on an open screen, and its acknowledgement reaches the fault topic', async () => {
      const kafka = await newTopics()
      startWorker(kafka)
      const flags = ['--brokers', brokers, '--prefix', kafka.prefix, '--registry', registryUrl, '--port', '0']
      const command = spawn(process.execPath, [
        'cli/main.ts',
        'serve',
        ...flags,
        '--database',
        scratchFile('fleet.sqlite'),
      ])
      onTestFinished(() => void command.kill('SIGKILL'))
      let printed = ''
      command.stderr.on('data', (chunk) => (printed += chunk))
      const [url] = await eventually(() => /http:\/\/[\d.:]+\//.exec(printed))
      const page = await visit(url)
      await page.getByText('No active faults.').waitFor()

      const start = (Date.now() - 60_000) * 1000
      await publishFrames(kafka, 'gauge', [frameAt(0, [...around(0, 5), ...around(4, 5)], { train: MARKUP, start })])
      await page.locator('.entry.urgent').getByText(MARKUP).click()
      await page.click('button:text-is("Acknowledge")')
      await page.fill('[name=by]', 'Ada')
      await page.fill('[name=note]', 'Booked for tonight')
      await page.click('button.primary')
      await page.waitForSelector('.deeds .applied')
      expect(await page.locator('.heading .state').innerText()).toBe('Acknowledged by Ada')
      expect(await page.locator('img, #injected').count()).toBe(0)

      const onTopic: Fault[] = []
      for await (const faults of readRecords(kafka, 'faults', { from: 'start', until: 'end' })) onTopic.push(...faults)
      expect(onTopic).toMatchObject([
        { train: MARKUP, state: 'open' },
        { id: onTopic[0].id, state: 'acknowledged', by: 'Ada', note: 'Booked for tonight' },
      ])
      command.kill('SIGTERM')
      expect(await once(command, 'exit')).toEqual([0, null])
    })
  })

  test('a move to another worker, a restart, an outage and a rebuild all leave the same series', async () => {
    const kafka = await newTopics()
    const database = scratchFile('fleet.sqlite')
    const stopFirst = startWorker(kafka)
    const first = await startServing(kafka, { database })
    await publishFrames(kafka, 'gauge', [frameAt(0, around(2, 10))])
    const [{ id }] = await eventually(
      async () => (await first.get('faults')).items.length > 0 && (await first.get('faults')).items,
    )
    await eventually(async () => (await first.get('parts')).items[0].status === 'faulty')
    const fleetSeriesOf = async (server: typeof first) =>
      [...(await server.scrape())].filter(([name]) => !/_console_|_age_/.test(name))
    const before = await fleetSeriesOf(first)
    expect(before.filter(([name]) => name.includes(id))).toEqual([[expect.stringContaining('fault_open'), 1]])

    await stopFirst()
    const stopSecond = startWorker(kafka, 'second')
    await publishFrames(kafka, 'gauge', [frameAt(10, around(2, 25))])
    await eventually(async () => (await first.get('parts')).items[0].time === '2026-01-01T00:00:30.000Z')
    expect(await fleetSeriesOf(first)).toEqual(before)
    await Promise.all([stopSecond(), first.close()])

    const cutOff = await startServing({ ...kafka, cluster: { brokers: [await closedPort()] } }, { database })
    await eventually(async () => (await cutOff.get('status')).link === 'lost')
    expect(await fleetSeriesOf(cutOff)).toEqual(before)
    await cutOff.close()

    for (const faultsRead of [0, 1]) {
      const again = await startServing(kafka, { database })
      await eventually(async () => (await again.get('status')).link === 'current')
      expect(await fleetSeriesOf(again)).toEqual(before)
      expect((await again.scrape()).get('wheeltapper_console_records_total{kind="fault"}')).toBe(faultsRead)
      await again.close()
      rmSync(database)
    }
  })

  test('a faults topic that is created again costs the console nothing, and gets the open faults back', async () => {
    const rig = await startRig({ partitionCount: 1 })
    const server = await startServing(rig.settings)
    // T1's fault has closed by then, and T0's is open.
    await rig.publish(fleetFrames(0, 48, 2))
    await rig.runUntilIdle()
    const states = async () =>
      (await server.get('faults?state=all')).items
        .map((f: Fault) => `${f.train} ${f.state}`)
        .sort()
        .join()
    await eventually(async () => (await states()) === 'T0 open,T1 closed')
    const open = (await rig.read('faults')).filter(({ train }) => train === 'T0')

    await deleteTopic(rig.cluster, rig.names.faults)
    await ensureTopics(rig.settings, TOPICS)
    await rig.runUntilIdle()
    await rig.runUntilIdle()
    rig.cluster.invalidateMetadata()
    expect(await rig.read('faults')).toEqual(open)
    await rig.publish(fleetFrames(48, 52, 2))
    await rig.runUntilIdle()
    await eventually(async () => (await states()) === 'T0 closed,T1 closed')
    expect((await server.get(`fault?id=${open[0].id}`)).changes).toHaveLength(2)
  })

  test('a faults topic that is given more partitions revives no closed fault, in whatever order it is read', async () => {
    const rig = await startRig({ partitionCount: 1 })
    const [opened, closed] = (await runEmbedded(gauge(), fleetFrames(0, 52, 1))).faults
    const server = await startServing(rig.settings)
    await rig.sendRaw(rig.names.faults, [encodeMessage(faultSchema, closed)], 'T0', 0)
    await eventually(async () => (await server.get('status')).link === 'current')
    await addPartitions(rig.cluster, rig.names.faults, 2)
    await rig.sendRaw(rig.names.faults, [encodeMessage(faultSchema, opened)], 'T0', 1)
    const fault = await eventually(async () => {
      const shown = await server.get(`fault?id=${opened.id}`)
      return shown.changes?.length === 2 && shown
    })
    expect(fault).toMatchObject({ state: 'closed', changes: [{ state: 'closed' }, { state: 'open' }] })
    expect(await presentFaults(rig.settings)).toMatchObject([{ state: 'closed' }])
    expect(await findOrphans(rig.settings)).toEqual([])
  })

  test('topics that are all made afresh under a running console empty it, and it keeps a copy', async () => {
    const kafka = await newTopics()
    const stop = startWorker(kafka)
    const database = scratchFile('fleet.sqlite')
    const server = await startServing(kafka, { database })
    await publishFrames(kafka, 'gauge', [frameAt(0, around(2, 10))])
    await eventually(async () => (await server.get('faults')).items.length === 1)
    await stop()
    const admin = new Kafka({ brokers: kafka.cluster.brokers as string[], logLevel: logLevel.NOTHING }).admin()
    await admin.deleteTopics({ topics: [`${kafka.prefix}.faults`, `${kafka.prefix}.health`] })
    await admin.disconnect()
    await eventually(() =>
      ensureTopics(kafka, TOPICS).then(
        (all) => all.some(({ outcome }) => outcome === 'created'),
        () => false,
      ),
    )
    await eventually(async () => (await server.get('fleet')).trains.length === 0)
    using copy = new Store(globSync(`${database}.until-*`)[0])
    expect(copy.all('SELECT state FROM faults')).toEqual([{ state: 'open' }])
    await eventually(async () => (await server.get('status')).link === 'current')
  })

  test("a replay's console is on the data's clock and takes no events", async () => {
    const server = await startServing(await newTopics(`${freshPrefix()}.replay.spring`), { clock: undefined })
    expect(await server.get('status')).toMatchObject({ clock: 'data', access: 'read' })
  })

  test('with nothing stored, missing topics end it with the remedy', async () => {
    const server = await startServing({ cluster: { brokers: brokers.split(',') }, prefix: freshPrefix() })
    await expect(server.followed).rejects.toThrow('topics create')
  })
})
