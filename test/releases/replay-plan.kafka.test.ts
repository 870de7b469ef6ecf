import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { createTopics } from '../../kafka/admin.ts'
import { planTopicOf, readPlan } from '../../workflows/replay/plan.ts'
import { describeWithKafka } from '../support/kafka.ts'
import { startRig } from '../support/kafka-rig.ts'
import { releases, type StoredPositions } from './sets.ts'

async function planFrom(text: string) {
  const rig = await startRig({ partitionCount: 1 })
  const name = planTopicOf(rig.settings)
  await createTopics(rig.cluster, [{ name, partitionCount: 1, replicas: 1, settings: {} }])
  await rig.sendRaw(name, [Buffer.from(text)])
  return readPlan(rig.settings)
}

describeWithKafka("a replay's plan", () => {
  it.each(releases())('from $version is read whole, and one from a newer release is refused', async ({ folder }) => {
    const { replayPlan } = JSON.parse(readFileSync(join(folder, 'positions.json'), 'utf8')) as StoredPositions
    const { formatVersion, ...plan } = JSON.parse(replayPlan)
    expect(await planFrom(replayPlan)).toMatchObject(plan)
    await expect(planFrom(JSON.stringify({ ...plan, formatVersion: formatVersion + 99 }))).rejects.toThrow(/newer/)
  })
})
