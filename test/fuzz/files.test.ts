import { deepStrictEqual, ok } from 'node:assert'
import { mkdtempDisposableSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { afterAll } from 'vitest'
import { type Mapping, openFiles, parseMapping, readEvents, readLabels } from '../../ingest/index.ts'
import { parseWallTime } from '../../ingest/rows/dates.ts'
import { numberReader } from '../../ingest/rows/numbers.ts'
import { InputError } from '../../schemas/errors.ts'
import { eventSchema } from '../../schemas/event.ts'
import { fixture, RECEIVED_MICROS } from '../ingest/files.ts'
import { MAPPED_TABLE, MAPPING } from '../releases/stories.ts'
import { eventAt } from '../support/gauge.ts'
import { damageBytes, damageJson, damageText } from './damage.ts'
import { fuzz } from './fuzz.ts'

const scratch = mkdtempDisposableSync(join(tmpdir(), 'wheeltapper-fuzz-'))
afterAll(() => scratch.remove())

function saved(content: string | Buffer, name = 'input') {
  writeFileSync(join(scratch.path, name), content)
  return join(scratch.path, name)
}

/** A few hundred bytes cannot honestly hold more. */
const MOST_SAMPLES = 1 << 20

async function readAll(content: string | Buffer, mapping?: Mapping) {
  const files = await openFiles([saved(content)], { mapping, receivedMicros: RECEIVED_MICROS })
  try {
    let samples = 0
    for await (const batch of files.batches) {
      for (const input of batch) {
        samples += input.kind === 'frame' ? input.frame.channels.reduce((sum, c) => sum + c.samples.length, 1) : 1
      }
      ok(samples < MOST_SAMPLES, 'it gave samples without end')
    }
  } finally {
    files.close()
  }
}

const fixturesOf = (ending: string) =>
  readdirSync(fixture('.')).flatMap((name) => (name.endsWith(ending) ? [readFileSync(fixture(name))] : []))
const [containers, parquets] = [fixturesOf('.avro'), fixturesOf('.parquet')]

fuzz('Avro containers', 400, (random) => {
  const good = random.pick(containers)
  return readAll(damageBytes(good, random, random.pick([4, good.indexOf(good.subarray(-16)) + 16])))
})

fuzz('Parquet', 100, (random) => readAll(damageBytes(random.pick(parquets), random, 4)))

const rows = (line: (minute: number) => string) => [0, 1, 2, 3, 4].map(line).join('\n')
const TABLES = [
  `time,train,part,speed [km/h],A1.temperature [Cel]\n${rows((n) => `2026-03-01T08:0${n}:00Z,T1,car1,8${n}.5,"3${n}"`)}`,
  `time;speed [km/h]\r\n${rows((n) => `177235200${n};1.00${n},5`)}`,
  `time\tx [1]\n${rows((n) => `13 Mar 2026 8:0${n} pm +01:00\t-${n}e-3`)}`,
]

fuzz('CSV', 500, (random) => {
  const text = damageText(random.pick(TABLES), random)
  return readAll(random.next() < 0.15 ? damageBytes(gzipSync(text), random, 2) : text)
})

fuzz('a mapping, and the table that it describes', 400, async (random) => {
  const mapping =
    random.next() < 0.5
      ? damageText(MAPPING, random)
      : JSON.stringify(damageJson(parseMapping(MAPPING, 'mapping.yaml'), random))
  const table = random.next() < 0.3 ? damageText(MAPPED_TABLE, random) : MAPPED_TABLE
  await readAll(table, parseMapping(mapping, 'mapping.yaml'))
})

fuzz('labels and events', 300, (random) => {
  const labels = 'train,part,from,to,condition,component,status,group\nT1,car1,2026-03-01,2026-03-02,wear,A1,faulty,g\n'
  const event = eventSchema.display(eventAt(0, { kind: 'part-replaced' }))
  return random.pick([
    () => readLabels(saved(damageText(labels, random))),
    () => readEvents(saved(JSON.stringify(damageJson(event, random)), 'events.jsonl')),
  ])()
})

fuzz('dates agree with Date', 4000, (random) => {
  const iso = new Date(random.uniform(0, 4e12)).toISOString()
  const text = damageText(iso, random)
  const time = parseWallTime(text, random.pick(['iso', 'day-first', 'month-first', 'year-first'] as const))
  ok(time || text !== iso)
  if (!time) throw new InputError('bad-row', '')
  const micros = time.wallMicros - (time.offsetMicros ?? 0)
  ok(Number.isFinite(micros))
  if (/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/.test(text)) deepStrictEqual(micros, Date.parse(text) * 1000)
})

const readNumber = { '.': numberReader('x', '.'), ',': numberReader('x', ',') }

fuzz('numbers agree with Number', 4000, (random) => {
  const value = random.normal() * 10 ** random.integer(12)
  const text = damageText(
    random.pick([String(value), value.toFixed(random.integer(9)), value.toExponential(3)]),
    random,
  )
  const mark = random.pick(['.', ','] as const)
  const cell = mark === '.' ? text : text.replace('.', ',')
  const read = readNumber[mark].read(cell)
  const problem = Number.isNaN(read) && readNumber[mark].problemWith(cell)
  if (problem) throw new InputError('bad-cell', problem)
  if (/^-?\d+(\.\d+)?(e[+-]?\d+)?$/.test(text)) deepStrictEqual(read, Number(text))
})
