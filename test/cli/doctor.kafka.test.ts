import { once } from 'node:events'
import { type AddressInfo, createServer } from 'node:net'
import { expect, it, onTestFinished } from 'vitest'
import { createTopics } from '../../kafka/admin.ts'
import { examine } from '../../workflows/kafka/doctor.ts'
import { publishFrames } from '../../workflows/kafka/index.ts'
import { workspace } from '../support/cli.ts'
import { brokers, describeWithKafka, registryUrl } from '../support/kafka.ts'
import { fleetFrames, startRig } from '../support/kafka-rig.ts'

describeWithKafka('doctor', () => {
  it('names every missing topic, wrong setting and missing schema at once', async () => {
    const { settings, names, cluster } = await startRig({ registry: registryUrl, partitionCount: 1 })
    await createTopics(cluster, [
      { name: names.frames('brake'), partitionCount: 3, replicas: 1, settings: {} },
      { name: names.state('brake'), partitionCount: 2, replicas: 1, settings: { 'cleanup.policy': 'compact' } },
    ])
    using space = workspace()
    const flags = `--brokers ${brokers} --registry ${registryUrl} --prefix ${settings.prefix}`
    const { status, stdout } = await space.run(`doctor brake traction --as worker ${flags}`)
    expect(status).toBe(1)
    expect(stdout.replaceAll(settings.prefix, 'p')).toMatchInlineSnapshot(`
      "FAILED     settings: p.frames.brake
                 It has message.timestamp.type=CreateTime, which can lose records. Correct that: kafka-configs.sh --bootstrap-server BROKER --alter --topic p.frames.brake --add-config message.timestamp.type=LogAppendTime

      FAILED     topic: p.frames.traction
      FAILED     topic: p.state.traction
                 It does not exist. Check --prefix, or run \`wheeltapper topics create\`.

      FAILED     schema: p.frames.brake-value
                 The subject p.frames.brake-value does not hold our schema. Run \`wheeltapper topics create\` with --registry.

      FAILED     schema: p.frames.traction-value
                 The subject p.frames.traction-value does not hold our schema. Run \`wheeltapper topics create\` with --registry.

      As worker: 41 passed, 5 failed, 0 unchecked.
      "
    `)
  })

  it('notices that a worker would need --registry', async () => {
    const rig = await startRig({ registry: registryUrl, partitionCount: 1 })
    const without = { ...rig.settings, registry: undefined }
    const problems = async () =>
      (await examine(without, { topologies: ['gauge'], roles: ['worker'] })).filter((c) => c.outcome !== 'passed')
    await publishFrames(without, 'gauge', fleetFrames(0, 1, 1))
    expect(await problems()).toEqual([])
    await rig.publish(fleetFrames(1, 2, 1))
    expect(await problems()).toMatchObject([
      { kind: 'encoding', subject: rig.names.frames('gauge'), outcome: 'failed' },
    ])
  })

  it('leaves unchecked what it cannot reach, and still checks the registry', async () => {
    const { settings } = await startRig({ registry: registryUrl, partitionCount: 1 })
    const notKafka = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1')
    await once(notKafka, 'listening')
    onTestFinished(() => void notKafka.close())
    const cluster = { brokers: [`127.0.0.1:${(notKafka.address() as AddressInfo).port}`] }
    const checks = await examine({ ...settings, cluster }, { topologies: ['gauge'], roles: ['gateway'] })
    expect(checks.map(({ kind, outcome }) => `${kind} ${outcome}`)).toEqual([
      'broker failed',
      'permission unchecked',
      'topic unchecked',
      'registry passed',
      'schema passed',
      'schema passed',
    ])
  })
})
