// The length of a train's windows, which sets every time scale after them.
import { keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import type { Frame } from '../../schemas/frame.ts'
import { WINDOWS } from './tuning.ts'

export function windowMicrosFor(baselineMicros: number): number {
  const { lengthsMicros, inBaseline } = WINDOWS
  return lengthsMicros.findLast((micros) => micros * inBaseline <= baselineMicros) ?? lengthsMicros[0]
}

export function isShort(windowMicros: number): boolean {
  return windowMicros < WINDOWS.shortMicros
}

/** Whether what was learned on windows of one length is to be learned again, now that they have another. */
export function isOutgrown(learnedMicros: number, windowMicros: number): boolean {
  return isShort(learnedMicros) && !isShort(windowMicros)
}

export interface PacedFrame {
  readonly frame: Frame
  readonly windowMicros: number
}

/**
 * A baseline holds the scatter of windows of one length, so a train keeps the length with which it began. Only a short
 * one gives way, since a trial with `--baseline 15m` must not decide how the train is watched for good.
 */
export function keepPace(
  windowMicrosOf: (train: string) => number,
  short: 'kept' | 'outgrown',
): Step<Frame, PacedFrame> {
  return keyedStep<Frame, PacedFrame, { windowMicros: number }>({
    name: 'pace',
    scope: 'train',
    lanes: 'shared',
    state: {
      schema: avro.record('Pace', { windowMicros: avro.long }),
      version: 1,
      role: 'baseline',
      initial: ({ train }) => ({ windowMicros: windowMicrosOf(train) }),
    },
    onData(state, frame, context) {
      if (short === 'outgrown' && context.lane === 'live' && isShort(state.windowMicros)) {
        const wantedMicros = windowMicrosOf(frame.train)
        if (!isShort(wantedMicros)) state.windowMicros = wantedMicros
      }
      context.emit({ frame, windowMicros: state.windowMicros })
    },
  })
}
