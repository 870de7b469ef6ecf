import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { readEvents, readLabels, writeLabels } from '../../ingest/index.ts'
import { eventSchema, type MaintenanceEvent } from '../../schemas/event.ts'
import type { Label } from '../../schemas/label.ts'
import { fileOf, folderOf, readPath, START_MICROS, tableAt } from './files.ts'

it('writes labels that read back, run no formula, and are not taken for readings', async () => {
  const span = { part: 'p', fromMicros: START_MICROS + 1, toMicros: START_MICROS + 1e6 }
  const labels: Label[] = [
    { ...span, train: '=1+1', condition: null, component: null, status: 'healthy', group: 'a, "b"' },
    { ...span, train: 't', condition: 'wear', component: 'A1', status: 'faulty', group: 't' },
  ]
  const folder = folderOf({ 'a.csv': tableAt([0]) })
  await writeLabels(join(folder, 'labels.csv'), labels)
  expect(await readLabels(join(folder, 'labels.csv'))).toEqual(labels)
  expect(readFileSync(join(folder, 'labels.csv'), 'utf8')).toContain(`\n"'=1+1",`)
  expect((await readPath(folder)).notes).toEqual([expect.stringContaining('holds labels')])
})

it.each([
  ['t,p,2026-03-02,2026-03-01,healthy', /line 2: "to" is before "from"/],
  ['t,p,2026-03-01,2026-03-02,bad', /line 2: The status "bad" is not one of/],
  ['t,p,01/03/2026,2026-03-02,healthy', /line 2: "01\/03\/2026" under "from" could have its day and month/],
  ['t,p,2026-03-01', /line 2: The row has 3 cells/],
])('refuses the label %s', async (row, message) => {
  await expect(readLabels(fileOf(`train,part,from,to,status\n${row}`))).rejects.toThrow(message)
})

const replaced: MaintenanceEvent = {
  id: 'e1',
  kind: 'part-replaced',
  train: 't',
  part: 'p',
  topology: 'running-gear',
  component: 'A1',
  fault: null,
  effective: START_MICROS,
  recorded: START_MICROS,
  by: 'Ann',
  note: null,
  until: null,
  finding: null,
}

it('reads events as they are printed, in order of effect', async () => {
  const later = { ...replaced, id: 'e2', effective: START_MICROS + 1000 }
  const lines = [later, replaced].map((event) => JSON.stringify(eventSchema.display(event)))
  expect(await readEvents(fileOf(`${lines.join('\r\n\r\n')}\n`))).toEqual([replaced, later])
  expect(await readEvents(fileOf(''))).toEqual([])
})

it('reads events from a table, and gives each the same id every time', async () => {
  const text = 'Kind;Train;Part;Topology;Component;Effective;By\npart-replaced;t;p;running-gear;A1;01.03.2026 08:00;Ann'
  const [event] = await readEvents(fileOf(text))
  expect({ ...event, id: 'e1' }).toEqual(replaced)
  expect(await readEvents(fileOf(text))).toEqual([event])
})

it.each([
  ['{"kind":"part-replaced","train":"t","by":"A","effective":"2026-03-01"}', /line 1: .* needs part and topology/],
  ['\n{"componnet":"A1"}', /line 2: An event has no field "componnet"/],
  ['{"kind":', /line 1: This is not JSON/],
  ['kind,train,by\nwheels-reprofiled,t,A', /no column "effective"/],
])('refuses the events %j', async (text, message) => {
  await expect(readEvents(fileOf(text))).rejects.toThrow(message)
})
