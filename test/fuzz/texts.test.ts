import { deepStrictEqual, ok } from 'node:assert'
import { readFileSync } from 'node:fs'
import avsc from 'avsc'
import { formatBif, parseBif } from '../../algorithms/bayes/bif.ts'
import { parseFaultSpec } from '../../cli/fault-spec.ts'
import { parseMapping, recordMapper } from '../../ingest/index.ts'
import { parseDurationMicros, parseInstantMicros } from '../../schemas/time.ts'
import { loadPlant } from '../../simulator/plants.ts'
import { valueDecoder } from '../../workflows/bridge/decoder.ts'
import { Joiner } from '../../workflows/bridge/joiner.ts'
import { damageBytes, damageJson, damageText } from './damage.ts'
import { fuzz } from './fuzz.ts'

const networks = ['pgmpy', 'pyagrum'].map((name) =>
  readFileSync(new URL(`../algorithms/bayes/fixtures/${name}.bif`, import.meta.url), 'utf8'),
)

fuzz('BIF', 1000, (random) => {
  const network = parseBif(damageText(random.pick(networks), random))
  ok(network.nodes.every(({ table }) => table.every((probability) => probability >= 0 && probability <= 1)))
  deepStrictEqual(parseBif(formatBif(network)).nodes.length, network.nodes.length)
})

fuzz('durations', 1000, (random) => {
  const micros = parseDurationMicros(damageText(random.pick(['400s', '1.5h', '1d12h', '15 min']), random))
  ok(Number.isSafeInteger(micros) && micros > 0)
})

fuzz('instants agree with Date', 2000, (random) => {
  const text = damageText(random.pick(['2026-03-01', '2024-02-29T08:30:00Z', '2026-03-01T08:30:59.250+05:30']), random)
  const micros = parseInstantMicros(text)
  ok(Math.abs(micros / 1000 - Date.parse(text.trim().toUpperCase().replace(' ', 'T'))) <= 1)
})

const plant = await loadPlant('running-gear')

fuzz('fault specs', 1000, (random) => {
  const text = damageText('wear,train=2,part=car3/bogie1,component=A1,at=10d,size=1', random)
  const { fault } = parseFaultSpec(text, [plant], { cars: 4, durationMicros: 1e12 })
  ok([fault.trainNumber, fault.onsetMicros, fault.size ?? 0].every(Number.isFinite))
})

const mapRecord = recordMapper(
  parseMapping(
    `version: 1
time: { column: millis, rateHz: 10 }
train: { column: unit }
part: { template: 'car{place.car}' }
channels: { bc: { column: bar, unit: bar }, speed: { unit: km/h } }`,
    'mapping.yaml',
  ),
)
const reading = { millis: 1_772_352_000_000, unit: 'T1', place: { car: 3 }, bar: [0.25, 0.5], speed: 80 }
const readingSchema = {
  type: 'record',
  name: 'Reading',
  fields: Object.entries({
    millis: 'long',
    unit: 'string',
    place: { type: 'map', values: 'int' },
    bar: { type: 'array', items: ['null', 'double'] },
    speed: 'float',
  }).map(([name, type]) => ({ name, type })),
}
const asAvro = avsc.Type.forSchema(readingSchema as avsc.Schema).toBuffer(reading)
const decode = { json: valueDecoder(undefined, undefined), avro: valueDecoder(undefined, readingSchema) }
const joiner = new Joiner([])

fuzz("the bridge's records", 3000, async (random) => {
  const value = await random.pick([
    () => decode.json(Buffer.from(damageText(JSON.stringify(reading), random))),
    () => decode.json(Buffer.from(JSON.stringify(damageJson(reading, random)))),
    () => decode.avro(damageBytes(asAvro, random)),
  ])()
  const { frames } = mapRecord(value)
  ok(joiner.join([{ frames, rejections: [] }], [], Infinity).frames.length <= frames.length)
})
