// The squared envelope spectra of one window, in each band and in wider ones, without the track's single events.
import { type OrderSpectrum, orderSpectra } from '../../algorithms/signal/order-spectrum.ts'
import { mean, quantile, sum } from '../../algorithms/statistics.ts'
import { joined } from './seconds.ts'
import { KNEE_OVER_MEAN, SAMPLES_PER_REVOLUTION, TRACK_EVENT } from './tuning.ts'
import type { Window } from './windows.ts'

export interface BandSpectrum extends OrderSpectrum {
  readonly lowHz: number
  readonly highHz: number
  readonly meanSquare: number
  /** As it was before its peaks were compressed, for measuring levels. */
  readonly envelope: Float32Array
}

/** An impact rings in several bands at once, so a faint one shows best in their sum: the upper half, and all but the lowest. */
export function spectraOf({ slices }: Window): BandSpectrum[] {
  const narrow = slices[0].bands.map(({ lowHz, highHz }, band) => ({
    lowHz,
    highHz,
    meanSquare: mean(slices.map(({ bands }) => bands[band].meanSquare)),
    envelope: blankTrackEvents(joined(slices.map(({ bands }) => bands[band].envelope))),
  }))
  const wide = [...new Set([1, narrow.length >> 1])].map((from) => {
    const members = narrow.slice(from)
    const envelope = new Float32Array(members[0].envelope.length)
    for (const member of members) {
      for (let index = 0; index < envelope.length; index++) envelope[index] += member.envelope[index]
    }
    const meanSquare = sum(members.map((member) => member.meanSquare))
    return { lowHz: members[0].lowHz, highHz: members.at(-1)!.highHz, meanSquare, envelope }
  })
  const bands = [...narrow, ...wide]
  const envelopes = bands.map(({ envelope }) => compressed(envelope))
  return orderSpectra(envelopes, SAMPLES_PER_REVOLUTION).map((spectrum, band) => ({ ...spectrum, ...bands[band] }))
}

/**
 * Hard impacts differ from each other, and a few of them would fill the spectrum with a ripple that passes for lines. Above
 * a knee k the envelope e becomes k (1 + ln(e / k)), which evens its variance and leaves faint impacts as they are.
 */
function compressed(envelope: Float32Array): Float32Array {
  const limit = KNEE_OVER_MEAN * mean(envelope)
  let total = 0
  for (let index = 0; index < envelope.length; index++) total += Math.min(envelope[index], limit)
  const knee = (KNEE_OVER_MEAN * total) / envelope.length
  const result = new Float32Array(envelope.length)
  for (let index = 0; index < result.length; index++) {
    const value = envelope[index]
    result[index] = value > knee ? knee * (1 + Math.log(value / knee)) : value
  }
  return result
}

/** Levels each burst that is far above the peak of an ordinary span, from its rise to the end of its ringing. */
function blankTrackEvents(envelope: Float32Array): Float32Array {
  const span = TRACK_EVENT.spanRevolutions * SAMPLES_PER_REVOLUTION
  const [peaks, means]: number[][] = [[], []]
  for (let from = 0; from + span <= envelope.length; from += span) {
    let peak = 0
    for (let index = from; index < from + span; index++) if (envelope[index] > peak) peak = envelope[index]
    peaks.push(peak)
    means.push(mean(envelope.subarray(from, from + span)))
  }
  const [limit, usual] = [TRACK_EVENT.overUsualPeak * quantile(peaks, 0.25), quantile(means, 0.25)]
  for (let index = 0; index < envelope.length; index++) {
    if (envelope[index] <= limit) continue
    let from = index
    while (from > 0 && envelope[from - 1] > Math.fround(usual)) from--
    while (index < envelope.length && envelope[index] > usual) index++
    envelope.fill(usual, from, index)
  }
  return envelope
}
