import type { Random } from '../../algorithms/random.ts'

const COLOURED_KPA = 0.3
const CORRELATION_SECONDS = 0.02
const WHITE_KPA = 0.15

/** Turns true pressures into readings, in place. `noise` scales the bench sensors' noise. */
export function transduce(samples: Float32Array, zeroKpa: number, noise: number, rateHz: number, random: Random): void {
  const memory = memoryAt(rateHz)
  const freshKpa = COLOURED_KPA * Math.sqrt(1 - memory ** 2)
  let colouredKpa = COLOURED_KPA * random.normal()
  for (let index = 0; index < samples.length; index++) {
    colouredKpa = memory * colouredKpa + freshKpa * random.normal()
    samples[index] += zeroKpa + noise * (colouredKpa + WHITE_KPA * random.normal())
  }
}

function memoryAt(rateHz: number): number {
  return Math.exp(-1 / (rateHz * CORRELATION_SECONDS))
}
