/** Outputs are made this many at a time, because they share their taps and most of their samples. More would not fit in registers. */
const BLOCK = 5

/** How far past the last sample that an output needs `correlate` may read. Leave that room, with anything in it. */
export function overreadOf(stride: number): number {
  return BLOCK * stride
}

/** Sets each `out[n]` to the sum of `taps[k] * samples[first + n * stride + k]`. The stride is a whole number. */
export function correlate(
  samples: Float32Array,
  taps: Float64Array,
  first: number,
  stride: number,
  out: Float32Array,
): void {
  const lead = (BLOCK - 1) * stride
  for (let index = 0; index < out.length; index += BLOCK) {
    const start = first + index * stride
    let a = 0
    let b = 0
    let c = 0
    let d = 0
    let e = 0
    for (let phase = 0; phase < stride; phase++) {
      let p = samples[start + phase]
      let q = samples[start + phase + stride]
      let r = samples[start + phase + 2 * stride]
      let s = samples[start + phase + 3 * stride]
      for (let tap = phase; tap < taps.length; tap += stride) {
        const weight = taps[tap]
        const t = samples[start + lead + tap]
        a += weight * p
        b += weight * q
        c += weight * r
        d += weight * s
        e += weight * t
        p = q
        q = r
        r = s
        s = t
      }
    }
    out[index] = a
    if (index + 1 < out.length) out[index + 1] = b
    if (index + 2 < out.length) out[index + 2] = c
    if (index + 3 < out.length) out[index + 3] = d
    if (index + 4 < out.length) out[index + 4] = e
  }
}
