import { describe, expect, it } from 'vitest'
import { MAX_PARTS_PER_TASK, MAX_PARTS_PER_TRAIN, MAX_TRAINS_PER_TASK } from '../../operators/admission/roster.ts'
import type { Topology } from '../../operators/topology.ts'
import { RESTART, runEmbedded } from '../../runtime/embedded.ts'
import { Task } from '../../runtime/task.ts'
import type { MaintenanceEvent } from '../../schemas/event.ts'
import type { Frame } from '../../schemas/frame.ts'
import type { Input } from '../../schemas/input.ts'
import { stateKeyOf, type StateRecord } from '../../schemas/state.ts'
import { SHIPPED_TOPOLOGIES } from '../../workflows/catalogue.ts'
import { openWorkingTask } from '../releases/tasks.ts'
import { around, at, brief, eventAt, frameAt, gauge } from '../support/gauge.ts'

const HOUR = 3600
const listOf = <T>(count: number, make: (index: number) => T) =>
  Array.from({ length: count }, (_, index) => make(index))

/** As on Kafka: a checkpoint after each batch, into a compacted log from which it can restart. */
function worker(topology: Topology = gauge(), state: StateRecord[] = []) {
  const log = new Map(state.map((record) => [stateKeyOf(record), record]))
  let task: Task
  const restart = () => (task = new Task(topology)).restore(log.values())
  restart()
  return {
    log,
    restart,
    take: async (receivedMicros: number, entries: (Frame | MaintenanceEvent)[]) => {
      const origin = { source: 't/0', position: 0, receivedMicros }
      const output = await task.process(
        entries.map((entry): Input => {
          return 'channels' in entry ? { kind: 'frame', frame: entry, origin } : { kind: 'event', event: entry, origin }
        }),
      )
      for (const { address, record } of task.checkpoint()) {
        if (record) log.set(stateKeyOf(address), record)
        else log.delete(stateKeyOf(address))
      }
      return output
    },
  }
}

const reading = (seconds: number, place: Partial<Frame> = {}, level = 0) => frameAt(seconds, around(level, 30), place)

describe('a flood of train names', () => {
  it('meets the limit while known trains go on, also after a restart, and later makes room for a new train', async () => {
    const { take, restart, log } = worker()
    const [parked, worn] = [{ train: 'parked' }, { train: 'worn' }]
    await take(at(48 * HOUR), [reading(0, parked), reading(47 * HOUR, parked), reading(0), reading(0, worn, 2)])

    const flood = listOf(MAX_TRAINS_PER_TASK + 100, (index) => reading(48 * HOUR, { train: `stray-${index}` }))
    const flooded = await take(at(48 * HOUR), [...flood, reading(30)])
    expect(flooded.counts).toEqual({ processed: MAX_TRAINS_PER_TASK - 2, duplicate: 0, rejected: 103 })
    expect(flooded.rejected[0]).toMatchObject({ code: 'too-many-keys', reason: expect.stringContaining('5000') })

    restart()
    const soon = await take(at(48.5 * HOUR), [reading(48 * HOUR, { train: 'new' }), reading(60)])
    expect(soon.rejected).toMatchObject([{ train: 'new' }])
    expect(soon.health).toMatchObject([{ train: 'T1', indicators: { samples: 61 } }])

    await take(at(49.2 * HOUR), [reading(90)])
    expect(new Set(log.values().map(({ train }) => train))).toEqual(new Set(['', 'parked', 'T1', 'worn']))
    restart()
    const later = await take(at(49.3 * HOUR), [
      reading(49 * HOUR, { train: 'new' }),
      reading(49 * HOUR, parked),
      eventAt(49 * HOUR, { kind: 'part-replaced', ...worn }),
    ])
    expect(later.health).toMatchObject([
      { train: 'new' },
      { train: 'parked', indicators: { samples: 61 } },
      { train: 'worn', status: 'unknown' },
    ])
    expect(later.faults).toMatchObject([{ train: 'worn', state: 'closed' }])
  })

  it('gives the same records whatever the batches and restarts, and spares a train that is parked', async () => {
    const minutes = listOf(125, (minute) => {
      const trains = [
        ...(minute < 30 || minute > 120 ? ['parked'] : []),
        ...(minute === 30 ? listOf(MAX_TRAINS_PER_TASK, (index) => `stray-${index}`) : []),
        ...(minute >= 85 ? ['new'] : ['T1']),
      ]
      const origin = { source: 't/0', position: 0, receivedMicros: at(60 * minute + 30) }
      return trains.map((train): Input => ({ kind: 'frame', frame: reading(60 * minute, { train }), origin }))
    })
    const whole = await runEmbedded(gauge(), minutes.flat(), { batchSize: Infinity })
    expect(whole.rejected.filter(({ train }) => train === 'new')).toHaveLength(15)
    expect(whole.health.findLast(({ train }) => train === 'parked')!.indicators.samples).toBeGreaterThan(30 * 30)
    const restarted = minutes.flatMap((inputs, minute) => (minute === 95 ? [RESTART, ...inputs] : inputs))
    expect(await runEmbedded(gauge(), restarted, { batchSize: 7 })).toEqual(whole)
  })

  it("does not make a full task reject the events of another task's train", async () => {
    const { take } = worker()
    await take(
      at(0),
      listOf(MAX_TRAINS_PER_TASK, (index) => reading(0, { train: `stray-${index}` })),
    )
    expect((await take(at(30), [eventAt(0, { kind: 'part-replaced', train: 'elsewhere' })])).rejected).toEqual([])
  })
})

describe('a flood of part names', () => {
  it('opens no fault, holds bounded state for as long as it lasts, and lets a real part in', async () => {
    const { take, restart, log } = worker()
    const sizes: number[] = []
    for (let round = 0; round < 6; round++) {
      const seconds = round * 1.5 * HOUR
      const flood = listOf(300, (index) => reading(seconds + index, { part: `stray-${round}-${index}` }))
      const own = listOf(10, (index) => reading(seconds + 30 * index))
      const { counts, faults, rejected } = await take(
        at(seconds + 400),
        [...own, ...flood].sort((a, b) => a.start - b.start),
      )
      expect(counts.processed).toBe(MAX_PARTS_PER_TRAIN - 1 + own.length)
      expect([brief(faults), new Set(rejected.map(({ code }) => code))]).toEqual([[], new Set(['too-many-keys'])])
      sizes.push(log.size)
      restart()
    }
    // A round's names are dropped once those of the next have taken their places.
    expect(new Set(sizes.slice(1)).size).toBe(1)
    const { faults } = await take(at(9 * HOUR), [reading(9 * HOUR - 30, { part: 'car9/bogie1' }, 2)])
    expect(faults).toContainEqual(expect.objectContaining({ part: 'car9/bogie1', condition: 'wear' }))
  })

  it('on events meets the limit of the task, and is forgotten', async () => {
    const { take, log } = worker()
    await take(at(HOUR), [reading(0)])
    const before = log.size
    const flood = listOf(MAX_PARTS_PER_TASK, (index) =>
      eventAt(0, { kind: 'fault-acknowledged', fault: 'f', part: `p${index}` }),
    )
    const { rejected, counts } = await take(at(HOUR), [...flood, reading(30)])
    expect([rejected.map(({ code }) => code), counts.processed]).toEqual([['too-many-keys'], 1])
    await take(at(2.5 * HOUR), [reading(60)])
    expect(log.size).toBe(before)
  })

  it.each(SHIPPED_TOPOLOGIES)(
    "leaves %s's known parts their state, and each record small enough for Kafka",
    async (name) => {
      const { topology, state, nextFrames } = await openWorkingTask(name)
      const { take, log } = worker(topology, state)
      const [first] = nextFrames
      // Cut short, since these frames are large.
      const kept = { traction: 3, vibration: 1 }[name]
      const stray = { ...first, channels: first.channels.slice(0, kept) }
      for (const round of [0, 1, 2]) {
        const start = first.start + round * 2 * HOUR * 1e6
        const flood = listOf(MAX_PARTS_PER_TRAIN, (index) => ({
          ...stray,
          start,
          part: `car1/stray-${round}-${index}`,
        }))
        const own = nextFrames.map((frame) => ({ ...frame, start: frame.start + start - first.start }))
        const { rejected } = await take(start + 1800e6, [...own, ...flood])
        const unexpected = rejected.filter(({ code, part }) => code !== 'too-many-keys' || !part!.includes('stray'))
        expect(unexpected.map(({ reason }) => reason)).toEqual([])
      }
      expect(state.map(stateKeyOf).filter((key) => !log.has(key))).toEqual([])
      expect(Math.max(...log.values().map(({ payload }) => payload.length))).toBeLessThan(8 << 20)
    },
  )
})
