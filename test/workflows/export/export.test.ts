import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { expect, it } from 'vitest'
import { type FeedEntry, runEmbedded } from '../../../runtime/embedded.ts'
import { faultSchema } from '../../../schemas/fault.ts'
import { healthSchema } from '../../../schemas/health.ts'
import { noProgress } from '../../../schemas/progress.ts'
import { HOUR_MICROS, SECOND_MICROS } from '../../../schemas/time.ts'
import { changesInFolder, exportHistory, type ExportRequest } from '../../../workflows/export/index.ts'
import { RecordFile } from '../../../workflows/record-file.ts'
import { workspace } from '../../support/cli.ts'
import { around, at, eventAt, frameAt, gauge, secondsOf } from '../../support/gauge.ts'
import { hasPrometheus, prometheusWith } from './prometheus.ts'

async function writeAnalysis(folder: string, feed: FeedEntry[]) {
  const { health, faults } = await runEmbedded(
    gauge(undefined, { hot: { channel: 'oil', above: 90, for: '50s' } }),
    feed,
  )
  mkdirSync(folder, { recursive: true })
  await using healthFile = await RecordFile.create(`${folder}/health.jsonl`, healthSchema)
  await using faultFile = await RecordFile.create(`${folder}/faults.jsonl`, faultSchema)
  await healthFile.append(health)
  await faultFile.append(faults)
  return faults
}

async function exported(feed: FeedEntry[], options: Partial<ExportRequest> = {}) {
  using here = workspace()
  const records = await writeAnalysis(here.pathOf('out'), feed)
  const [out, notes] = [here.pathOf('history.om'), [] as string[]]
  const request = { changes: changesInFolder(here.pathOf('out')), out, fleet: 'f', progress: noProgress }
  const result = await exportHistory({ ...request, note: (text) => notes.push(text), ...options })
  return { ...result, records, notes, lines: readFileSync(out, 'utf8').split('\n') }
}

it.skipIf(!hasPrometheus)("answers a range query on a real Prometheus with the console's series", async () => {
  using here = workspace()
  const odd = 'T"2\\\n} 9 ü'
  // One train after the other, so the records are not in order of time. The second goes silent after ten minutes.
  const [fault] = await writeAnalysis(here.pathOf('out'), [
    frameAt(0, [...around(0, 1000), ...around(2, 1000), ...around(0, 1601)]),
    frameAt(0, around(0, 601), { train: odd }),
  ])
  const { stdout } = await here.run('export out --out history.om --json')
  expect(JSON.parse(stdout)).toMatchObject({ fleet: 'history-out', stepSeconds: 60, to: '2026-01-01T01:00:00.000Z' })
  await using prometheus = await prometheusWith(here.pathOf('history.om'))
  const range = (query: string) => prometheus.range(query, at(0), at(3600), '600s')

  const parts = await range('max by (train, status) (wheeltapper_train_parts{fleet="history-out"}) > 0')
  expect(parts.map(({ metric, values }) => [metric.train, metric.status, Object.keys(values).join()])).toEqual([
    ['T1', 'faulty', '1200,1800'],
    [odd, 'healthy', '0,600,1200,1800,2400'],
    ['T1', 'healthy', '0,600,2400,3000,3600'],
    [odd, 'stale', '3000,3600'],
  ])
  for (const name of ['wheeltapper_fault_open', 'wheeltapper:fault_open']) {
    expect(await range(name)).toEqual([
      { metric: expect.objectContaining({ id: fault.id, component: 'A1' }), values: { 1200: 1, 1800: 1 } },
    ])
  }
  expect(await range('max(wheeltapper_train_data_age_seconds) > 0')).toMatchObject([{ values: { 3600: 3000 } }])
  // The dashboards' list of fleets.
  expect(await range('up{job=~"wheeltapper-.*"}')).toMatchObject([{ metric: { fleet: 'history-out' } }])
})

it('keeps each family and each series together, in order of time, as OpenMetrics demands', async () => {
  const { lines, samples, series } = await exported([frameAt(0, [...around(0, 200), ...around(2, 200)])])
  const points = lines.filter((line) => /^\w/.test(line)).map((line) => /^(.*) \S+ (\d+)$/.exec(line)!)
  const starts = points.filter(([, name], index) => name !== points[index - 1]?.[1])
  expect([points.length, starts.length, lines.slice(-2)]).toEqual([samples, series, ['# EOF', '']])
  points.forEach((point, index) => starts.includes(point) || expect(+point[2] - +points[index - 1][2]).toBe(60))
})

it('does not leave a fault open when the replacement that closed it is dated before its opening', async () => {
  // The fault begins at 100 s and opens at 150 s.
  const replaced = eventAt(120, { kind: 'part-replaced' })
  const hot = frameAt(0, { 'A1.level': around(0, 200), oil: [...around(20, 100), ...around(95, 100)] })
  const { lines, records } = await exported([
    hot,
    replaced,
    frameAt(200, { 'A1.level': around(0, 400), oil: around(20, 400) }),
  ])
  expect(records.map(({ state }) => state)).toEqual(['open', 'closed'])
  expect(
    lines.filter((line) => line.startsWith('wheeltapper_fault_open{') && line.endsWith(`${at(600) / 1e6}`)),
  ).toEqual([])
})

it('withholds the last three hours, on which the alert rules could fire', async () => {
  const hoursAgo = (hours: number) => frameAt(Math.round(secondsOf(Date.now() * 1000)) - hours * 3600, around(2, 5))
  const { toMicros, notes } = await exported([hoursAgo(4), hoursAgo(1)])
  expect(Date.now() * 1000 - toMicros).toBeGreaterThanOrEqual(3 * HOUR_MICROS)
  expect(notes).toEqual([expect.stringContaining('left out')])
  await expect(exported([hoursAgo(1)])).rejects.toThrow('too recent')
})

it('refuses what Prometheus could not show, or would take for live data', async () => {
  const feed = [frameAt(0, around(0, 5)), frameAt(30 * 86_400, around(0, 5))]
  await expect(exported(feed, { stepMicros: HOUR_MICROS })).rejects.toThrow('up to the 5m')
  await expect(exported(feed, { stepMicros: SECOND_MICROS })).rejects.toThrow('a million steps')
  await expect(exported(feed, { fleet: '' })).rejects.toThrow('live data')
  await expect(exported(feed, { toMicros: at(-1) })).rejects.toThrow('No record lies between')
  await expect(exported([])).rejects.toThrow('no health records')
  using here = workspace()
  writeFileSync(here.pathOf('health.jsonl'), '{"train":"T1"}\n')
  await expect(exported([], { changes: changesInFolder(here.pathOf('.')) })).rejects.toThrow('health.jsonl line 1')
})
