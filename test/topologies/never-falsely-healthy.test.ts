// What must hold in every topology, whatever its data does and whatever people record.
import * as fc from 'fast-check'
import { beforeAll, describe, expect, it } from 'vitest'
import { Random } from '../../algorithms/random.ts'
import type { Topology } from '../../operators/topology.ts'
import { EmbeddedDriver, RESTART } from '../../runtime/embedded.ts'
import type { MaintenanceEvent } from '../../schemas/event.ts'
import type { Fault } from '../../schemas/fault.ts'
import { type Frame, sampleCountOf } from '../../schemas/frame.ts'
import type { Health } from '../../schemas/health.ts'
import type { StateRecord } from '../../schemas/state.ts'
import { DAY_MICROS } from '../../schemas/time.ts'
import { loadTopologies } from '../../workflows/topologies.ts'
import { eventAt } from '../support/gauge.ts'
import { CASES } from './cases.ts'

const ACTS = ['none', 'acknowledge', 'shelve', 'confirm', 'dismiss', 'replace', 'replace-sensor', 'backdate'] as const
const stretches = fc.array(
  fc.record({
    data: fc.constantFrom('sick', 'sick', 'sound', 'sound', 'dead'),
    probe: fc.constantFrom(20, 20, 20, 95, 130),
    act: fc.constantFrom(...ACTS),
  }),
  { minLength: 4, maxLength: 7 },
)

describe.each(CASES)('$name', ({ name, baselineMicros, stretchMicros, simulate, fault }) => {
  const [part] = fault.split(' ')
  let topology: Topology
  let state: StateRecord[]
  let data: Record<'sick' | 'sound' | 'dead', Frame[]>
  let sensor: string
  const met = new Set<string>()

  beforeAll(async () => {
    const limits = { probe: { channel: 'probe', above: 90, for: '1ms' } }
    ;[{ topology }] = await loadTopologies([name], { baselineMicros, options: { [name]: { limits } } })
    const [sick, sound] = [simulate('sick'), simulate('sound')]
    const onsetMicros = sick[0].start + stretchMicros[0]
    const driver = new EmbeddedDriver(topology)
    await driver.run(sick.filter(({ start }) => start < onsetMicros))
    state = driver.state()
    const later = (frames: Frame[]) => frames.filter(({ start }) => start >= onsetMicros + stretchMicros[1])
    const blank = (frame: Frame) => ({
      ...frame,
      channels: frame.channels.map((channel) => ({ ...channel, samples: channel.samples.map(() => Number.NaN) })),
    })
    data = { sick: later(sick), sound: later(sound), dead: later(sound).map(blank) }
    sensor = sick[0].channels.find((channel) => /^(A1\.(temp|acc)|lateral|bc|ia)/.test(channel.name))!.name
  }, 120_000)

  it('keeps its promises under random data and events', async () => {
    const spanMicros = Math.ceil((data.sick.at(-1)!.start - data.sick[0].start + 1) / DAY_MICROS) * DAY_MICROS
    await fc.assert(
      fc.asyncProperty(stretches, fc.nat(), async (story, seed) => {
        const random = new Random(seed)
        const driver = new EmbeddedDriver(topology, { state })
        const faults = new Map<string, Fault>()
        const restarted = new Set<string>()
        const latest = new Map<string, Health>()
        const openOn = (where: string) =>
          [...faults.values()].filter((each) => each.part === where && each.state !== 'closed')
        const expectFaultyExplained = () => {
          for (const { status, reason, part: where } of latest.values()) {
            if (status !== 'faulty' || openOn(where).some(({ condition }) => condition !== 'sensor')) continue
            expect(reason).toContain('dismissed')
            met.add('faulty though dismissed')
          }
        }
        const take = ({ faults: records, health }: { faults: Fault[]; health: Health[] }) => {
          for (const record of records) faults.set(record.id, record)
          for (const record of health) latest.set(record.part, record)
          expectFaultyExplained()
        }

        for (const [turn, { data: kind, probe, act }] of story.entries()) {
          const frames = data[kind].map((frame) => {
            const samples = new Float32Array(Math.min(2, sampleCountOf(frame))).fill(frame.part === part ? probe : 20)
            const channels = [...frame.channels, { name: 'probe', unit: 'Cel', samples }]
            return { ...frame, start: frame.start + turn * spanMicros, channels }
          })
          let readings = 0
          for (const frame of frames) {
            const output = await driver.run(random.next() * frames.length < 2 ? [RESTART, frame] : [frame])
            expect(output.rejected).toEqual([])
            take(output)
            if (frame.part === part) readings += frame.channels.at(-1)!.samples.length
            if (probe > 90 && readings >= 2) expect(latest.get(part)!.status).toMatch(/degraded|faulty/)
            for (const closed of output.faults.filter((record) => record.state === 'closed')) {
              expect(closed.severity).not.toBe('urgent')
              if (closed.condition === 'probe') expect(probe).toBe(20)
              else if (closed.condition === 'sensor') expect(kind).not.toBe('dead')
              else if (closed.component !== 'probe') expect([kind, restarted.has(closed.id)]).toEqual(['sound', false])
              met.add('closed by evidence')
            }
          }

          const open = openOn(part)
          if (open.length === 0 || act === 'none') continue
          const target = random.pick(open)
          const nowMicros = frames.at(-1)!.start + frames.at(-1)!.durationMicros
          const fields: Record<typeof act, Partial<MaintenanceEvent> & Pick<MaintenanceEvent, 'kind'>> = {
            acknowledge: { kind: 'fault-acknowledged' },
            shelve: { kind: 'fault-shelved', until: nowMicros + DAY_MICROS, note: 'Later' },
            confirm: { kind: 'inspection-finding', finding: 'confirmed' },
            dismiss: { kind: 'inspection-finding', finding: 'nothing-found' },
            replace: { kind: 'part-replaced' },
            'replace-sensor': { kind: 'part-replaced', component: sensor },
            backdate: { kind: 'part-replaced', effective: Math.min(...open.map(({ since }) => since)) - 1 },
          }
          const place = { train: target.train, part, topology: name, fault: target.id }
          const output = await driver.run([
            eventAt(turn, { ...place, effective: nowMicros, recorded: nowMicros, ...fields[act] }),
          ])
          take(output)
          const closed = output.faults.filter((record) => record.state === 'closed')
          if (act === 'dismiss') expect(closed.map(({ id }) => id)).toEqual([target.id])
          else if (act === 'replace') expect(openOn(part)).toEqual([])
          else if (act === 'replace-sensor')
            expect(closed.filter(({ condition }) => !/sensor|anomaly/.test(condition))).toEqual([])
          else expect(closed).toEqual([])
          if (fields[act].kind === 'part-replaced') for (const { id } of open) restarted.add(id)
        }
      }),
      { seed: 1, numRuns: 10, endOnFailure: true },
    )
    expect([...met].sort()).toEqual(['closed by evidence', 'faulty though dismissed'])
  })
})
