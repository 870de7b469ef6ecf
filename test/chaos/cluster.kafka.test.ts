import { setTimeout as sleep } from 'node:timers/promises'
import { metadataV10 } from '@platformatic/kafka'
import { pino } from 'pino'
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest'
import { brokerCount, topicSettings } from '../../kafka/admin.ts'
import { Cluster } from '../../kafka/cluster.ts'
import { listOffsets } from '../../kafka/offsets.ts'
import { listTopicOffsets } from '../../kafka/offsets.ts'
import { serveProbes } from '../../runtime/metrics/probe-server.ts'
import { publishFrames } from '../../workflows/kafka/index.ts'
import { serve } from '../../workflows/serve.ts'
import { scratchFile } from '../console/support.ts'
import { Brokers, canRunCluster, OFFSETS_TOPIC } from '../support/chaos/brokers.ts'
import { playScene } from '../support/chaos/scenes.ts'
import { runStorm } from '../support/chaos/storm.ts'
import { type StrikeName, STRIKES } from '../support/chaos/strikes.ts'
import { eventually, registryUrl } from '../support/kafka.ts'
import { fleetFrames, startRig } from '../support/kafka-rig.ts'
import { startProxy } from '../support/servers/registry-proxy.ts'

const UNHARMED = { differences: [], openTransactions: [], crashes: [] }

describe.skipIf(!registryUrl || !canRunCluster())('on three brokers', () => {
  let brokers: Brokers
  beforeAll(async () => void (brokers = await Brokers.start()))
  afterAll(() => brokers?.[Symbol.asyncDispose]())
  const rigOnCluster = () => startRig({ broker: brokers.relayed.brokers[0], partitionCount: 2 })

  it('a worker that loses its coordinator while idle is not ready, and recovers when that returns', async () => {
    const rig = await rigOnCluster()
    const { worker, partitions } = rig.startWorker({ sessionTimeoutMs: 3000 })
    const probes = { metrics: worker.metrics.registry, problems: () => worker.problems() }
    await using server = await serveProbes(probes, '127.0.0.1', 0)
    const readiness = async () => (await fetch(`${server.url}/readyz`)).text()
    await rig.publish(fleetFrames(0, 5))
    await rig.committed(16 * 5)
    await brokers.moveLeaders(() => true, 0)
    await brokers.moveLeaders((topic) => topic === OFFSETS_TOPIC, 2)
    await eventually(async () => (await readiness()) === 'ready\n')

    const relay = brokers.relays[2]
    onTestFinished(() => void (relay.isDown = false))
    relay.isDown = true
    relay.cut()
    await eventually(async () => /gauge: .*(coordinator does not answer|could not join)/.test(await readiness()))
    expect((await fetch(`${server.url}/readyz`)).status).toBe(503)

    relay.isDown = false
    await eventually(async () => partitions().length === 2 && (await readiness()) === 'ready\n')
    await rig.publish(fleetFrames(5, 10))
    await rig.committed(16 * 10)
    await rig.expectSameAsEmbedded(fleetFrames(0, 10))
  })

  it('a change of leaders during a burst doubles and reorders nothing, going in or coming out', async () => {
    const rig = await rigOnCluster()
    const moveLeaders = async () => {
      while ((await brokers.moveLeaders((topic) => topic.startsWith(rig.settings.prefix))) === 0);
    }
    // Each move falls between opening a transaction and writing to it, so the write meets a former leader.
    let moves = 0
    const afterCommitStep = async (pipeline: string, step: string) => {
      if (pipeline === 'gauge' && step === 'begun' && moves < 3) await moveLeaders().then(() => moves++)
    }
    rig.startWorker({ observer: { afterCommitStep } })
    let sent = 0
    for (; moves < 3; await sleep(200)) await rig.publish(fleetFrames(sent, (sent += 4)))
    await rig.committed(16 * sent)
    const ends = await listTopicOffsets(rig.cluster, rig.names.frames('gauge'), 'end')
    expect(ends[0].offset + ends[1].offset).toBe(16 * sent)
    await rig.expectSameAsEmbedded(fleetFrames(0, sent))
  })

  it('a client gets past a first broker that takes connections and never answers', async () => {
    const settings = { brokers: brokers.relayed.brokers.slice(0, 1) }
    await using first = new Cluster(settings)
    await first.brokers()
    onTestFinished(() => brokers.relays[0].resume())
    brokers.relays[0].stall()
    await using later = new Cluster(settings)
    await using stranger = new Cluster(brokers.relayed)
    for (const known of await Promise.all([later.brokers(), stranger.brokers()])) expect(known.size).toBe(3)
  })

  it('a named worker does not take its own late request to join for another worker', async () => {
    const rig = await rigOnCluster()
    const withheld = brokers.network.withhold('JoinGroup', 200_000)
    let takeOvers = 0
    const observer = { restored: () => takeOvers++ }
    const { partitions } = rig.startWorker({ name: 'one', sessionTimeoutMs: 600_000, observer })
    await eventually(() => partitions() && takeOvers === 2)
    await (await withheld)!()
    await eventually(() => partitions() && takeOvers > 2)
    await rig.publish(fleetFrames(0, 5))
    await rig.committed(16 * 5)
    await rig.expectSameAsEmbedded(fleetFrames(0, 5))
  })

  it('a request to commit that arrives during the next transaction doubles nothing', async () => {
    expect(await playScene(brokers, 'a new epoch after an unanswered request', 'in place')).toMatchObject(UNHARMED)
  })

  it("frames do not overtake an earlier event while the events' broker is out of reach", async () => {
    expect(await playScene(brokers, 'events before the frames that follow them', 'in place')).toMatchObject(UNHARMED)
  })

  /** Now and then the brokers copy the writes before they are frozen. Nothing is lost then, so it stages another. */
  async function rigThatLostWrites(attempts = 3) {
    const rig = await startRig({ broker: brokers.direct.brokers[2], partitionCount: 1 })
    const log = { topic: rig.names.frames('gauge'), partition: 0 }
    await rig.publish(fleetFrames(0, 5))
    await brokers.loseWrites(log, async () => {
      await rig.publish(fleetFrames(5, 10))
      await rig.runUntilIdle()
    })
    const [{ offset }] = await listOffsets(rig.cluster, [log], 'end')
    if (offset !== 80 && attempts > 1) return rigThatLostWrites(attempts - 1)
    expect(offset, 'the staged loss').toBe(80)
    return { rig, log }
  }

  it('frames that take the offsets of those lost in an unclean election are not passed over', async () => {
    const { rig, log } = await rigThatLostWrites()
    await rig.publish(fleetFrames(10, 25))
    await expect(rig.runUntilIdle()).rejects.toThrow(
      /lost offsets 80 to 159 of .*frames.gauge\/0.* --accept-loss input/,
    )
    await rig.runUntilIdle({ acceptedLosses: ['input'] })
    await rig.runUntilIdle()
    expect(await rig.read('rejected')).toMatchObject([{ code: 'data-lost', source: `${log.topic}/0` }])
    await rig.expectSameAsEmbedded(fleetFrames(0, 25))
  })

  it('the console rides out the loss of a broker and of the registry, and topics made meanwhile get three copies', async () => {
    const proxy = await startProxy()
    const rig = await startRig({ broker: brokers.direct.brokers[0], partitionCount: 2, registry: proxy.url })
    await brokers.moveLeaders((topic) => topic.startsWith(rig.settings.prefix), 2)
    await using running = await serve({
      kafka: rig.settings,
      port: 0,
      clock: 'data',
      database: scratchFile('fleet.sqlite'),
      log: pino({ enabled: false }),
    })
    const get = async (path: string): Promise<any> => (await fetch(`${running.url}api/v1/${path}`)).json()
    await eventually(async () => (await get('status')).link === 'current')
    proxy.outage = 503
    await brokers.processes[2].kill()
    onTestFinished(() => brokers.healed())
    const direct = { ...rig.settings, cluster: brokers.direct, registry: { url: registryUrl } }
    await publishFrames(direct, 'gauge', fleetFrames(0, 48, 1))
    await rig.runUntilIdle(direct)
    await eventually(async () => (await get('status')).link === 'lost')
    proxy.outage = undefined
    await eventually(async () => (await get('status')).link === 'current' && (await get('faults')).items.length === 1)

    const [address] = brokers.direct.brokers
    await eventually(async () => {
      await using cluster = new Cluster({ brokers: [address] })
      return (await brokerCount(cluster)) === 2
    })
    const { cluster, names } = await startRig({ broker: address, partitionCount: 1 })
    const { topics } = await metadataV10.api.async(await cluster.anyBroker(), [names.faults], false, false)
    expect(topics[0].partitions[0].replicaNodes).toHaveLength(3)
    expect((await topicSettings(cluster, names.faults)).get('min.insync.replicas')).toBe('2')
  })

  it(
    'all five topologies give the undisturbed records through a failure of each kind',
    { timeout: 900_000 },
    async () => {
      const kinds = Object.keys(STRIKES) as StrikeName[]
      // Starting a broker again takes longest, so that goes on meanwhile. Freezing one is left to the long run, and
      // truncation has its own test.
      const failures = [...new Set<StrikeName>(['kill a broker', ...kinds])].filter(
        (kind) => kind !== 'freeze a broker' && !kind.startsWith('truncate'),
      )
      const verdict = await runStorm(brokers, { seed: 'short', failures, registryUrl, log: () => {} })
      expect(verdict).toMatchObject(UNHARMED)
      expect(verdict.landed.map(({ name }) => name).sort()).toEqual(failures.sort())
      for (const kind of ['events', 'health', 'faults'] as const) expect(verdict.compared[kind]).toBeGreaterThan(0)
    },
  )
})
