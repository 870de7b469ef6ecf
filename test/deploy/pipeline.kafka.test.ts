// From frames on a real broker, through the workers, the console, Prometheus and Alertmanager, to a webhook.
import { readFileSync } from 'node:fs'
import { afterAll, beforeAll, describe, expect, it } from 'vitest'
import { Random } from '../../algorithms/random.ts'
import { MINUTE_MICROS } from '../../schemas/time.ts'
import { plant } from '../../simulator/traction/index.ts'
import { publishFrames } from '../../workflows/kafka/index.ts'
import { brokers, describeWithKafka, registryUrl } from '../support/kafka.ts'
import { LocalStack } from './local-stack.ts'
import { installed, run } from './programs.ts'
import { askPrometheus, runDashboards } from './queries.ts'

const ODD_TRAIN = 'sim-"7" <b>\\.*'
const prometheus = installed('prometheus')
const alertmanager = installed('prometheus-alertmanager', 'alertmanager')

describeWithKafka('the compose file, as local processes', () => {
  describe.skipIf(!prometheus || !alertmanager)('with Prometheus and Alertmanager', () => {
    let stack: LocalStack

    const query = async (text: string): Promise<any[]> =>
      (await askPrometheus(stack.url('prometheus'), 'query', { query: text })).result
    const call = (path: string, body?: object) =>
      fetch(`${stack.url('console')}${path}`, {
        headers: { authorization: `Bearer ${stack.secret('console-token')}`, 'content-type': 'application/json' },
        ...(body && { method: 'POST', body: JSON.stringify(body) }),
      })
    const faultOn = (train: string, state: string) =>
      stack.until(async () => {
        const { items }: any = await (await call('/api/v1/faults')).json()
        return items.find((fault: any) => fault.train === train && fault.state === state)
      })
    const notifications = (): any[] =>
      stack
        .printed('webhook')
        .match(/.+\n/g)
        ?.map((line) => JSON.parse(line)) ?? []
    const statusesOf = (id: string) => notifications().flatMap((sent) => (sent.id === id ? [sent.status] : []))

    async function publish(train: string, condition: 'igbt-open' | 'sound' | 'bad-clock') {
      const fault = { part: 'car2/inverter1', condition, component: 'b.lower', onsetMicros: 0, size: null }
      const { frames } = plant.simulate({
        train,
        cars: 2,
        startMicros: condition === 'bad-clock' ? 0 : Date.now() * 1000 - MINUTE_MICROS,
        durationMicros: MINUTE_MICROS / 2,
        faults: condition === 'igbt-open' ? [fault] : [],
        random: new Random(1),
      })
      const kafka = { cluster: { brokers: [brokers] }, prefix: stack.prefix, registry: { url: registryUrl } }
      await publishFrames(kafka, plant.topology, frames)
    }

    async function shelve(train: string) {
      const until = new Date(Date.now() + 86_400_000).toISOString()
      const event = { kind: 'fault-shelved', fault: (await faultOn(train, 'open')).id, note: 'On order', until }
      expect((await call('/api/v1/events', event)).status).toBe(202)
      return faultOn(train, 'shelved')
    }

    /** Once a new fault has come all the way, whatever was on its way before it has arrived too. */
    async function flush(train: string) {
      await publish(train, 'igbt-open')
      const { id } = await faultOn(train, 'open')
      await stack.until(() => statusesOf(id).length > 0)
    }

    beforeAll(async () => {
      stack = await LocalStack.create()
      const oneTopology = (args: string[]) => [...args, plant.topology]
      await stack.complete('topics', oneTopology)
      for (const worker of ['worker-1', 'worker-2']) stack.start(worker, oneTopology)
      for (const service of ['console', 'webhook']) stack.start(service)
      stack.startMonitor('alertmanager', alertmanager!)
      await publish('sim-shelved', 'igbt-open')
      await shelve('sim-shelved')
      stack.startMonitor('prometheus', prometheus!)
      await stack.until(async () => (await query('up == 1')).length === 3)
    })
    afterAll(() => stack.close())

    it('sends a fault to the depot under its id, and not a shelved one', async () => {
      await flush(ODD_TRAIN)
      const { id } = await faultOn(ODD_TRAIN, 'open')
      const summaries = [`${ODD_TRAIN} car2/inverter1: igbt-open at b.lower`]
      expect(notifications()).toEqual([{ receiver: 'depot', status: 'firing', fleet: 'demo', id, summaries }])
      const shelved = await query('wheeltapper:fault_open{train="sim-shelved"}')
      expect(shelved.map(({ value }) => value[1])).toEqual(['0'])
    })

    it('has data for every dashboard query', async () => {
      await publish('sim-sound', 'sound')
      await publish('sim-wrong-clock', 'bad-clock')
      const withoutData = async (choices: Record<string, string>) =>
        (await runDashboards(stack.url('prometheus'), choices)).flatMap(({ name, hasData }) => (hasData ? [] : [name]))
      for (const narrowed of [{}, { fleet: 'demo', topology: plant.topology }] as Record<string, string>[]) {
        const choices = { train: ODD_TRAIN, ...narrowed }
        await expect.poll(() => withoutData(choices), { timeout: 45_000, interval: 500 }).toEqual([])
      }
      // No figure turns to a reassuring 0 when there is nothing to go on.
      const elsewhere = await runDashboards(stack.url('prometheus'), { fleet: 'another' })
      expect(elsewhere.filter(({ name, hasData }) => hasData && !name.endsWith('$fleet'))).toEqual([])
    })

    it('exports every metric that a rule reads, in a form that promtool accepts', async () => {
      const names = await askPrometheus(stack.url('prometheus'), 'label/__name__/values')
      const read = readFileSync('deploy/prometheus/rules.yml', 'utf8').match(/wheeltapper[_:]\w+/g)!
      expect(names).toEqual(expect.arrayContaining(read))
      const pages = [call('/metrics'), ...['worker-1', 'worker-2'].map((name) => fetch(`${stack.url(name)}/metrics`))]
      for (const page of await Promise.all(pages)) {
        expect(page.status).toBe(200)
        run('promtool', ['check', 'metrics'], await page.text())
      }
      const { groups } = await askPrometheus(stack.url('prometheus'), 'rules')
      expect(groups.flatMap(({ rules }: any) => rules).filter(({ health }: any) => health !== 'ok')).toEqual([])
    })

    it('resolves no alert when the console is killed and loses its database', async () => {
      const { id } = await faultOn(ODD_TRAIN, 'open')
      await stack.stop('console', 'SIGKILL')
      await stack.until(async () => (await query('absent_over_time(wheeltapper_fault_open[3s])')).length > 0)
      stack.start('console', (args) => args.map((arg) => arg.replace('console.db', 'new.db')))
      await flush('sim-later')
      expect(statusesOf(id)).toEqual(['firing'])
    })

    it('resolves the alert of a fault that is shelved', async () => {
      const { id } = await shelve(ODD_TRAIN)
      await stack.until(() => statusesOf(id).length > 1)
      expect(statusesOf(id)).toEqual(['firing', 'resolved'])
      expect(statusesOf((await faultOn('sim-shelved', 'shelved')).id)).toEqual([])
    })

    it('stops cleanly on SIGTERM, as a container must', async () => {
      const services = ['worker-1', 'worker-2', 'console']
      expect(await Promise.all(services.map((service) => stack.stop(service)))).toEqual([0, 0, 0])
    })
  })
})
