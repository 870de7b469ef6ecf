// When each switch last carried current. One pass over the currents finds the moment at which a fault begins.
import { fade } from '../../algorithms/fading-mean.ts'
import { mean } from '../../algorithms/statistics.ts'
import * as avro from '../../schemas/avro.ts'
import { partnerOf, returnPathsOf, SWITCHES } from './channels.ts'
import type { Recording } from './recording.ts'
import { CARRYING, FALTERING } from './tuning.ts'

export const carryingSchema = avro.record('Carrying', {
  /** For each switch, the position after its last sample of current. */
  lastAt: avro.array(avro.long),
  /** The fading peak of the three currents up to the last hop, and their peak since. */
  peakAmps: avro.double,
  hopPeakAmps: avro.double,
})
export type Carrying = avro.Infer<typeof carryingSchema>

export function newCarrying(position: number): Carrying {
  return { lastAt: SWITCHES.map(() => position), peakAmps: 0, hopPeakAmps: 0 }
}

/** Takes in the samples between two positions of one hop. */
export function followCurrents(carrying: Carrying, { tracks, end }: Recording, from: number, to: number): void {
  const { lastAt } = carrying
  const leastAmps = CARRYING.shareOfPeak * carrying.peakAmps
  let peakAmps = carrying.hopPeakAmps
  for (let leg = 0; leg < 3; leg++) {
    const samples = tracks[leg]
    const start = end - samples.length
    let upperAt = lastAt[leg]
    let lowerAt = lastAt[leg + 3]
    for (let position = from; position < to; position++) {
      const amps = samples[position - start]
      if (amps > leastAmps) {
        upperAt = position + 1
        if (amps > peakAmps) peakAmps = amps
      } else if (-amps > leastAmps) {
        lowerAt = position + 1
        if (-amps > peakAmps) peakAmps = -amps
      }
    }
    lastAt[leg] = upperAt
    lastAt[leg + 3] = lowerAt
  }
  carrying.hopPeakAmps = peakAmps
}

export function endHop(carrying: Carrying, fadingGain: number): void {
  carrying.peakAmps = Math.max(carrying.hopPeakAmps, fade(carrying.peakAmps, 0, fadingGain))
  carrying.hopPeakAmps = 0
}

/**
 * Whether some switch has just lost part of its share of the charge. In a sound drive each of the six carries a sixth
 * in any period. A modulator's DC or a sensor's offset lowers a share too, but did so a few periods earlier as well.
 */
export function isFaltering(recording: Recording, earliest: number, end: number, period: number): boolean {
  const before = Math.max(earliest, end - FALTERING.periods * period)
  if (!(before + period <= end - period)) return false
  const now = chargeSharesOf(recording, end - period, end)
  if (!now.some((share) => share < 1 - FALTERING.lostShare)) return false
  const earlier = chargeSharesOf(recording, before, before + period)
  return now.some((share, index) => share < Math.min(1, earlier[index]) - FALTERING.lostShare)
}

/** For each switch, over the mean of the six. A missing sample carries nothing. */
function chargeSharesOf({ tracks, end }: Recording, from: number, to: number): number[] {
  const charges = SWITCHES.map(() => 0)
  for (let leg = 0; leg < 3; leg++) {
    const samples = tracks[leg]
    const start = end - samples.length
    let [upper, lower] = [0, 0]
    for (let at = from - start; at < to - start; at++) {
      if (samples[at] > 0) upper += samples[at]
      else if (samples[at] < 0) lower -= samples[at]
    }
    charges[leg] = upper
    charges[leg + 3] = lower
  }
  const usual = mean(charges)
  return charges.map((charge) => charge / usual)
}

/** For each switch, the three that carry nothing while it is shorted and the gates are blocked. */
const IDLE_IN_SURGE = SWITCHES.map((_, shorted) => [partnerOf(shorted), ...returnPathsOf(partnerOf(shorted))])

/** The position since which one phase has flowed only one way, and the other two only the other way. */
export function oneWaySince({ lastAt }: Carrying): number {
  let since = Infinity
  for (const idle of IDLE_IN_SURGE) since = Math.min(since, Math.max(lastAt[idle[0]], lastAt[idle[1]], lastAt[idle[2]]))
  return since
}
