// Running sums over one hold: the block means of the following error, and whether anything disturbed it.
import * as avro from '../../schemas/avro.ts'
import { BLOCK_ENDS_SECONDS, BLOCK_SECONDS, type SkipReason } from './cycle.ts'
import { DISTURBED_KPA, LEAK_PACE_KPA, STEADY_DEMAND_KPA, SWING } from './tuning.ts'

/** Phases and disturbances are judged on means over ticks, which makes them the same at any sample rate. */
export const TICKS_PER_SECOND = 10

export const holdSchema = avro.record('Hold', {
  ticks: avro.int,
  blockSumKpa: avro.double,
  demandSumKpa: avro.double,
  /** Over the first block. */
  demandKpa: avro.double,
  profileKpa: avro.array(avro.double),
  /** The cylinder's recent extremes, each relaxing at a leak's pace. */
  highKpa: avro.double,
  lowKpa: avro.double,
})
export type Hold = avro.Infer<typeof holdSchema>

export const meansSchema = avro.record('TickMeans', { demandKpa: avro.double, cv1Kpa: avro.double, bcKpa: avro.double })
type TickMeans = avro.Infer<typeof meansSchema>

export function startHold(bcKpa: number): Hold {
  return { ticks: 0, blockSumKpa: 0, demandSumKpa: 0, demandKpa: 0, profileKpa: [], highKpa: bcKpa, lowKpa: bcKpa }
}

/** Takes the means of one tick. Returns why the cycle cannot be judged, if that has just become so. */
export function extendHold(hold: Hold, { demandKpa, cv1Kpa, bcKpa }: TickMeans): SkipReason | undefined {
  hold.ticks++
  hold.highKpa = Math.max(bcKpa, hold.highKpa - LEAK_PACE_KPA.falling)
  hold.lowKpa = Math.min(bcKpa, hold.lowKpa + LEAK_PACE_KPA.rising)
  const swingKpa = Math.max(hold.highKpa - bcKpa, bcKpa - hold.lowKpa)
  if (swingKpa > (hold.ticks <= SWING.ticks ? SWING.kpa : DISTURBED_KPA)) return 'wheelSlide'
  if (hold.ticks === SWING.ticks) hold.highKpa = hold.lowKpa = bcKpa

  const block = hold.profileKpa.length
  if (block === BLOCK_ENDS_SECONDS.length) return undefined
  hold.blockSumKpa += bcKpa - cv1Kpa
  hold.demandSumKpa += demandKpa
  if (hold.ticks < BLOCK_ENDS_SECONDS[block] * TICKS_PER_SECOND) return undefined

  const ticks = BLOCK_SECONDS[block] * TICKS_PER_SECOND
  if (block === 0) hold.demandKpa = hold.demandSumKpa / ticks
  if (Math.abs(hold.demandSumKpa / ticks - hold.demandKpa) > STEADY_DEMAND_KPA) return 'levelChange'
  hold.profileKpa.push(hold.blockSumKpa / ticks)
  hold.blockSumKpa = hold.demandSumKpa = 0
  return undefined
}
