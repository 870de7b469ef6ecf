import { expect, it } from 'vitest'
import { EventSchedule } from '../../runtime/event-schedule.ts'
import type { Input } from '../../schemas/input.ts'
import { around, at, eventAt, frameAt, secondsOf } from '../support/gauge.ts'

const origin = { source: 'test', position: 0, receivedMicros: at(1000) }
const nameOf = (input: Input) =>
  input.kind === 'frame'
    ? `${input.frame.train} ${secondsOf(input.frame.start)}`
    : input.kind === 'event' && input.event.id

it("puts each event at its effective time on its own train's clock", () => {
  const events = [
    eventAt(99, { kind: 'part-replaced' }),
    eventAt(14, { kind: 'fault-acknowledged' }),
    eventAt(12, { kind: 'part-replaced' }),
  ]
  const schedule = new EventSchedule(events.map((event) => ({ kind: 'event', event, origin })))
  const frames = [
    frameAt(500, [0], { train: 'T2' }),
    frameAt(9000, [0]),
    ...[0, 10, 20].map((seconds) => frameAt(seconds, around(0, 10))),
  ]
  const merged = schedule.merge(frames.map((frame) => ({ kind: 'frame', frame, origin })))
  expect([...merged, ...schedule.takeRest()].map(nameOf)).toEqual([
    'T2 500',
    'T1 9000',
    'T1 0',
    'part-replaced-12',
    'T1 10',
    'fault-acknowledged-14',
    'T1 20',
    'part-replaced-99',
  ])
})
