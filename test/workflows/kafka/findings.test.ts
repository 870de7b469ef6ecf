import { expect, it } from 'vitest'
import type { InspectionResult } from '../../../schemas/event.ts'
import type { Fault } from '../../../schemas/fault.ts'
import { labelsOf } from '../../../workflows/kafka/findings.ts'
import { at, eventAt, secondsOf } from '../../support/gauge.ts'

const change = (seconds: number, severity: string, state = 'open') =>
  ({
    train: 'T1',
    part: 'car1/bogie1',
    condition: 'wear',
    component: 'A1',
    since: at(10),
    time: at(seconds),
    severity,
    state,
  }) as Fault

const labelled = (finding: InspectionResult, seconds: number, history: Fault[]) =>
  labelsOf(eventAt(seconds, { kind: 'inspection-finding', finding }), history, new Map([['late', at(40)]])).map(
    ({ fromMicros, toMicros, status, condition }) =>
      `${secondsOf(fromMicros)}-${secondsOf(toMicros)} ${status} ${condition}`,
  )

it('labels a confirmed fault from its onset to the inspection, as degraded while it was only watched', () => {
  expect(labelled('confirmed', 90, [change(20, 'plan')])).toEqual(['10-90 faulty wear'])
  expect(labelled('confirmed', 90, [change(20, 'watch')])).toEqual(['10-90 degraded wear'])
  expect(labelled('confirmed', 90, [change(20, 'watch'), change(50, 'urgent')])).toEqual([
    '10-50 degraded wear',
    '50-90 faulty wear',
  ])
})

it("never labels the new component's time with what was found on the old", () => {
  expect(labelled('confirmed', 90, [change(20, 'plan'), change(60, 'plan', 'closed')])).toEqual(['10-60 faulty wear'])
  const recordedLate = { ...change(90, 'plan', 'closed'), event: 'late' }
  expect(labelled('confirmed', 90, [change(20, 'plan'), recordedLate])).toEqual(['10-40 faulty wear'])
})

it('labels a false alarm healthy and a bad sensor unknown, and nothing for an inspection before the onset', () => {
  expect(labelled('nothing-found', 90, [change(20, 'plan')])).toEqual(['10-90 healthy null'])
  expect(labelled('sensor', 90, [change(20, 'plan')])).toEqual(['10-90 unknown sensor'])
  expect(labelled('confirmed', 5, [change(20, 'plan')])).toEqual([])
})

it('labels each stage of a fault whose condition changed, and an anomaly by the cause that it grew into', () => {
  const as = (condition: string, seconds: number) => ({ ...change(seconds, 'plan'), condition })
  const history = [as('anomaly', 20), as('wear', 30), as('hot-bearing', 60)]
  expect(labelled('confirmed', 90, history)).toEqual(['10-60 faulty wear', '60-90 faulty hot-bearing'])
  expect(labelled('confirmed', 25, history)).toEqual(['10-25 faulty anomaly'])
})
