// The stretch of track under one capture, which every axle of a bogie meets in turn. Its numbers are assumed.
import type { Random } from '../../algorithms/random.ts'

export interface Track {
  /** The level of the rolling noise on each rail, where 1 is ordinary, for each metre. */
  readonly roughness: readonly [readonly number[], readonly number[]]
  readonly sleeperMetres: number
  /** How deeply the sleepers modulate the noise. */
  readonly sleeperDepth: number
  /** A wave in the rails' tops. Its depth is for each rail, and 0 where there is none. */
  readonly corrugation: { readonly metres: number; readonly depths: readonly [number, number] }
  /** Joints and the parts of a switch. A size is the peak over the rolling noise's RMS, for each rail. */
  readonly strikes: readonly { readonly metres: number; readonly sizes: readonly [number, number] }[]
}

const SHARES = { jointed: 0.3, switched: 0.15, corrugated: 0.2 }
const ROUGHNESS_DB = { ofLine: 3, ofRail: 1, ofMetre: 2 }
const ROUGHNESS_METRES = 6

export function trackOf(lengthMetres: number, random: Random): Track {
  const lineDb = ROUGHNESS_DB.ofLine * random.normal()
  const rail = (): number[] => {
    const railDb = lineDb + ROUGHNESS_DB.ofRail * random.normal()
    const kept = Math.exp(-1 / ROUGHNESS_METRES)
    let wander = random.normal()
    return Array.from({ length: Math.ceil(lengthMetres) + 2 }, () => {
      wander = kept * wander + Math.sqrt(1 - kept ** 2) * random.normal()
      return 10 ** ((railDb + ROUGHNESS_DB.ofMetre * wander) / 20)
    })
  }
  const strikes: Track['strikes'][number][] = []
  if (random.next() < SHARES.jointed) {
    const [railMetres, size] = [random.pick([12.5, 18, 25]), random.uniform(3, 20)]
    for (let metres = random.uniform(0, railMetres); metres < lengthMetres; metres += railMetres) {
      strikes.push({ metres, sizes: [size * random.uniform(0.6, 1.4), size * random.uniform(0.6, 1.4)] })
    }
  }
  if (random.next() < SHARES.switched) {
    const toe = random.uniform(0, lengthMetres)
    for (const along of [0, 6, 21, 22.5, 27]) {
      const size = random.uniform(10, 40)
      strikes.push({ metres: toe + along, sizes: random.next() < 0.5 ? [size, size / 3] : [size / 3, size] })
    }
  }
  // In a curve, the low rail has most of it.
  const depth = random.next() < SHARES.corrugated ? random.uniform(0.2, 0.7) : 0
  return {
    roughness: [rail(), rail()],
    sleeperMetres: random.uniform(0.58, 0.67),
    sleeperDepth: random.uniform(0, 0.2),
    corrugation: { metres: 0.04 * 8 ** random.next(), depths: [depth, depth * random.pick([0.2, 1])] },
    strikes,
  }
}
