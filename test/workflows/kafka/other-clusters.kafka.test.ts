// Clusters that other people run: their quotas, policies and versions, and what they do to our topics.
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest'
import { deleteTopics, partitionCountOf, topicSettings } from '../../../kafka/admin.ts'
import { Cluster } from '../../../kafka/cluster.ts'
import * as tapper from '../../../index.ts'
import { examine } from '../../../workflows/kafka/doctor.ts'
import { ensureTopics, writeEvent } from '../../../workflows/kafka/index.ts'
import { workspace } from '../../support/cli.ts'
import { eventAt, gauge, withStepsAfterAssess } from '../../support/gauge.ts'
import { fleetFrames, startRig } from '../../support/kafka-rig.ts'
import { brokers, describeWithKafka, eventually, freshPrefix } from '../../support/kafka.ts'
import { changeSettings, setQuotas } from '../../support/operator.ts'
import { hasJava } from '../../support/servers/java.ts'
import type { Server } from '../../support/servers/server.ts'
import { startStrictBroker } from '../../support/servers/strict-broker.ts'
import { startRedpandaProxy } from '../../support/servers/version-proxy.ts'

describeWithKafka('a setting that can lose records', () => {
  it('stops a worker at its start and while it runs, unless that loss is accepted', async () => {
    const rig = await startRig({ partitionCount: 1 })
    const running = rig.startWorker({ topicCheckIntervalMs: 100 })
    await eventually(() => running.partitions().length === 1)
    await changeSettings(rig.cluster, rig.names.state('gauge'), { 'cleanup.policy': 'compact,delete' })
    const message =
      /state.gauge has cleanup.policy=compact,delete.* --add-config cleanup.policy=compact\n.* --accept-loss state/
    await expect(running.done).rejects.toThrow(message)
    await expect(rig.runUntilIdle({ acceptedLosses: ['input'] })).rejects.toThrow(message)
    const accepting = rig.startWorker({ acceptedLosses: ['state'], until: 'idle' })
    await accepting.done
    expect(accepting.logs.filter(({ msg }) => /cleanup.policy=compact,delete/.test(msg))).toHaveLength(1)
  })

  it('is only named where it allows unclean elections, which the topics of release 0.1.0 may', async () => {
    const rig = await startRig({ partitionCount: 1 })
    await changeSettings(rig.cluster, rig.names.faults, { 'unclean.leader.election.enable': 'true' })
    const { done, logs } = rig.startWorker({ until: 'idle' })
    await done
    const remedy = /faults has unclean.* --add-config unclean.leader.election.enable=false/
    expect(logs.filter(({ msg }) => remedy.test(msg))).toHaveLength(1)
  })

  it('is not forgiven by correcting it, once compaction has taken frames', async () => {
    const rig = await startRig({ partitionCount: 1 })
    const topic = rig.names.frames('gauge')
    await changeSettings(rig.cluster, topic, {
      'cleanup.policy': 'compact',
      'segment.ms': '1',
      'min.cleanable.dirty.ratio': '0',
    })
    for (const from of [0, 10]) await rig.publish(fleetFrames(from, from + 10, 1))
    await expect(rig.runUntilIdle()).rejects.toThrow(/has cleanup.policy=compact.* --accept-loss input/s)
    await eventually(async () => (await rig.rawRecords(topic)).length === 21)
    await changeSettings(rig.cluster, topic, { 'cleanup.policy': 'delete' })
    await expect(rig.runUntilIdle()).rejects.toThrow(/Compaction removed 19 records .* --accept-loss input/)
    await rig.runUntilIdle({ acceptedLosses: ['input'] })
    await rig.runUntilIdle()
    expect(await rig.read('rejected')).toMatchObject([
      { code: 'data-lost', reason: expect.stringContaining('19 records') },
    ])
  })
})

describeWithKafka('a quota', () => {
  it('that makes a checkpoint outlast its transaction is named, and the checkpoint still finishes', async () => {
    const ballast = tapper.keyedStep<tapper.Assessment, tapper.Assessment, { bytes: Buffer }>({
      name: 'ballast',
      scope: 'part',
      lanes: 'shared',
      state: {
        schema: tapper.avro.record('Ballast', { bytes: tapper.avro.bytes }),
        version: 1,
        initial: () => ({ bytes: Buffer.alloc(200_000) }),
      },
      onData: (_state, value, context) => context.emit(value),
    })
    const topology = withStepsAfterAssess(gauge(), ballast)
    const rig = await startRig({ partitionCount: 1 })
    const clientId = freshPrefix()
    // The broker lets ten seconds' worth through at once, and the state is 3.2 MB.
    await setQuotas(rig.cluster, clientId, { producer_byte_rate: 240_000 })
    await rig.publish(fleetFrames(0, 2))
    const cluster = { ...rig.settings.cluster, clientId }
    const { worker, done, logs } = rig.startWorker({ topology, cluster, until: 'idle', transactionTimeoutMs: 1000 })
    await done
    await rig.expectSameAsEmbedded(fleetFrames(0, 2), topology)
    expect(logs).toContainEqual(expect.objectContaining({ quota: 'producer_byte_rate', clientId }))
    expect(logs.map(({ msg }) => msg).join()).toMatch(
      /did not fit in the transaction timeout of 1 s.*producer_byte_rate/,
    )
    expect(await worker.metrics.registry.metrics()).toMatch(/throttled_seconds_total{quota="producer_byte_rate"} [1-9]/)
  })
})

describeWithKafka("a broker that offers only Redpanda's versions", () => {
  it('runs a worker through a restart and an event, and passes doctor', async () => {
    const proxy = await startRedpandaProxy(brokers)
    const rig = await startRig({ broker: proxy.address, partitionCount: 2 })
    const event = eventAt(50 * 30, { kind: 'part-replaced' })
    await rig.publish(fleetFrames(0, 50))
    await rig.runUntilIdle({ name: 'one' })
    await writeEvent(rig.settings, event)
    await rig.runUntilIdle()
    await rig.publish(fleetFrames(50, 55))
    // As after an upgrade of the broker, which then gives its topics ids.
    await rig.runUntilIdle({ cluster: { brokers: [brokers] } })
    await rig.expectSameAsEmbedded([...fleetFrames(0, 50), event, ...fleetFrames(50, 55)])
    const checks = await examine(rig.settings, { topologies: ['gauge'], roles: ['setup', 'worker'] })
    expect(checks.filter(({ outcome }) => outcome !== 'passed')).toEqual([])
    expect(await deleteTopics(rig.cluster, [rig.names.health])).toHaveLength(1)
    expect(Object.fromEntries(proxy.used)).toMatchObject({ 0: 7, 1: 11, 3: 8, 9: 7, 25: 1 })
  })
})

describe.skipIf(!brokers || !hasJava())(
  'one broker with a policy for topics, and the default transaction settings',
  () => {
    let broker: Server
    beforeAll(async () => void (broker = await startStrictBroker()))
    afterAll(() => broker?.stop())
    const clusterOf = () => {
      const cluster = new Cluster({ brokers: [broker.address] })
      onTestFinished(() => cluster[Symbol.asyncDispose]())
      return cluster
    }

    it('gets topics without the settings that are only advice, and says why and at what cost', async () => {
      using folder = workspace()
      const { status, stderr } = await folder.run(`topics create brake --partitions 1 --brokers ${broker.address}`)
      expect(stderr).toMatch(
        /refused segment.bytes=8388608 for wheeltapper.state.brake: .*minimum allowed value of 52428800.* Using 52428800. .*restore/,
      )
      expect(stderr).toMatch(/refused min.cleanable.dirty.ratio=0.1 .*not editable.* Using its default/)
      expect(stderr).toMatch(/refused unclean.leader.election.enable=false/)
      expect(status).toBe(0)
      const settings = Object.fromEntries(await topicSettings(clusterOf(), 'wheeltapper.state.brake'))
      expect(settings).toMatchObject({
        'cleanup.policy': 'compact',
        'segment.bytes': '52428800',
        'segment.ms': '3600000',
      })
    })

    it('creates nothing if it refuses a required setting, and its explanation is shown', async () => {
      const creating = ensureTopics(
        { cluster: { brokers: [broker.address] }, prefix: 'brief' },
        { topologies: ['gauge'] },
      )
      await expect(creating).rejects.toThrow(
        /brief.events: POLICY_VIOLATION \(Records may be kept for 90 days at most\)/,
      )
      expect(await partitionCountOf(clusterOf(), 'brief.frames.gauge')).toBeUndefined()
    })

    it('cannot run transactions, and both a worker and doctor name the setting', async () => {
      const rig = await startRig({ broker: broker.address, partitionCount: 1 })
      const remedy =
        /only 1 running broker.* transaction.state.log.replication.factor and transaction.state.log.min.isr to 1/
      const { worker } = rig.startWorker({ cluster: { ...rig.settings.cluster, patienceMs: 500 } })
      const checks = await examine(rig.settings, { topologies: ['gauge'], roles: ['worker'] })
      expect(checks.filter(({ outcome }) => outcome === 'failed')).toMatchObject([
        { kind: 'broker', advice: expect.stringMatching(remedy) },
      ])
      await eventually(() => remedy.test(worker.problems().join()))
    })
  },
)
