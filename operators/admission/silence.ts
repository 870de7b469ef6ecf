import * as avro from '../../schemas/avro.ts'
import { type Frame, samplesOf } from '../../schemas/frame.ts'
import { HOUR_MICROS } from '../../schemas/time.ts'
import { keyedStep, type Step } from '../step.ts'
import type { InputSpec } from './input-spec.ts'
import { MAX_PARTS_PER_TRAIN } from './roster.ts'

export const SILENT = 'silent'
const REPORTED = Number.MAX_VALUE
/** A long frame can only be sent once it has ended, so a part may be quiet for this many of its own. */
const FRAMES_AWAITED = 1.5
/** More names than this that each came in a single frame are a flood, not sensors to visit. */
const FLOOD_NAMES = 16
/** Above the roster's limit, so that there is always one to forget which the roster has dropped. */
const MAX_HEARD_PARTS = 2 * MAX_PARTS_PER_TRAIN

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
      /** The activity at which it is silent, or `REPORTED`. */
      dueMicros: avro.double,
      /** The data that it must still send to be trusted again, so that a recorder which comes and goes is one fault. */
      owedMicros: avro.double,
      endMicros: avro.double,
      frames: avro.oneOf(['one', 'more']),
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
      if (own) own.frames = 'more'
      else {
        if (parts.size >= MAX_HEARD_PARTS) forgetLongestSilent(parts)
        parts.set(frame.part, (own = { dueMicros: 0, owedMicros: 0, endMicros, frames: 'one' }))
      }
      if (own.owedMicros > 0) {
        const timeMicros = start + own.owedMicros
        own.owedMicros = Math.max(0, own.owedMicros - frame.durationMicros)
        if (own.owedMicros === 0)
          context.send('sensor', { ...report, change: 'recovered', sinceMicros: timeMicros, timeMicros })
      }
      // Said again each hour, since nothing else comes from a silent part to keep its fault published.
      const hourMicros = Math.floor(endMicros / HOUR_MICROS) * HOUR_MICROS
      for (const [name, part] of hourMicros > state.newestEndMicros ? parts : []) {
        if (part.dueMicros !== REPORTED || part === own) continue
        const again = { sinceMicros: part.endMicros, timeMicros: hourMicros }
        context.to(name).send('sensor', { ...report, change: 'failed', ...again })
      }
      // Only activity before this frame's start counts, since a sibling's frame for the same span may be next.
      const settledMicros = state.activityMicros - Math.max(0, state.newestEndMicros - start)
      if (endMicros > state.newestEndMicros) {
        state.activityMicros += activeShareOf(frame) * (endMicros - Math.max(start, state.newestEndMicros))
        state.newestEndMicros = endMicros
      }
      own.dueMicros = state.activityMicros + Math.max(rule.afterMicros, FRAMES_AWAITED * frame.durationMicros)
      own.endMicros = endMicros
      state.nextCheckMicros = Math.min(state.nextCheckMicros, own.dueMicros)
      context.emit(frame)
      if (settledMicros < state.nextCheckMicros) return

      state.nextCheckMicros = REPORTED
      const isFlooded = parts.values().reduce((count, { frames }) => count + Number(frames === 'one'), 0) > FLOOD_NAMES
      for (const [name, part] of parts) {
        if (part.dueMicros === REPORTED || (isFlooded && part.frames === 'one')) continue
        if (settledMicros >= part.dueMicros) {
          const timeMicros = start - (settledMicros - part.dueMicros)
          part.dueMicros = REPORTED
          part.owedMicros = rule.afterMicros
          context.to(name).send('sensor', { ...report, change: 'failed', sinceMicros: part.endMicros, timeMicros })
        } else state.nextCheckMicros = Math.min(state.nextCheckMicros, part.dueMicros)
      }
    },
    // A replacement may close the fault, or end a trip. If the part stays silent, it is reported again.
    onEvent(state, { kind, isBeforeData }, context) {
      const part = state.parts.get(context.part.name)
      if (kind !== 'part-replaced' || isBeforeData || part?.dueMicros !== REPORTED) return
      part.dueMicros = state.activityMicros + rule.afterMicros
      state.nextCheckMicros = Math.min(state.nextCheckMicros, part.dueMicros)
    },
  })
}

function forgetLongestSilent(parts: avro.Infer<typeof silenceSchema>['parts']): void {
  const [oldest] = parts.entries().reduce((a, b) => (b[1].endMicros < a[1].endMicros ? b : a))
  parts.delete(oldest)
}
