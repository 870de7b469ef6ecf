import type { Random } from '../../algorithms/random.ts'

const ACCELERATION_KMH_PER_S = 1.4
const BRAKING_KMH_PER_S = 2
const STOP_SECONDS = 120

function towards(targetKmh: number, speedKmh: number): number {
  return Math.max(speedKmh - BRAKING_KMH_PER_S, Math.min(speedKmh + ACCELERATION_KMH_PER_S, targetKmh))
}

/** A speed for each second, without end: it holds the first speed for a time, and then changes to the second. */
export function* oneChange(fromKmh: number, holdSeconds: number, toKmh: number): Generator<number, never> {
  for (let second = 0, speedKmh = fromKmh; ; second++)
    yield (speedKmh = second <= holdSeconds ? speedKmh : towards(toKmh, speedKmh))
}

export function secondsToChange(fromKmh: number, toKmh: number): number {
  return Math.ceil(Math.abs(toKmh - fromKmh) / (toKmh > fromKmh ? ACCELERATION_KMH_PER_S : BRAKING_KMH_PER_S))
}

/** A speed for each second, without end. It begins at line speed, and calls at a station between legs. */
export function* timetable(random: Random, speedsKmh: readonly number[]): Generator<number, never> {
  let speedKmh = random.pick(speedsKmh)
  function* changeTo(targetKmh: number): Generator<number> {
    while (speedKmh !== targetKmh) {
      speedKmh = towards(targetKmh, speedKmh)
      yield speedKmh
    }
  }
  function* hold(seconds: number): Generator<number> {
    for (let second = 0; second < seconds; second++) yield speedKmh
  }
  for (;;) {
    yield* hold(random.uniform(900, 1800))
    if (random.next() < 0.6) {
      yield* changeTo(0)
      yield* hold(STOP_SECONDS)
    }
    yield* changeTo(random.pick(speedsKmh))
  }
}

const METRO = { kmhPerSecond: 3.6, dwellSeconds: 25, periodSeconds: 120 }

/** A speed for each second, without end: a stop every two minutes, with a top speed that differs from run to run. */
export function* metroRuns(random: Random, topKmh: number): Generator<number, never> {
  const { kmhPerSecond, dwellSeconds, periodSeconds } = METRO
  for (;;) {
    const peakKmh = topKmh * random.uniform(0.7, 1)
    const runSeconds = (periodSeconds - dwellSeconds) * random.uniform(0.8, 1.2)
    const coastingKmhPerSecond = random.uniform(0, 0.2)
    for (let second = 0; second < runSeconds + dwellSeconds; second++) {
      const coastingKmh = peakKmh - coastingKmhPerSecond * (second - peakKmh / kmhPerSecond)
      yield Math.max(0, Math.min(kmhPerSecond * second, coastingKmh, kmhPerSecond * (runSeconds - second)))
    }
  }
}
