// When each switch last carried current. One pass over the currents finds the moment at which a fault begins.
import { fade } from '../../algorithms/fading-mean.ts'
import * as avro from '../../schemas/avro.ts'
import { partnerOf, returnPathsOf, SWITCHES } from './channels.ts'
import type { Recording } from './recording.ts'
import { CARRYING } from './tuning.ts'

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

/** For each switch, the three that carry nothing while it is shorted and the gates are blocked. */
const IDLE_IN_SURGE = SWITCHES.map((_, shorted) => [partnerOf(shorted), ...returnPathsOf(partnerOf(shorted))])

/** The position since which one phase has flowed only one way, and the other two only the other way. */
export function oneWaySince({ lastAt }: Carrying): number {
  let since = Infinity
  for (const idle of IDLE_IN_SURGE) since = Math.min(since, Math.max(lastAt[idle[0]], lastAt[idle[1]], lastAt[idle[2]]))
  return since
}
