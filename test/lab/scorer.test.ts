import { expect, it } from 'vitest'
import { ANY_TIME, Confusion, scoreFaults, summariseDelays } from '../../lab/scorer.ts'
import type { Fault } from '../../schemas/fault.ts'

const where = { train: 'T1', part: 'p1', condition: 'wear', component: 'A1' }
const faultAt = (time: number, changes = {}) => ({ ...where, time, ...changes }) as Fault

it('finds a true fault only on its part and component, with its condition, inside its span', () => {
  const others = [{ train: 'T2' }, { part: 'p2' }, { component: 'A2' }, { condition: 'anomaly' }]
  const wrong = [faultAt(10), faultAt(21), ...others.map((changes) => faultAt(12, changes))]
  const truth = { ...where, fromMicros: 10, toMicros: 20 }
  expect(scoreFaults([truth], wrong)).toEqual({ foundMicros: [Infinity], wrong })
  expect(scoreFaults([truth], [...wrong, faultAt(15), faultAt(20)])).toEqual({ foundMicros: [15], wrong })
})

it('never takes a sensor fault for the fault of a part', () => {
  const truth = { ...where, ...ANY_TIME, condition: null, component: null }
  const sensor = faultAt(1, { condition: 'sensor' })
  expect(scoreFaults([truth], [sensor, faultAt(2)])).toEqual({ foundMicros: [2], wrong: [sensor] })
})

it('counts a miss as the longest delay', () => {
  expect(summariseDelays([3, Infinity, 1, 2]).cells).toEqual(['3 of 4', 2, 'missed', 'missed'])
})

it('counts an unknown answer as wrong', () => {
  const confusion = new Confusion(['sound', 'worn'])
  for (const answer of ['worn', 'sound', 'unknown', null]) confusion.add('worn', answer)
  confusion.add('sound', 'sound')
  expect([confusion.accuracy, confusion.recall('worn')]).toEqual([0.4, 0.25])
  expect(confusion.table('truth').rows[1]).toEqual(['worn', 1, 1, 2])
})
