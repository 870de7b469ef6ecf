// A bogie's recent readings in the sensor's own unit, which a fault shows.
import * as avro from '../../schemas/avro.ts'
import type { Compared } from './baseline.ts'
import { BAND_CENTRES_HZ, BAND_EDGES_HZ, changeOf, less, type Spectra, spectraSchema } from './spectra.ts'

/** Wide bands, in each of which the RMS is kept. */
export const RANGES_HZ = [
  [1, 3],
  [3, 6],
  [6, 12],
  [12, 40],
] as const
const KEPT = { windows: 36, blocks: 20 }

export const historySchema = avro.record('SuspensionHistory', {
  /** For each window in turn: its end, and the hunting band's RMS on this bogie and on its sibling, or -1. */
  hunting: avro.array(avro.double),
  /** Each curve has an RMS for each range. */
  blocks: avro.array(
    avro.record('BlockRms', {
      endMicros: avro.double,
      own: avro.float32Array,
      expected: avro.nullable(avro.float32Array),
      sibling: avro.nullable(avro.float32Array),
      peers: avro.nullable(avro.float32Array),
    }),
  ),
  /** Of the last block. */
  recent: avro.nullable(spectraSchema),
  expectedDb: avro.nullable(avro.float32Array),
  sibling: avro.nullable(avro.string),
  hasBaseline: avro.boolean,
})
export type History = avro.Infer<typeof historySchema>

export function noHistory(): History {
  return { hunting: [], blocks: [], recent: null, expectedDb: null, sibling: null, hasBaseline: false }
}

const RANGE_OF_BAND = BAND_CENTRES_HZ.map((hz) => RANGES_HZ.findIndex(([, highHz]) => hz < highHz))

function rmsOf(levelsDb: Float32Array): Float32Array {
  const powers = new Float32Array(RANGES_HZ.length)
  for (let band = 0; band < levelsDb.length; band++)
    powers[RANGE_OF_BAND[band]] +=
      Math.exp((Math.LN10 / 10) * levelsDb[band]) * (BAND_EDGES_HZ[band + 1] - BAND_EDGES_HZ[band])
  return powers.map(Math.sqrt)
}

/** What a sound bogie would read on this track, from the best reference that there is. */
function expectedDbOf(spectra: Spectra, normal: Spectra | undefined): Float32Array | null {
  const excessDb =
    changeOf('toPeersDb', spectra, normal) ??
    changeOf('toSiblingDb', spectra, normal) ??
    changeOf('levelsDb', spectra, normal) ??
    spectra.toPeersDb ??
    spectra.toSiblingDb
  return excessDb && less(spectra.levelsDb, excessDb)
}

export function remember(history: History, { own, sibling, block, reference }: Compared): void {
  const { hunting, blocks } = history
  // In the late lane, time can go back.
  if (own.endMicros < (hunting.at(-3) ?? 0)) hunting.length = 0
  if (hunting.push(own.endMicros, own.huntingRms, sibling?.huntingRms ?? -1) > 3 * KEPT.windows) hunting.splice(0, 3)
  if (!block) return
  const { levelsDb, toSiblingDb, toPeersDb } = block.spectra
  const expectedDb = expectedDbOf(block.spectra, reference)
  if (own.endMicros < (blocks.at(-1)?.endMicros ?? 0)) blocks.length = 0
  blocks.push({
    endMicros: own.endMicros,
    own: rmsOf(levelsDb),
    expected: expectedDb && rmsOf(expectedDb),
    sibling: toSiblingDb && rmsOf(less(levelsDb, toSiblingDb)),
    peers: toPeersDb && rmsOf(less(levelsDb, toPeersDb)),
  })
  if (blocks.length > KEPT.blocks) blocks.shift()
  history.recent = block.recent
  history.expectedDb = expectedDbOf(block.recent, reference)
  history.sibling = block.sibling
  history.hasBaseline = reference !== undefined
}
