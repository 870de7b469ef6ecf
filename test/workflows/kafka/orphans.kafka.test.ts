import { expect, it } from 'vitest'
import { partitionOf } from '../../../kafka/producer.ts'
import { CHECKPOINT_KEY } from '../../../runtime/kafka/checkpoint.ts'
import { readEventHistory } from '../../../workflows/kafka/event-history.ts'
import { closeOrphans, findOrphans } from '../../../workflows/kafka/orphans.ts'
import { around, frameAt } from '../../support/gauge.ts'
import { describeWithKafka } from '../../support/kafka.ts'
import { startRig } from '../../support/kafka-rig.ts'

const TRAINS = ['T0', 'T1', 'T2', 'T3', 'T4', 'T5']
const worn = (seconds: number, trains: string[]) => trains.map((train) => frameAt(seconds, around(2, 30), { train }))

describeWithKafka('faults whose state was lost', () => {
  it('are closed once, on request, and those that a worker knows are left open', async () => {
    const rig = await startRig({ partitionCount: 2 })
    await rig.publish(worn(0, TRAINS))
    await rig.runUntilIdle()
    const before = await rig.read('faults')
    expect(await findOrphans(rig.settings)).toEqual([])

    // One partition loses its checkpoint, which makes the rest of its state useless. One of its trains runs again.
    const lost = TRAINS.filter((train) => partitionOf(Buffer.from(train), 2) === 0)
    expect([lost.length > 1, lost.length < TRAINS.length]).toEqual([true, true])
    await rig.sendRaw(rig.names.state('gauge'), [null], CHECKPOINT_KEY)
    await rig.publish(worn(30, lost.slice(0, 1)))
    await rig.runUntilIdle({ acceptedLosses: ['state'] })
    const orphans = before.filter(({ train }) => lost.includes(train))
    expect(await findOrphans(rig.settings)).toEqual(orphans)
    const held = before.find((fault) => !orphans.includes(fault))!
    expect((await readEventHistory(rig.settings, orphans[0].train, [orphans[0]])).orphans).toEqual([orphans[0].id])
    expect((await readEventHistory(rig.settings, held.train, [held])).orphans).toEqual([])

    expect(await closeOrphans(rig.settings, 'ana')).toMatchObject(
      orphans.map(({ id }) => ({ id, state: 'closed', by: 'ana', note: expect.stringContaining('state was lost') })),
    )
    expect(await closeOrphans(rig.settings, 'ana')).toEqual([])
    const present = new Map((await rig.read('faults')).map((fault) => [fault.id, fault]))
    const open = [...present.values()].filter(({ state }) => state === 'open').map(({ train }) => train)
    expect(open.sort()).toEqual(TRAINS.filter((train) => !lost.slice(1).includes(train)))
  })
})
