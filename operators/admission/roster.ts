import * as avro from '../../schemas/avro.ts'
import type { Frame } from '../../schemas/frame.ts'
import { DAY_MICROS, formatInstant } from '../../schemas/time.ts'
import { keyedStep, type Step } from '../step.ts'
import { MAX_AHEAD_MICROS } from './validate.ts'

export const MAX_PARTS_PER_TRAIN = 256
export const MAX_TRAINS_PER_TASK = 20_000
/** Counted in days on which the train sent data, so that a long lay-up forgets nothing. */
const FORGET_AFTER_ACTIVE_DAYS = 90

const rosterSchema = avro.record('Roster', {
  newestDay: avro.int,
  activeDays: avro.int,
  lastActiveDayOf: avro.map('RosterEntry', avro.int),
})

/** Knows each train's parts. It bounds their number, and hands an event for a whole train to each of them. */
export function keepRoster(): Step<Frame, Frame> {
  return keyedStep<Frame, Frame, avro.Infer<typeof rosterSchema>>({
    name: 'roster',
    scope: 'train',
    lanes: 'shared',
    state: {
      schema: rosterSchema,
      version: 1,
      maxKeys: MAX_TRAINS_PER_TASK,
      maxBytes: 256 * 1024,
      initial: () => ({ newestDay: 0, activeDays: 0, lastActiveDayOf: new Map() }),
    },
    onData(roster, frame, context) {
      const { lastActiveDayOf } = roster
      const day = Math.floor(frame.start / DAY_MICROS)
      if (day > roster.newestDay) {
        roster.newestDay = day
        roster.activeDays++
        for (const [part, lastDay] of lastActiveDayOf) {
          if (roster.activeDays - lastDay > FORGET_AFTER_ACTIVE_DAYS) lastActiveDayOf.delete(part)
        }
      }
      const lastDay = lastActiveDayOf.get(frame.part)
      if (lastDay === undefined && lastActiveDayOf.size >= MAX_PARTS_PER_TRAIN) {
        const reason = `The train already has ${MAX_PARTS_PER_TRAIN} parts, which is the limit. Check that part names a position and does not change.`
        return context.send('rejected', { code: 'too-many-keys', reason })
      }
      if (lastDay !== roster.activeDays) lastActiveDayOf.set(frame.part, roster.activeDays)
      context.emit(frame)
    },
    onEvent(roster, event, context) {
      // A replacement dated next year would put all evidence until then down to the old component.
      if (event.effective > context.input.origin.receivedMicros + MAX_AHEAD_MICROS) {
        const reason = `effective is ${formatInstant(event.effective)}, which is in the future. Record an event once it has happened.`
        // Every task reads every event, so only one that knows the train speaks up.
        if (roster.lastActiveDayOf.size > 0) context.send('rejected', { code: 'bad-event', reason })
        return 'taken'
      }
      for (const part of event.part === null ? [...roster.lastActiveDayOf.keys()].sort() : [event.part]) {
        context.to(part).send('event', event)
      }
      return 'taken'
    },
  })
}
