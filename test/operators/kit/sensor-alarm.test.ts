import * as fc from 'fast-check'
import { expect, it } from 'vitest'
import { type AlarmRule, type Alarms, renewAlarms, sensorAlarm, type SensorReport } from '../../../index.ts'

const RULE = { problem: 'erratic', failAfter: { count: 3 }, recoverAfter: { count: 4 } }

/** One result a microsecond. */
function reportsOf(rule: Partial<AlarmRule>, results: (number | boolean)[], alarms: Alarms = new Map()) {
  const alarm = sensorAlarm({ ...RULE, ...rule })
  const reports: SensorReport[] = []
  const context: any = { send: (_: string, report: SensorReport) => reports.push(report), noteNearness() {} }
  results.forEach((nearness, timeMicros) =>
    alarm.observe(alarms, { channel: 'A1.level', timeMicros, nearness, detail: 'leaps' }, context),
  )
  return reports.map(({ change, sinceMicros, timeMicros }) => `${change} ${sinceMicros}-${timeMicros}`)
}

it('fails once, from the first strike of the run, and recovers after an unbroken good run', () => {
  expect(reportsOf({}, [2, 2, 1, 2, 2, 2, 2, 0, 0, 0, 2, 0, 0, 0, 0])).toEqual(['failed 3-5', 'recovered 14-14'])
})

it('keeps its strikes across fewer good results than it takes to forget them', () => {
  const results = [true, false, true, false, true]
  expect(reportsOf({}, results)).toEqual([])
  expect(reportsOf({ forgetAfter: { count: 2 } }, results)).toEqual(['failed 0-4'])
  expect(reportsOf({ forgetAfter: { micros: 1 } }, results)).toEqual(['failed 0-4'])
})

it('recovers after a time, and only below the release level', () => {
  const rule = { recoverAfter: { micros: 1 }, releaseAt: 0.5 }
  expect(reportsOf(rule, [2, 2, 2, 0.9, 0.9, 0.9, 0.4, 0.4])).toEqual(['failed 0-2', 'recovered 7-7'])
})

it('takes a measure that is NaN for no result', () => {
  expect(reportsOf({}, [2, 2, Number.NaN, 2, ...Array(9).fill(Number.NaN)])).toEqual(['failed 0-3'])
})

it('forgets only the sensors that were replaced', () => {
  const alarms: Alarms = new Map()
  reportsOf({}, [2, 2, 2], alarms)
  renewAlarms(alarms, { timeMicros: 0, cause: 'part-replaced', component: 'A10' })
  expect(alarms.size).toBe(1)
  renewAlarms(alarms, { timeMicros: 0, cause: 'part-replaced', component: 'A1' })
  expect(alarms.size).toBe(0)
})

it('alternates failures and recoveries, and leaves no state once the sensor is sound', async () => {
  const property = fc.property(fc.array(fc.boolean(), { minLength: 40, maxLength: 200 }), (results) => {
    const alarms: Alarms = new Map()
    const changes = reportsOf({}, [...results, 0, 0, 0, 0], alarms).map((report) => report.split(' ')[0])
    expect(changes.join(' ')).toMatch(/^(failed recovered ?)*$/)
    expect(changes.length > 0).toBe(results.join().includes('true,true,true'))
    expect(alarms.size).toBe(0)
  })
  await fc.assert(property, { seed: 1 })
})
