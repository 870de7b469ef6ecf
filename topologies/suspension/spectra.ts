// The spectra by which a bogie is judged. Training and service share all of this.
import { BandSpectrum } from '../../algorithms/signal/band-spectrum.ts'
import { mean, median } from '../../algorithms/statistics.ts'
import * as avro from '../../schemas/avro.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'

export const WINDOW_SECONDS = 5
export const WINDOW_MICROS = WINDOW_SECONDS * SECOND_MICROS
/** A segment ends at each second of a window, so the first reaches a second back into the window before. */
export const SEGMENT_SECONDS = 2
export const DAMPER_RATE_HZ = 100
export const HUNTING_RATE_HZ = 40

export const BAND_COUNT = 32
/** Half a hertz wide up to 7.25 Hz, which is all that a segment resolves, and then in equal ratios up to 40 Hz. */
export const BAND_EDGES_HZ = Array.from({ length: BAND_COUNT + 1 }, (_, edge) =>
  edge <= 13 ? 0.75 + edge / 2 : 7.25 * (40 / 7.25) ** ((edge - 13) / (BAND_COUNT - 13)),
)
export const BAND_CENTRES_HZ = BAND_EDGES_HZ.slice(1).map(
  (highHz, band) => Math.round(50 * (BAND_EDGES_HZ[band] + highHz)) / 100,
)

/** For a whole number of samples a second. */
export function bandSpectrumAt(rateHz: number): BandSpectrum {
  return new BandSpectrum(SEGMENT_SECONDS * rateHz, rateHz, BAND_EDGES_HZ)
}

/** In dB over 1 (m/s²)²/Hz. */
export function decibelsOf(densities: Float32Array): Float32Array {
  return densities.map((density) => 10 * Math.log10(density + 1e-10))
}

export function less(first: Float32Array, second: Float32Array): Float32Array {
  const difference = new Float32Array(BAND_COUNT)
  for (let band = 0; band < BAND_COUNT; band++) difference[band] = first[band] - second[band]
  return difference
}

/** A bogie's levels in dB over some running at one speed, and how they differ from others' on the same track. */
export const spectraSchema = avro.record('Spectra', {
  speedKmh: avro.double,
  /** How many windows the average is worth. */
  windows: avro.double,
  /** The share of them that did not follow another at this speed. In those, the bogies cover different track. */
  brokenShare: avro.double,
  /** The bogies at the same end of other cars. */
  peers: avro.array(avro.string),
  levelsDb: avro.float32Array,
  toSiblingDb: avro.nullable(avro.float32Array),
  toPeersDb: avro.nullable(avro.float32Array),
  siblingToPeersDb: avro.nullable(avro.float32Array),
  /** With the sibling. Null where the delay between them is not known. */
  coherency: avro.nullable(avro.float32Array),
})
export type Spectra = Readonly<avro.Infer<typeof spectraSchema>>
export type Curve = 'levelsDb' | 'toSiblingDb' | 'toPeersDb' | 'siblingToPeersDb'

export function hasSameCompany(first: Spectra, second: Spectra): boolean {
  return !first.toSiblingDb === !second.toSiblingDb && first.peers.join() === second.peers.join()
}

/** How a curve has moved since the baseline. Null where either lacks it, or the peers are others. */
export function changeOf(curve: Curve, recent: Spectra, normal: Spectra | undefined): Float32Array | null {
  const [now, before] = [recent[curve], normal?.[curve]]
  if (!normal || !now || !before || (curve.includes('Peers') && !hasSameCompany(recent, normal))) return null
  return less(now, before)
}

/** One car's levels: of the bogie at the end that is being judged, and of its sibling. */
export interface CarLevels {
  readonly own: Float32Array
  readonly sibling?: Float32Array
}

/** The median in each band, so that one failing car moves it little. The sensors' gains are taken out first. */
function typicalOf(spectra: readonly Float32Array[]): Float32Array {
  const gainsDb = spectra.map(mean)
  const commonDb = mean(gainsDb)
  const column = new Float64Array(spectra.length)
  return spectra[0].map((_, band) => {
    for (let at = 0; at < spectra.length; at++) column[at] = spectra[at][band] - gainsDb[at]
    return median(column) + commonDb
  })
}

export function differencesOf({ own, sibling }: CarLevels, peers: readonly CarLevels[]): Pick<Spectra, Curve> {
  const siblings = peers.flatMap((peer) => peer.sibling ?? [])
  return {
    levelsDb: own,
    toSiblingDb: sibling ? less(own, sibling) : null,
    toPeersDb: peers.length > 0 ? less(own, typicalOf(peers.map((peer) => peer.own))) : null,
    siblingToPeersDb: sibling && siblings.length > 0 ? less(sibling, typicalOf(siblings)) : null,
  }
}
