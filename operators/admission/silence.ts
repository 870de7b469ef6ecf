import * as avro from '../../schemas/avro.ts'
import { type Frame, samplesOf } from '../../schemas/frame.ts'
import { keyedStep, type Step } from '../step.ts'
import type { InputSpec } from './input-spec.ts'
import { MAX_PARTS_PER_TRAIN } from './roster.ts'

export const SILENT = 'silent'

// Silence is measured on the train's activity: the total time for which any of its parts sent data while at work.
// That clock stands still for a train that is parked or in a tunnel.
const silenceSchema = avro.record('Silence', {
  activityMicros: avro.double,
  newestEndMicros: avro.double,
  /** No part can be silent before the activity reaches this. */
  nextCheckMicros: avro.double,
  parts: avro.map(
    'HeardPart',
    avro.record('Heard', {
      standing: avro.oneOf(['heard', 'silent']),
      atActivityMicros: avro.double,
      endMicros: avro.double,
    }),
  ),
})

/** Reports a part that stops sending while its siblings go on. */
export function watchSilence(rule: NonNullable<InputSpec['silence']>): Step<Frame, Frame> {
  const report = { channel: rule.channel, problem: SILENT, detail: 'has gone silent while its siblings report' }
  const activeShareOf = (frame: Frame): number => {
    const samples = rule.while && samplesOf(frame, rule.while.channel)
    if (!rule.while || !samples) return 1
    let active = 0
    for (const sample of samples) if (Math.abs(sample) > rule.while.magnitudeAbove) active++
    return active / samples.length
  }
  return keyedStep<Frame, Frame, avro.Infer<typeof silenceSchema>>({
    name: 'silence',
    scope: 'train',
    lanes: 'shared',
    state: {
      schema: silenceSchema,
      version: 1,
      maxBytes: 256 * 1024,
      initial: () => ({ activityMicros: 0, newestEndMicros: 0, nextCheckMicros: 0, parts: new Map() }),
    },
    onData(state, frame, context) {
      if (context.lane === 'late') return context.emit(frame)
      const { parts } = state
      const { start } = frame
      const endMicros = start + frame.durationMicros
      let own = parts.get(frame.part)
      if (!own) parts.set(frame.part, (own = { standing: 'heard', atActivityMicros: 0, endMicros }))
      if (own.standing === 'silent') {
        own.standing = 'heard'
        context.send('sensor', { ...report, change: 'recovered', sinceMicros: start, timeMicros: start })
      }
      // Only activity before this frame's start counts, since a sibling's frame for the same span may be next.
      const settledMicros = state.activityMicros - Math.max(0, state.newestEndMicros - start)
      if (endMicros > state.newestEndMicros) {
        state.activityMicros += activeShareOf(frame) * (endMicros - Math.max(start, state.newestEndMicros))
        state.newestEndMicros = endMicros
      }
      own.atActivityMicros = state.activityMicros
      own.endMicros = endMicros
      context.emit(frame)
      if (settledMicros < state.nextCheckMicros) return

      state.nextCheckMicros = Number.MAX_VALUE
      for (const [name, part] of parts) {
        const dueMicros = part.atActivityMicros + rule.afterMicros
        if (part.standing === 'silent') {
          if (parts.size > MAX_PARTS_PER_TRAIN) parts.delete(name)
        } else if (settledMicros >= dueMicros) {
          part.standing = 'silent'
          const timeMicros = start - (settledMicros - dueMicros)
          context.to(name).send('sensor', { ...report, change: 'failed', sinceMicros: part.endMicros, timeMicros })
        } else state.nextCheckMicros = Math.min(state.nextCheckMicros, dueMicros)
      }
    },
  })
}
