import { ModelError } from '../errors.ts'

/** Second-order sections, five numbers each: b0, b1, b2, a1, a2. */
export type Sections = Float64Array

const SECTION_LENGTH = 5

export function butterworthLowPass(order: number, cutoffHz: number, rateHz: number): Sections {
  const cutoff = prewarp(cutoffHz, rateHz)
  const sections = prototypePoles(order).map(([real]) =>
    real === -1 ? firstOrderLowPass(cutoff) : bilinear([0, 0, cutoff ** 2], -2 * real * cutoff, cutoff ** 2),
  )
  return Float64Array.from(sections.flat())
}

/** Has twice `order` poles. */
export function butterworthBandPass(order: number, lowHz: number, highHz: number, rateHz: number): Sections {
  if (!(lowHz < highHz)) throw new ModelError('bad-filter', `A band from ${lowHz} to ${highHz} Hz is empty.`)
  const width = prewarp(highHz, rateHz) - prewarp(lowHz, rateHz)
  const centreSquared = prewarp(highHz, rateHz) * prewarp(lowHz, rateHz)
  const sections = prototypePoles(order).flatMap(([real, imaginary]) => {
    if (real === -1) return [bilinear([0, width, 0], width, centreSquared)]
    // A prototype pole p becomes the two roots of s² - p·width·s + centre².
    const x = (real * width) / 2
    const y = (imaginary * width) / 2
    const radius = Math.sqrt(Math.hypot(x * x - y * y - centreSquared, 2 * x * y))
    const angle = Math.atan2(2 * x * y, x * x - y * y - centreSquared) / 2
    return [radius, -radius].map((offset) => {
      const poleReal = x + offset * Math.cos(angle)
      return bilinear([0, width, 0], -2 * poleReal, poleReal ** 2 + (y + offset * Math.sin(angle)) ** 2)
    })
  })
  return Float64Array.from(sections.flat())
}

/** The memory of a filter at rest. */
export function restingMemory(sections: Sections): Float64Array {
  return new Float64Array((2 * sections.length) / SECTION_LENGTH)
}

/** A section waits on its own last output, so several in one pass take hardly longer than one. */
const SECTIONS_PER_PASS = 3
const UNCHANGED = [1, 0, 0, 0, 0]
const passSections = new Float64Array(SECTIONS_PER_PASS * SECTION_LENGTH)
const passMemory = new Float64Array(2 * SECTIONS_PER_PASS)

/** Filters causally. Passing the same `memory` again continues the signal. */
export function filterInPlace(sections: Sections, samples: Float64Array, memory = restingMemory(sections)): void {
  for (let at = 0, held = 0; at < sections.length; at += passSections.length, held += passMemory.length) {
    for (let index = 0; index < passSections.length; index++)
      passSections[index] = sections[at + index] ?? UNCHANGED[index % SECTION_LENGTH]
    for (let index = 0; index < passMemory.length; index++) passMemory[index] = memory[held + index] ?? 0
    filterThrice(samples)
    for (let index = 0; index < passMemory.length && held + index < memory.length; index++)
      memory[held + index] = passMemory[index]
  }
}

/** Transposed direct form II. */
function filterThrice(samples: Float64Array): void {
  const c = passSections
  let [u1, u2, v1, v2, w1, w2] = passMemory
  for (let index = 0; index < samples.length; index++) {
    const input = samples[index]
    const u = c[0] * input + u1
    u1 = c[1] * input + u2 - c[3] * u
    u2 = c[2] * input - c[4] * u
    const v = c[5] * u + v1
    v1 = c[6] * u + v2 - c[8] * v
    v2 = c[7] * u - c[9] * v
    const w = c[10] * v + w1
    w1 = c[11] * v + w2 - c[13] * w
    w2 = c[12] * v - c[14] * w
    samples[index] = w
  }
  passMemory.set([u1, u2, v1, v2, w1, w2])
}

/** Subtracts a level from a signal and filters it, starting from rest. */
export type WindowFilter = (out: Float32Array, samples: Float32Array, level: number) => void

/** Its three sections have the same two zeros, so it takes 7 products a sample where `filterInPlace` takes 15. */
export function thirdOrderBandPass(lowHz: number, highHz: number, rateHz: number): WindowFilter {
  const sections = butterworthBandPass(3, lowHz, highHz, rateHz)
  return (out, samples, level) => bandPassInto(out, sections, samples, level)
}

function bandPassInto(out: Float32Array, sections: Sections, samples: Float32Array, level: number): void {
  // Not destructured, because V8 boxes destructured numbers, which makes the loop four times slower.
  const gain = sections[0] * sections[5] * sections[10]
  const a1 = sections[3]
  const a2 = sections[4]
  const b1 = sections[8]
  const b2 = sections[9]
  const c1 = sections[13]
  const c2 = sections[14]
  let x1 = 0
  let x2 = 0
  let u1 = 0
  let u2 = 0
  let v1 = 0
  let v2 = 0
  let w1 = 0
  let w2 = 0
  for (let index = 0; index < samples.length; index++) {
    const x = gain * (samples[index] - level)
    const u = x - x2 - a2 * u2 - a1 * u1
    const v = u - u2 - b2 * v2 - b1 * v1
    const w = v - v2 - c2 * w2 - c1 * w1
    out[index] = w
    x2 = x1
    x1 = x
    u2 = u1
    u1 = u
    v2 = v1
    v1 = v
    w2 = w1
    w1 = w
  }
}

function prewarp(frequencyHz: number, rateHz: number): number {
  if (!(frequencyHz > 0 && frequencyHz < rateHz / 2)) {
    throw new ModelError('bad-filter', `A cut-off of ${frequencyHz} Hz must lie between 0 and ${rateHz / 2} Hz.`)
  }
  return Math.tan((Math.PI * frequencyHz) / rateHz)
}

/** One of each conjugate pair, and for an odd order the real pole. */
function prototypePoles(order: number): [real: number, imaginary: number][] {
  return Array.from({ length: Math.ceil(order / 2) }, (_, index) => {
    const angle = (Math.PI * (2 * index + 1)) / (2 * order)
    return 2 * index + 1 === order ? [-1, 0] : [-Math.sin(angle), Math.cos(angle)]
  })
}

/** Maps (n2·s² + n1·s + n0) / (s² + d1·s + d0) by s = (z - 1) / (z + 1). */
function bilinear([n2, n1, n0]: readonly number[], d1: number, d0: number): number[] {
  return [n2 + n1 + n0, 2 * (n0 - n2), n2 - n1 + n0, 2 * (d0 - 1), 1 - d1 + d0].map((value) => value / (1 + d1 + d0))
}

function firstOrderLowPass(cutoff: number): number[] {
  return [cutoff, cutoff, 0, cutoff - 1, 0].map((value) => value / (1 + cutoff))
}
