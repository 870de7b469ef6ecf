import { fade } from '../../algorithms/fading-mean.ts'
import { alignedTo } from './coherency.ts'
import type { Curve, Spectra } from './spectra.ts'

/** The mean in dB, so that one jolt counts little. `gain` is the share of `added`, which must have the same company. */
export function blended(held: Spectra, added: Spectra, gain: number): Spectra {
  const blend = (curve: Curve): Float32Array | null =>
    held[curve]?.map((db, band) => fade(db, added[curve]![band], gain)) ?? null
  return {
    speedKmh: fade(held.speedKmh, added.speedKmh, gain),
    windows: 1 / ((1 - gain) ** 2 / held.windows + gain ** 2 / added.windows),
    brokenShare: fade(held.brokenShare, added.brokenShare, gain),
    peers: held.peers,
    levelsDb: blend('levelsDb')!,
    toSiblingDb: blend('toSiblingDb'),
    toPeersDb: blend('toPeersDb'),
    siblingToPeersDb: blend('siblingToPeersDb'),
    coherency:
      held.coherency && added.coherency
        ? alignedTo(held.coherency, added.coherency).map((value, at) => fade(held.coherency![at], value, gain))
        : (held.coherency ?? added.coherency),
  }
}
