// Reads the sensors' zeros from a released brake, the only time that the true pressures are known.
import { mean } from '../../algorithms/statistics.ts'
import * as avro from '../../schemas/avro.ts'
import { restSchema } from './cycle.ts'
import { MOST_DRAGGING_KPA, SETTLED_KPA, TICKS } from './tuning.ts'

/** Below this a cylinder counts as released. It is also where the paper stops timing the release. */
export const RELEASED_KPA = 40

export const restWatchSchema = avro.record('RestWatch', {
  cv1: avro.array(avro.double),
  bc: avro.array(avro.double),
  reading: avro.nullable(restSchema),
})
export type RestWatch = avro.Infer<typeof restWatchSchema>

/** Takes the means of one tick with no demand. */
export function watchRest(watch: RestWatch, timeMicros: number, cv1Kpa: number, bcKpa: number): void {
  const { cv1, bc } = watch
  if (cv1Kpa > RELEASED_KPA || bcKpa > MOST_DRAGGING_KPA) return interruptRest(watch)
  cv1.push(cv1Kpa)
  bc.push(bcKpa)
  if (cv1.length > TICKS.most) {
    cv1.shift()
    bc.shift()
  }
  if (cv1.length >= TICKS.least && isSettled(cv1) && isSettled(bc)) {
    watch.reading = { timeMicros, cv1: mean(cv1), bc: mean(bc) }
  }
}

export function interruptRest(watch: RestWatch): void {
  watch.cv1.length = watch.bc.length = 0
}

function isSettled(ticksKpa: readonly number[]): boolean {
  const half = ticksKpa.length >> 1
  let change = 0
  for (let tick = 0; tick < half; tick++) change += ticksKpa[ticksKpa.length - 1 - tick] - ticksKpa[tick]
  return Math.abs(change / half) < SETTLED_KPA
}
