import { describe, expect, it } from 'vitest'
import { EmbeddedDriver, RESTART, runEmbedded } from '../../../index.ts'
import { withCountChannel } from '../../../schemas/rejected-rows.ts'
import { fileOf, open } from '../../ingest/files.ts'
import { around, at, frameAt, gauge } from '../../support/gauge.ts'

const range = (length: number) => Array.from({ length }, (_, index) => index)
const good = (index: number) => frameAt(5 * index, around(0.1, 5))
const badUnit = (index: number) => ({ ...good(index), channels: [{ ...good(index).channels[0], unit: 'kg' }] })
const badClock = (index: number) => ({ ...good(index), start: at(index) * 1000 })

describe('a part whose frames are rejected', () => {
  it.each([badUnit, badClock])('is unknown, with one fault, until they are good again: %o', async (bad) => {
    const driver = new EmbeddedDriver(gauge())
    const mostlyBad = range(80).map((index) => (index % 4 === 0 ? good(index) : bad(index)))
    const during = await driver.run([...mostlyBad.slice(0, 15), RESTART, ...mostlyBad.slice(15)])
    expect(during.health.at(-1)).toMatchObject({ status: 'unknown', condition: 'sensor' })
    expect(during.health.filter(({ status, time }) => status === 'healthy' && time > at(150))).toEqual([])
    expect(during.faults).toMatchObject([{ state: 'open', summary: expect.stringMatching(/rejected \(bad-/) }])
    expect(during.faults[0].time).toBeLessThan(at(150))

    const after = await driver.run(range(40).map((index) => good(80 + index)))
    expect(after.health.at(-1)!.status).toBe('healthy')
    expect(after.faults).toMatchObject([{ id: during.faults[0].id, state: 'closed' }])
  })

  it('loses its healthy status when nothing is accepted any more', async () => {
    const { health } = await runEmbedded(gauge(), [good(0), ...range(20).map((index) => badUnit(index + 1))])
    expect([health[0].status, health.at(-1)!.status]).toEqual(['healthy', 'unknown'])
  })

  it('stays healthy while only a few are', async () => {
    const frames = range(200).map((index) => (index % 5 === 4 ? badUnit(index) : good(index)))
    const { health, faults } = await runEmbedded(gauge(), frames)
    expect([new Set(health.map(({ status }) => status)), faults]).toEqual([new Set(['healthy']), []])
  })

  it('gets no state and no fault if none was ever accepted, so that bad names cost nothing', async () => {
    const driver = new EmbeddedDriver(gauge())
    expect((await driver.run(range(40).map(badUnit))).faults).toEqual([])
    expect(driver.task.stores.get('admission-rejected-share')!.size).toBe(0)
  })
})

describe('a part whose rows are rejected', () => {
  async function analyze(rowOfA: (row: number, time: number, level: number) => string) {
    const rows = around(0.1, 200).flatMap((level, row) => [rowOfA(row, at(row), level), `${at(row)},T1,b,${level}`])
    const files = await open(fileOf(['time,train,part,A1.level [kPa]', ...rows].join('\n')))
    const { health, faults } = await runEmbedded(gauge(), (await Array.fromAsync(files.batches)).flat())
    const statusesOf = (name: string) => [
      ...new Set(health.filter(({ part }) => part === name).map(({ status }) => status)),
    ]
    return { a: statusesOf('a'), b: statusesOf('b'), faults: faults.map(({ part, summary }) => `${part}: ${summary}`) }
  }

  it('is never healthy if most are, and its neighbour still is', async () => {
    expect(await analyze((row, time, level) => `${time},T1,a,${row % 4 === 0 ? level : '1,2'}`)).toEqual({
      a: ['unknown'],
      b: ['healthy'],
      faults: [expect.stringMatching(/^a: .*150 of its 200 rows rejected/)],
    })
  })

  it('is never healthy if two parts share its name', async () => {
    const { a } = await analyze((_, time, level) => `${time},T1,a,${level}\n${time},T1,a,${level + 0.1}`)
    expect(a).toEqual(['unknown'])
  })

  it.each(['number of cells', 'time'])('does not end as healthy if its newest rows have a bad %s', async (cell) => {
    const bad = (time: number) => (cell === 'time' ? 'soon,T1,a,0.1' : `${time},T1,a,1,2`)
    const { a, faults } = await analyze((row, time, level) => (row < 170 ? `${time},T1,a,${level}` : bad(time)))
    expect([a, faults]).toEqual([['healthy', 'unknown'], [expect.stringContaining('its last 30 rows rejected')]])
  })

  it('is not healthy on the few good cells of a sensor, nor after its last good one', async () => {
    const most = await analyze((row, time, level) => `${time},T1,a,${row % 4 === 3 ? level : '1.2.3'}`)
    expect([most.a, most.faults]).toEqual([['unknown'], [expect.stringContaining('150 of its 200 readings rejected')]])
    const last = await analyze((row, time, level) => `${time},T1,a,${row < 170 ? level : '1.2.3'}`)
    expect([last.a, last.faults]).toEqual([['healthy', 'unknown'], [expect.stringContaining('gives no readings')]])
  })

  it('is judged again on frames from after its table, when the count has come on a topic', async () => {
    const rejectedRows = { place: 'throughout', count: 9, total: 10, code: 'bad-row', reason: '' } as const
    const frames = around(0.1, 80).map((level, row) => frameAt(row, [level]))
    const sent = frames.map((frame, row) => (row < 40 ? withCountChannel({ frame, rejectedRows }) : frame))
    const { health, faults } = await runEmbedded(gauge(), sent)
    expect([...new Set(health.map(({ status }) => status))]).toEqual(['unknown', 'healthy'])
    expect(faults.map(({ state, time }) => [state, time])).toEqual([
      ['open', at(0)],
      ['closed', at(40)],
    ])
  })

  it('is healthy if only a few are', async () => {
    expect(await analyze((row, time, level) => `${time},T1,a,${row % 10 === 9 ? '1,2' : level}`)).toEqual({
      a: ['healthy'],
      b: ['healthy'],
      faults: [],
    })
  })
})
