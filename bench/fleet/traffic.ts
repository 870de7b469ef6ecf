// What an eight-car train sends in service. These are the simulators' defaults, with every optional channel.
import { REACH_OUTPUT_SAMPLES } from '../../algorithms/signal/resample.ts'
import { DAY_MICROS, HOUR_MICROS, MINUTE_MICROS, SECOND_MICROS } from '../../schemas/time.ts'
import { RATE_HZ } from '../../topologies/suspension/raw-signal/features.ts'

export const CARS = 8

export interface Traffic {
  /** A train's pattern repeats at this interval, and trains are spread evenly over it. */
  readonly periodMicros: number
  /** Running that gives every part its default baseline, so that it is assessed. */
  readonly historyMicros: number
  /** How much is simulated after that. A longer run plays it again. */
  readonly tapeMicros: number
  /** A window's last samples are filtered from those up to this much later, which may lie in the next frame. */
  readonly reachMicros?: number
  /** A backlog is this much running, shared among the trains, and no less than a few windows of each. */
  readonly backlog: { readonly trainMicros: number; readonly leastMicros: number }
}

export const TRAFFIC: Readonly<Record<string, Traffic>> = {
  'running-gear': {
    periodMicros: MINUTE_MICROS,
    // It ends two hours into a day's service.
    historyMicros: 12 * DAY_MICROS + 2 * HOUR_MICROS,
    tapeMicros: 2 * HOUR_MICROS,
    backlog: { trainMicros: 600 * HOUR_MICROS, leastMicros: HOUR_MICROS },
  },
  suspension: {
    periodMicros: SECOND_MICROS,
    // Both lie in a train's first leg, so it is always at line speed and no window is spared the network.
    historyMicros: 11 * MINUTE_MICROS,
    tapeMicros: 4 * MINUTE_MICROS,
    reachMicros: (REACH_OUTPUT_SAMPLES * SECOND_MICROS) / RATE_HZ,
    backlog: { trainMicros: 20 * HOUR_MICROS, leastMicros: 40 * SECOND_MICROS },
  },
  brake: {
    periodMicros: 2 * MINUTE_MICROS,
    historyMicros: 150 * MINUTE_MICROS,
    tapeMicros: 40 * MINUTE_MICROS,
    backlog: { trainMicros: 60 * HOUR_MICROS, leastMicros: 6 * MINUTE_MICROS },
  },
  traction: {
    periodMicros: 5 * SECOND_MICROS,
    historyMicros: 2 * MINUTE_MICROS,
    // One whole run between stations.
    tapeMicros: 10 * MINUTE_MICROS,
    backlog: { trainMicros: 5 * HOUR_MICROS, leastMicros: 15 * SECOND_MICROS },
  },
  vibration: {
    periodMicros: 10 * MINUTE_MICROS,
    // It needs no baseline.
    historyMicros: 10 * MINUTE_MICROS,
    tapeMicros: 20 * MINUTE_MICROS,
    backlog: { trainMicros: 2 * HOUR_MICROS, leastMicros: 10 * MINUTE_MICROS },
  },
}
