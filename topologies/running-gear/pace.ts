// A fleet's wear takes weeks and a rig's takes minutes. The length of the baseline says which of the two this is.
import * as avro from '../../schemas/avro.ts'
import type { Frame } from '../../schemas/frame.ts'
import { keyedStep, type Step } from '../../operators/step.ts'
import { HOUR_MICROS, MINUTE_MICROS, SECOND_MICROS } from '../../schemas/time.ts'

/** A shorter baseline cannot have seen the spread of speed and weather that slow comparisons must allow for. */
const LEAST_FLEET_BASELINE_MICROS = 6 * HOUR_MICROS
const FLEET_WINDOWS_MICROS = [10, 5, 2].map((minutes) => minutes * MINUTE_MICROS)
const LEAST_WINDOWS_IN_BASELINE = 144

/** `fleet` compares siblings and smooths over hours. `rig` judges each second against the part's own past alone. */
export type Pace = 'fleet' | 'rig'

export function windowMicrosFor(baselineMicros: number): number {
  if (baselineMicros < LEAST_FLEET_BASELINE_MICROS) return SECOND_MICROS
  return FLEET_WINDOWS_MICROS.find((micros) => micros * LEAST_WINDOWS_IN_BASELINE <= baselineMicros)!
}

export function paceOf(windowMicros: number): Pace {
  return windowMicros > SECOND_MICROS ? 'fleet' : 'rig'
}

export interface PacedFrame {
  readonly frame: Frame
  readonly windowMicros: number
}

/** Baselines hold the spread of windows of one length, so a train keeps the length with which it began. */
export function keepPace(windowMicros: number): Step<Frame, PacedFrame> {
  return keyedStep<Frame, PacedFrame, { windowMicros: number }>({
    name: 'pace',
    scope: 'train',
    lanes: 'shared',
    state: {
      schema: avro.record('Pace', { windowMicros: avro.long }),
      version: 1,
      role: 'baseline',
      initial: () => ({ windowMicros }),
    },
    onData: (state, frame, context) => context.emit({ frame, windowMicros: state.windowMicros }),
  })
}
