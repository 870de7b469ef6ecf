import { readFileSync, writeFileSync } from 'node:fs'
import { expect, it } from 'vitest'
import { EmbeddedDriver } from '../../runtime/embedded.ts'
import type { Label } from '../../schemas/label.ts'
import { emptyBundle } from '../../topologies/subsystem.ts'
import {
  describeInspections,
  openAtAfterInspections,
  sickAfterInspections,
} from '../../workflows/commission/inspected.ts'
import { StrengthRecord } from '../../workflows/commission/strength-record.ts'
import { compare } from '../../workflows/compare.ts'
import { inspectionsIn } from '../../workflows/inspections.ts'
import { workspace } from '../support/cli.ts'
import { around, at, frameAt, gauge } from '../support/gauge.ts'

const labelOf = (train: string, status: Label['status'], from = 10, to = 20): Label => {
  const condition = status === 'healthy' ? null : 'wear'
  return {
    train,
    part: 'car1/bogie1',
    component: 'A1',
    condition,
    status,
    fromMicros: at(from),
    toMicros: at(to),
    group: train,
  }
}

/** Each train's evidence rises for ten seconds, to 0.07 over its level. */
function historyOf(levels: Record<string, number>) {
  const origin = { source: 'test', position: 0, receivedMicros: Date.now() * 1000 }
  return Object.entries(levels).map(([train, level]) => {
    const frame = frameAt(0, [...around(0, 10), ...around(level, 10), ...around(0, 20)], { train })
    return { kind: 'frame', frame, origin } as const
  })
}

async function partsOf(levels: Record<string, number>, labels: Label[]) {
  const record = new StrengthRecord(inspectionsIn(labels))
  await new EmbeddedDriver(gauge(), { observe: record.observe }).run(historyOf(levels))
  return record.parts
}

it('joins the stages of a confirmed fault, and holds a part sound until its next finding', () => {
  const labels = [
    labelOf('T', 'faulty', 60, 70),
    labelOf('T', 'healthy'),
    labelOf('T', 'degraded', 50, 60),
    labelOf('T', 'unknown'),
  ]
  expect(inspectionsIn(labels)).toMatchObject([
    { result: 'sound', fromMicros: at(10), toMicros: at(50) },
    { result: 'confirmed', fromMicros: at(50), toMicros: at(70) },
  ])
})

it('silences the false faults that are weaker than every confirmed one, and compare shows it', async () => {
  const levels = { false: 1.125, strong: 1.8, real: 1.5 }
  const labels = [labelOf('false', 'healthy'), labelOf('strong', 'healthy'), labelOf('real', 'faulty')]
  const parts = await partsOf(levels, labels)
  const openAt = openAtAfterInspections(parts, ['wear'], {})
  expect(openAt).toEqual({ wear: 1.26 })
  expect(describeInspections(parts, 3, openAt).verdict).toMatch(/keep 1 of 1 confirmed .* silence 1 of 2 /)
  const suspected = new Map([[parts[1], 'wear']])
  expect([...sickAfterInspections(parts, suspected).keys()].map(({ train }) => train)).toEqual(['real'])

  const bundle = emptyBundle('gauge')
  const candidate = gauge({ ...bundle, manifest: { ...bundle.manifest, openAt } })
  async function* batches() {
    yield historyOf(levels)
  }
  expect(await compare(gauge(), candidate, { batches: batches(), events: [], labels })).toMatchObject({
    current: { inspected: { confirmed: { raised: 1, of: 1 }, sound: { raised: 2, of: 2 } } },
    candidate: { inspected: { confirmed: { raised: 1, of: 1 }, sound: { raised: 1, of: 2 } } },
    lost: [{ train: 'false', finding: 'nothing-found' }],
  })
})

it("lowers a budget's threshold that would lose a confirmed fault", async () => {
  const parts = await partsOf({ real: 1.235 }, [labelOf('real', 'faulty')])
  expect(openAtAfterInspections(parts, ['wear'], { wear: 1.9 })).toEqual({ wear: 1.3 })
})

it('takes findings alone into train, commission and compare, from the command line', async () => {
  using here = workspace()
  await here.run(
    'simulate --topology running-gear --cars 2 --duration 4d --out sim --fault wear,component=A1,at=2d,size=1',
  )
  const [header, ...rows] = readFileSync(here.pathOf('sim/running-gear.labels.csv'), 'utf8').split('\n')
  const findings = [header, ...rows.filter((row) => row.includes(',faulty,'))].join('\n')
  writeFileSync(here.pathOf('findings.csv'), findings)
  writeFileSync(here.pathOf('other.csv'), findings.replaceAll('sim-001', 'another'))
  const history = 'running-gear sim/running-gear.avro --baseline 1d'

  const trained = await here.run(`train ${history} --labels findings.csv --out pilot`)
  expect(trained.stdout).toMatch(/the shipped one was kept[^\n]+ 1 had a fault[^\n]+keep 1 of 1 confirmed/)
  expect(trained.stdout).toMatch(/\nBundle: running-gear \w+\n[^]+Method: .+ paper "Health Assessment/)
  const [compared, refused] = await Promise.all([
    here.run(`compare ${history} --labels findings.csv --candidate pilot`),
    here.run(`commission ${history} --labels other.csv --out other`),
  ])
  expect(compared.stdout).toContain('Of 1 confirmed faults, the candidate opens 1 in time')
  expect(refused.stderr).toContain('No label is about a part that was assessed')
})
