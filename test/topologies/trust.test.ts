// What a fleet does to its data, and people to its faults, tried on every topology.
import { beforeAll, describe, expect, it } from 'vitest'
import { Random } from '../../algorithms/random.ts'
import { replacedComponentOf } from '../../schemas/replacement.ts'
import type { Topology } from '../../operators/topology.ts'
import { EmbeddedDriver, type FeedEntry, RESTART, runEmbedded } from '../../runtime/embedded.ts'
import type { Output } from '../../runtime/task.ts'
import { type Bundle, sealBundle } from '../../schemas/bundle.ts'
import type { MaintenanceEvent } from '../../schemas/event.ts'
import type { Fault } from '../../schemas/fault.ts'
import { type Frame, sampleCountOf } from '../../schemas/frame.ts'
import type { StateRecord } from '../../schemas/state.ts'
import { DAY_MICROS, HOUR_MICROS } from '../../schemas/time.ts'
import { commission } from '../../workflows/commission/index.ts'
import { buildTopology, loadTopologies } from '../../workflows/topologies.ts'
import { eventAt } from '../support/gauge.ts'
import { joined, recut } from '../support/recut.ts'
import { CASES } from './cases.ts'

const named = (faults: Fault[]) => [
  ...new Map(faults.map(({ id, part, condition, component }) => [id, `${part} ${condition} ${component}`])).values(),
]
const shifted = (frames: Frame[], byMicros: number) =>
  frames.map((frame) => ({ ...frame, start: frame.start + byMicros }))
const lives = (faults: Fault[]) =>
  faults.map(({ id, state, severity, since, time }) => [id, state, severity, since, time])

describe.each(CASES)('$name', ({ name, baselineMicros, stretchMicros, simulate, fault }) => {
  let topology: Topology
  let bundle: Bundle
  let learned: StateRecord[]
  let learning: Frame[], onset: Frame[], sick: Frame[], sound: Frame[]
  let expected: Output
  // Whole days where the data has a daily round.
  const restMicros = stretchMicros[1] < DAY_MICROS ? 6 * HOUR_MICROS : DAY_MICROS
  const run = (feed: FeedEntry[]) => runEmbedded(topology, feed, { state: learned })
  const act = (timeMicros: number, fields: Partial<MaintenanceEvent> & Pick<MaintenanceEvent, 'kind'>) => {
    const { id, train: trainName, part, component, condition } = expected.faults[0]
    const place = {
      fault: id,
      train: trainName,
      part,
      topology: name,
      component: replacedComponentOf({ condition, component }, []),
    }
    return eventAt(0, { ...place, effective: timeMicros, recorded: timeMicros, ...fields })
  }

  beforeAll(async () => {
    ;[{ topology, bundle }] = await loadTopologies([name], { baselineMicros })
    const frames = simulate('sick')
    const onsetMicros = frames[0].start + stretchMicros[0]
    const laterMicros = onsetMicros + stretchMicros[1]
    learning = frames.filter(({ start }) => start < onsetMicros)
    onset = frames.filter(({ start }) => start >= onsetMicros && start < laterMicros)
    sick = frames.filter(({ start }) => start >= laterMicros)
    sound = simulate('sound').filter(({ start }) => start >= laterMicros)
    const driver = new EmbeddedDriver(topology)
    await driver.run(learning)
    learned = driver.state()
    expected = await run([...onset, ...sick])
  }, 120_000)

  it('explains its fault', () => {
    expect(named(expected.faults)).toEqual([fault])
    const [{ summary, advice, evidence, model, time }] = expected.faults
    expect([summary, advice]).toEqual([expect.stringMatching(/\w.+\.$/), expect.stringMatching(/\w.+\.$/)])
    expect(evidence.plots[0].x.length).toBeGreaterThan(1)
    expect([evidence.to, model]).toEqual([time, bundle.manifest.hash])
  })

  it('gives the same faults for short frames, with repeats and restarts', async () => {
    const random = new Random(1)
    const pieces = recut([...onset, ...sick], random, sampleCountOf(onset[0]))
    const feed = pieces.flatMap((frame, index): FeedEntry[] => {
      if (random.next() * pieces.length < 5) return [frame, RESTART]
      return random.next() < 0.2 ? [frame, pieces[random.integer(index + 1)]] : [frame]
    })
    expect(lives((await run(feed)).faults)).toEqual(lives(expected.faults))
  })

  it('gives the same faults for frames thirty times as long', async () => {
    expect(lives((await run(joined([...onset, ...sick], 30))).faults)).toEqual(lives(expected.faults))
  })

  it('finds the fault, and no other, through clock jitter and swapped frames', async () => {
    const random = new Random(2)
    const feed = [...onset, ...sick].map((frame) => {
      const periodMicros = frame.durationMicros / sampleCountOf(frame)
      return { ...frame, start: frame.start + Math.round(random.uniform(-1, 1) * periodMicros) }
    })
    for (let index = 3; index < feed.length; index += 41) {
      const next = feed.findIndex(({ part }, other) => other > index && part === feed[index].part)
      if (next > 0) [feed[index], feed[next]] = [feed[next], feed[index]]
    }
    const { faults, counts } = await run(feed)
    expect(named(faults)).toEqual([fault])
    expect(counts).toEqual({ processed: feed.length, duplicate: 0, rejected: 0 })
  })

  it('finds the fault in a backlog among newer live data, which changes present health only if it is urgent', async () => {
    const live = shifted(sound, restMicros)
    const backlog = [...onset]
    const feed = live.flatMap((frame, index) => [frame, ...backlog.splice(0, index < 4 ? 0 : 2)])
    const { faults, health, counts } = await run(feed)
    expect(named(faults)).toEqual([fault])
    expect(faults[0].late).toBe(true)
    expect(counts.processed).toBe(live.length + onset.length)
    const present = health.filter(({ late }) => !late)
    if (faults.some(({ severity }) => severity === 'urgent')) {
      expect(present.findLast(({ part }) => part === faults[0].part)!.status).toBe('faulty')
    } else expect(present).toEqual((await run(live)).health)
  })

  it('keeps one id over three more days, with nights parked, restarts and another bundle', async () => {
    const driver = new EmbeddedDriver(topology, { state: learned })
    const spanMicros = Math.ceil((sick.at(-1)!.start - sick[0].start + restMicros) / DAY_MICROS) * DAY_MICROS
    const before = await driver.run([...onset, ...shifted(sick, spanMicros), RESTART, ...shifted(sick, 2 * spanMicros)])
    const other = sealBundle({ ...bundle.manifest, openAt: { anomaly: 1.5 } }, bundle.files)
    const changed = await buildTopology(other, { baselineMicros })
    const after = await runEmbedded(changed.topology, shifted(sick, 3 * spanMicros), { state: driver.state() })
    const faults = [...before.faults, ...after.faults]
    expect(named(faults)).toEqual([fault])
    expect(faults.filter(({ state }) => state !== 'open')).toEqual([])
    expect(faults.at(-1)!.model).toBe(other.manifest.hash)
  })

  it('takes events while parked, and a replacement that is recorded late', async () => {
    const driver = new EmbeddedDriver(topology, { state: learned })
    await driver.run(onset)
    const { start } = sound[0]
    const parked = [
      act(start, { kind: 'fault-acknowledged' }),
      act(start, { kind: 'fault-shelved', until: start + DAY_MICROS, note: 'Ordered' }),
    ]
    expect((await driver.run(parked)).faults).toMatchObject([
      { state: 'acknowledged', by: 'ana' },
      { state: 'shelved', by: 'ana' },
    ])
    // Just after one part's frame, so that its windows still wait for their siblings.
    const cut = sound.findIndex(({ part }, index) => index >= sound.length / 8 && part === expected.faults[0].part) + 1
    const { start: lastStart, durationMicros } = sound[cut - 1]
    const replaced = act(start, { kind: 'part-replaced', recorded: lastStart + durationMicros })
    const { faults, health } = await driver.run([...sound.slice(0, cut), replaced, ...sound.slice(cut)])
    expect(named(faults)).toEqual([fault])
    expect(faults.at(-1)).toMatchObject({ state: 'closed', event: replaced.id })
    expect(health.findLast(({ part }) => part === replaced.part)!.status).toMatch(/healthy|unknown/)
  })

  it('once commissioned assesses at once, even when it reads replacements in and before its history', async () => {
    const replaced = act(learning[0].start, { kind: 'part-replaced', component: null })
    const earlier = act(learning[0].start - DAY_MICROS, { kind: 'part-replaced', component: null })
    const origin = { source: 'test', position: 0, receivedMicros: Date.now() * 1000 }
    async function* history() {
      yield [
        { kind: 'event', event: replaced, origin } as const,
        ...learning.map((frame) => ({ kind: 'frame', frame, origin }) as const),
      ]
    }
    const survey = { sensors: [], frames: 0 } as never
    const request = { base: bundle, baselineMicros, survey, description: '', rebuild: '', budgetPerTrainDay: 1 }
    const pilot = await buildTopology((await commission({ ...request, history: history() })).bundle, { baselineMicros })
    const { faults, health } = await runEmbedded(pilot.topology, [earlier, replaced, ...onset, ...sick])
    expect(named(faults)).toEqual([fault])
    expect(health).toEqual((await runEmbedded(pilot.topology, [...onset, ...sick])).health)
    expect(health.filter(({ reason }) => /learn/i.test(reason ?? ''))).toEqual([])
    const readLater = await runEmbedded(pilot.topology, [...onset.slice(0, 4), earlier, ...onset.slice(4), ...sick])
    expect(readLater.health).toEqual(health)
    expect(readLater.faults.at(-1)).toMatchObject({ state: 'open', condition: faults[0].condition })
  })
})
