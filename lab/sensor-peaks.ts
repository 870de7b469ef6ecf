// The nearest that each sensor check came to failing a sensor, on each part of a healthy fleet.
import type { Debounce } from '../operators/step.ts'
import type { NearnessListener } from '../runtime/run-step.ts'
import type { UnitPeaks } from './unit-peaks.ts'

interface Result {
  readonly timeMicros: number
  /** At index n, the highest limit at which this result would have been the last of n + 1 strikes. */
  readonly strikeLimits: readonly number[]
}

/** The highest limit at which the alarm would have failed the sensor on this result. Updates `recent`. */
function debouncedNearness(recent: Result[], nearness: number, debounce: Debounce): number {
  const { timeMicros, failAfter, forgetAfter } = debounce
  const isForgotten = (): boolean =>
    'count' in forgetAfter ? recent.length > forgetAfter.count : timeMicros - recent[0].timeMicros > forgetAfter.micros
  while (recent.length > 0 && isForgotten()) recent.shift()
  const strikeLimits = Array.from({ length: failAfter.count }, (_, before) =>
    before === 0 ? nearness : Math.min(nearness, Math.max(0, ...recent.map((each) => each.strikeLimits[before - 1]))),
  )
  recent.push({ timeMicros, strikeLimits })
  return strikeLimits.at(-1)!
}

export class SensorPeaks {
  /** For each train, by check and then by part. */
  readonly #trains: Map<string, Map<string, number>>[] = []

  /** The listener for one more train. */
  addTrain(): NearnessListener {
    const byCheck = new Map<string, Map<string, number>>()
    const recent = new Map<string, Result[]>()
    this.#trains.push(byCheck)
    return (part, check, measured, debounce) => {
      let nearness = measured || 0
      if (debounce) {
        const series = `${check} ${part.name} ${debounce.channel}`
        if (!recent.has(series)) recent.set(series, [])
        nearness = debouncedNearness(recent.get(series)!, nearness, debounce)
      }
      if (!byCheck.has(check)) byCheck.set(check, new Map())
      const byPart = byCheck.get(check)!
      byPart.set(part.name, Math.max(byPart.get(part.name) ?? 0, nearness))
    }
  }

  /** A train on which a check never ran counts as one unit at zero. */
  peaks(): UnitPeaks {
    const checks = [...new Set(this.#trains.flatMap((byCheck) => [...byCheck.keys()]))].sort()
    const peaksOf = (check: string): number[] =>
      this.#trains.flatMap((byCheck) => [...(byCheck.get(check)?.values() ?? [0])])
    return new Map(checks.map((check) => [check, peaksOf(check)]))
  }
}
