// Collects what the sensor checks say of one window, and hands it to the sensor alarms.
import { type Alarms, hasFailed, sensorAlarm } from '../../../operators/kit/sensor-alarm.ts'
import type { Context } from '../../../operators/step.ts'
import { CURRENTS } from '../channels.ts'
import type { Excerpt } from '../excerpt.ts'
import { ALARM } from '../tuning.ts'

const DETAILS = {
  stuck: 'stands still while the drive runs',
  saturated: 'is clipping at the end of its range',
  drifting: "disagrees with the other sensors, by Kirchhoff's laws",
  reversed: 'has the opposite sign to what the other sensors imply (positive is into the motor)',
}
type Problem = keyof typeof DETAILS

/** For each channel that was tested, the check that came nearest to failing it. Above 1 it did. */
export type Results = Map<string, { readonly problem: Problem; readonly nearness: number }>

/** Returns whether the check failed. */
export function note(results: Results, channel: string, problem: Problem, nearness: number): boolean {
  if (nearness > (results.get(channel)?.nearness ?? -Infinity)) results.set(channel, { problem, nearness })
  return nearness > 1
}

/** The nearness of a check that has no measure. */
export const FAILED = Infinity

const ALARMS = new Map(
  Object.entries(ALARM.recoverAfter).map(([problem, count]) => [
    problem,
    sensorAlarm({ problem, failAfter: { count: ALARM.failAfter }, recoverAfter: { count } }),
  ]),
)

/** The alarms share one map, so a channel has one problem at a time. */
export function soundAlarms(alarms: Alarms, results: Results, excerpt: Excerpt, context: Context<never>): void {
  const { startMicros: fromMicros, endMicros: timeMicros } = excerpt
  for (const [channel, { problem, nearness }] of results) {
    const alarm = alarms.get(channel)
    // One bad current sensor spoils the sum for all three, and the blame for it may wander.
    const isExplained =
      problem === 'drifting' && CURRENTS.includes(channel) && CURRENTS.some((name) => hasFailed(alarms, name))
    if (!alarm && isExplained) continue
    // A sensor recovers by the rule of the problem that it failed with.
    const rule = ALARMS.get(alarm && nearness <= 1 ? alarm.problem : problem)!
    const check = {
      channel,
      fromMicros,
      timeMicros,
      nearness: nearness === FAILED || nearness,
      detail: DETAILS[problem],
    }
    rule.observe(alarms, check, context)
  }
}
