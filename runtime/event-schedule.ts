import type { MaintenanceEvent } from '../schemas/event.ts'
import type { Frame } from '../schemas/frame.ts'
import type { Input } from '../schemas/input.ts'

type EventInput = Extract<Input, { kind: 'event' }>

/** Puts events among the frames of history, each at its `effective` time on its own train's clock. */
export class EventSchedule {
  readonly #waiting: Map<string, EventInput[]>

  constructor(events: readonly EventInput[]) {
    const inOrder = events.toSorted((a, b) => a.event.effective - b.event.effective)
    this.#waiting = Map.groupBy(inOrder, ({ event }) => event.train)
  }

  merge(inputs: readonly Input[]): readonly Input[] {
    if (this.#waiting.size === 0) return inputs
    const merged: Input[] = []
    for (const input of inputs) {
      if (input.kind === 'frame' && hasPlausibleClock(input.frame, input.origin.receivedMicros)) {
        const waiting = this.#waiting.get(input.frame.train)
        while (waiting?.[0] && isDueBefore(waiting[0].event, input.frame)) merged.push(waiting.shift()!)
      }
      merged.push(input)
    }
    return merged
  }

  /** The events that fall after their train's last frame. */
  takeRest(): Input[] {
    const rest = [...this.#waiting.values()].flat()
    this.#waiting.clear()
    return rest
  }
}

/** A frame from the future is about to be rejected, and moves no clock. */
function hasPlausibleClock({ start }: Frame, receivedMicros: number): boolean {
  return start <= receivedMicros
}

/** A renewal goes ahead of the frame in which it falls, so that admission can cut the frame there. */
function isDueBefore({ kind, effective }: MaintenanceEvent, { start, durationMicros }: Frame): boolean {
  const isRenewal = kind === 'part-replaced' || kind === 'wheels-reprofiled'
  return isRenewal ? effective < start + durationMicros : effective <= start
}
