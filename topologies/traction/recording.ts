// The recent samples of one capture. Positions count samples from the capture's start, so they do not depend on frames.
import * as avro from '../../schemas/avro.ts'
import { type Frame, samplesOf } from '../../schemas/frame.ts'
import { CURRENTS, FLAGS, GATES, LINK, VCES } from './channels.ts'
import {
  type Channels,
  completeCurrents,
  type Currents,
  ifPresent,
  mayLackSamples,
  mended,
  type Waveforms,
} from './excerpt.ts'

const TRACKS = [...CURRENTS, ...VCES, ...GATES, ...FLAGS, LINK]
const FIRST = { vce: 3, gate: 9, flag: 15, link: 21 }
/** Faster recordings are thinned to this, which bounds the state. */
const HIGHEST_SAMPLE_HZ = 25_000
const NOTHING = new Float32Array(0)
/** Stands for a missing sample between frames, because state must not hold NaN. */
const MISSING = 2 ** 127

export const recordingSchema = avro.record('Recording', {
  /** Of the samples that are kept. 0 before the first. */
  sampleHz: avro.double,
  /** Every `stride`-th sample is kept, and `skip` more go by before the next. */
  stride: avro.int,
  skip: avro.int,
  /** How many samples have been kept in all. Every track ends here, and they start wherever they were last cut. */
  end: avro.long,
  tracks: avro.array(avro.float32Array),
})
export type Recording = avro.Infer<typeof recordingSchema>

export function newRecording(): Recording {
  return { sampleHz: 0, stride: 1, skip: 0, end: 0, tracks: TRACKS.map(() => NOTHING) }
}

export function samplesIn({ sampleHz }: Recording, seconds: number): number {
  // The small addition keeps the error in a measured rate from deciding a tie.
  return Math.round(seconds * sampleHz + 0.2)
}

function countOf(frame: Frame): number {
  return Math.min(...CURRENTS.map((name) => samplesOf(frame, name)!.length))
}

export function isSameRate({ sampleHz, stride }: Recording, frame: Frame): boolean {
  const count = countOf(frame)
  const expectedMicros = (count * 1e6) / (sampleHz * stride)
  return sampleHz === 0 || Math.abs(frame.durationMicros - expectedMicros) <= 0.05 * expectedMicros + 1
}

/** Returns, for a position that the frame has added, how far through the frame the sample before it ends. */
export function append(recording: Recording, frame: Frame): (position: number) => number {
  const count = countOf(frame)
  if (recording.sampleHz === 0) {
    const rateHz = (count * 1e6) / frame.durationMicros
    recording.stride = Math.ceil(rateHz / (1.02 * HIGHEST_SAMPLE_HZ))
    recording.sampleHz = rateHz / recording.stride
  }
  const { stride, skip, end } = recording
  const added = Math.max(0, Math.ceil((count - skip) / stride))
  recording.tracks = TRACKS.map((name, track) => {
    const samples = samplesOf(frame, name)
    // A Vce or gate that is slower than the currents cannot be matched with them instant by instant.
    if (!samples || (samples.length < count && track < FIRST.flag)) return NOTHING
    const kept = recording.tracks[track]
    const isAligned = stride === 1 && samples.length === count
    if (isAligned && kept.length === 0) return samples
    const joined = new Float32Array(kept.length + added)
    for (let index = 0; index < kept.length; index++) joined[index] = kept[index] === MISSING ? Number.NaN : kept[index]
    if (isAligned) joined.set(samples, kept.length)
    else {
      for (let index = 0; index < added; index++) {
        joined[kept.length + index] = samples[Math.floor(((skip + index * stride) * samples.length) / count)]
      }
    }
    return joined
  })
  recording.end += added
  recording.skip = skip + added * stride - count
  return (position) => (skip + (position - 1 - end) * stride + 1) / count
}

/**
 * Copies what stays, so that state does not keep a whole frame alive. It overwrites `spare`, the tracks that it kept
 * last time, since new arrays that live for seconds cost more than all the copying. Excerpts never point into those.
 */
export function forgetBefore(
  recording: Recording,
  currentsFrom: number,
  othersFrom: number,
  spare: readonly Float32Array[],
): void {
  recording.tracks = recording.tracks.map((samples, track) => {
    const wanted = recording.end - (track < FIRST.vce ? currentsFrom : othersFrom)
    if (samples.length === 0) return samples
    const length = Math.min(samples.length, wanted)
    const kept = spare[track]?.length === length ? spare[track] : new Float32Array(length)
    kept.set(samples.subarray(samples.length - length))
    if (!mayLackSamples(kept)) return kept
    for (let index = 0; index < kept.length; index++) if (Number.isNaN(kept[index])) kept[index] = MISSING
    return kept
  })
}

function cut({ tracks, end }: Recording, first: number, count: number, from: number, to: number): Channels {
  return tracks.slice(first, first + count).map((samples) => {
    const start = end - samples.length
    return from < start ? undefined : samples.subarray(from - start, to - start)
  })
}

/** As recorded, with any missing samples. */
export function currentsBetween(recording: Recording, from: number, to: number): Channels {
  return cut(recording, 0, 3, from, to)
}

export function flagsBetween(recording: Recording, from: number, to: number): Channels {
  return cut(recording, FIRST.flag, 6, from, to)
}

/** Mended, and with a missing one worked out. Undefined with fewer than two. */
export function completeCurrentsBetween(recording: Recording, from: number, to: number): Currents | undefined {
  return completeCurrents(currentsBetween(recording, from, to).map(mended))
}

export function waveformsBetween(recording: Recording, from: number, to: number): Waveforms {
  const usable = (first: number, count: number): Channels => cut(recording, first, count, from, to).map(ifPresent)
  return {
    sampleHz: recording.sampleHz,
    currents: currentsBetween(recording, from, to).map(mended),
    vces: usable(FIRST.vce, 6),
    gates: usable(FIRST.gate, 6),
    flags: usable(FIRST.flag, 6),
    link: usable(FIRST.link, 1)[0],
  }
}

/** The six gates at one position, with NaN for those that are not there. */
export function gatesAt({ tracks, end }: Recording, position: number): number[] {
  return tracks.slice(FIRST.gate, FIRST.flag).map((samples) => samples[position - end + samples.length] ?? Number.NaN)
}

/** A second of samples. */
const ZEROS = Buffer.alloc(4 * HIGHEST_SAMPLE_HZ)

/** A sound drive's flags are all zero, and comparing bytes shows that many times sooner than a loop. */
function isAllZero({ buffer, byteOffset, byteLength }: Float32Array): boolean {
  return ZEROS.subarray(0, byteLength).equals(new Uint8Array(buffer, byteOffset, byteLength))
}

/** The positions from `from` on at which a desaturation flag is up, having been down the sample before. */
export function flagRises({ tracks, end }: Recording, from: number, threshold: number): Set<number> {
  const rises = new Set<number>()
  for (const samples of tracks.slice(FIRST.flag, FIRST.link)) {
    if (isAllZero(samples)) continue
    const start = end - samples.length
    for (let index = Math.max(1, from - start); index < samples.length; index++) {
      if (samples[index] > threshold && samples[index - 1] <= threshold) rises.add(start + index)
    }
  }
  return rises
}
