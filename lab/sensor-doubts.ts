import { type Doubt, doubts, type Repeats } from '../operators/admission/doubts.ts'
import type { UnitPeaks } from './unit-peaks.ts'

/**
 * The highest limit at which a check's strikes would have failed the sensor on this reading. `history` holds, for each of
 * the last few readings, the weakest link of the best chain of each length that ends there.
 */
function nearnessOfChain(history: number[][], nearness: number, { failAt, forgetAfter }: Repeats): number {
  const chains = Array.from({ length: failAt }, (_, before) =>
    before === 0 ? nearness : Math.min(nearness, Math.max(0, ...history.map((earlier) => earlier[before - 1]))),
  )
  if (history.push(chains) > forgetAfter) history.shift()
  return chains[failAt - 1]
}

/**
 * Runs a fleet, which calls `nextTrain` before each train, and keeps the nearest that each sensor check came to failing
 * on each unit: a part where the check names it, and otherwise the train. Only one fleet may run at a time.
 */
export async function withDoubts<T>(run: (nextTrain: () => void) => Promise<T>): Promise<[T, UnitPeaks]> {
  const trains: Map<string, Map<string | undefined, number>>[] = []
  const histories = new Map<string, number[][]>()
  const listen = (message: unknown): void => {
    const { check, part, repeats, ...doubt } = message as Doubt
    let nearness = doubt.nearness || 0
    if (repeats) {
      const series = `${trains.length} ${check} ${part} ${repeats.channel}`
      if (!histories.has(series)) histories.set(series, [])
      nearness = nearnessOfChain(histories.get(series)!, nearness, repeats)
    }
    const byCheck = trains.at(-1)!
    let byPart = byCheck.get(check)
    if (!byPart) byCheck.set(check, (byPart = new Map()))
    byPart.set(part, Math.max(byPart.get(part) ?? 0, nearness))
  }
  doubts.subscribe(listen)
  try {
    const result = await run(() => void trains.push(new Map()))
    const checks = [...new Set(trains.flatMap((byCheck) => [...byCheck.keys()]))].sort()
    const peaksOf = (check: string): number[] => trains.flatMap((byCheck) => [...(byCheck.get(check)?.values() ?? [0])])
    return [result, new Map(checks.map((check) => [check, peaksOf(check)]))]
  } finally {
    doubts.unsubscribe(listen)
  }
}
