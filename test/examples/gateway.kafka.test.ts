import { expect, it } from 'vitest'
import { ensureTopics, openFrames } from '../../workflows/kafka/index.ts'
import { loadTopologies } from '../../workflows/topologies.ts'
import { startRig } from '../support/kafka-rig.ts'
import { brokers, describeWithKafka, registryUrl } from '../support/kafka.ts'
import { needs, runProgram, sendWithKcat } from '../support/other-clients.ts'

const example = (name: string) => new URL(`../../examples/gateway/${name}`, import.meta.url).pathname

/** What arrives on the running-gear topic, once a worker has also taken it without a rejection. */
async function framesFrom(send: (prefix: string) => Promise<unknown>) {
  const rig = await startRig({ registry: registryUrl })
  await ensureTopics(rig.settings, { topologies: ['running-gear'], partitionCount: 2 })
  await send(rig.settings.prefix)
  const [{ topology }] = await loadTopologies(['running-gear'])
  const { worker, done } = rig.startWorker({ topology, until: 'idle' })
  await done
  const inputs = (await Array.fromAsync(await openFrames(rig.settings, 'running-gear'))).flat()
  expect(await worker.metrics.frameCounts()).toEqual({ processed: inputs.length, duplicate: 0, rejected: 0 })
  return inputs.flatMap((input) => (input.kind === 'frame' ? [input.frame] : []))
}

describeWithKafka('the example gateways', () => {
  it('kafkajs with the registry client', async () => {
    const frames = await framesFrom((prefix) =>
      runProgram(process.execPath, [example('gateway.ts'), brokers, registryUrl, prefix]),
    )
    expect(frames).toHaveLength(60)
    expect(frames[0]).toMatchObject({ train: 'unit-377', part: 'car3/bogie1', durationMicros: 60e6 })
    expect(frames[0].channels[1]).toEqual({ name: 'A1.temperature', unit: 'Cel', samples: Float32Array.of(41) })
  })

  it('Python with kcat, and no registry', async (context) => {
    needs('kcat', context)
    needs('python3', context)
    const { stdout } = await runProgram('python3', [example('frame.py'), 'unit-378', 'car3/bogie1', '41.5'], {
      encoding: 'buffer',
    })
    const frames = await framesFrom((prefix) =>
      sendWithKcat(`${prefix}.frames.running-gear`, 'unit-378', [stdout], '-X', 'partitioner=murmur2'),
    )
    expect(frames).toMatchObject([
      { train: 'unit-378', channels: [{ name: 'speed' }, { samples: Float32Array.of(41.5) }] },
    ])
  })
})
