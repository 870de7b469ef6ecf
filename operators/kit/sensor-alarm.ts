// Debounces a sensor check: repeated bad results fail the sensor once, and lasting good ones restore it.
import * as avro from '../../schemas/avro.ts'
import { type Renewal, type Suspect, touches } from '../item.ts'
import type { Context, GoodRun } from '../step.ts'

const alarmSchema = avro.record('SensorAlarm', {
  /** That of the latest strike, until the sensor fails. */
  problem: avro.string,
  hasFailed: avro.boolean,
  strikes: avro.int,
  /** Good results since the latest strike. */
  passes: avro.int,
  firstStrikeMicros: avro.double,
  lastStrikeMicros: avro.double,
})
export type Alarm = avro.Infer<typeof alarmSchema>

/** By channel. Put it in the state of the step that makes the check. A channel with no strikes has no entry. */
export const alarmsSchema = avro.map('ChannelAlarm', alarmSchema)
export type Alarms = Map<string, Alarm>

export interface AlarmRule {
  /** One word for the fault's record, such as `drifting`. */
  readonly problem: string
  /** The strikes that fail the sensor. */
  readonly failAfter: { readonly count: number }
  /** Ends the count of strikes on a sensor that has not failed. By default, one good result does. */
  readonly forgetAfter?: GoodRun
  readonly recoverAfter: GoodRun
  /** A failed sensor's result is good only up to this nearness, so one at the limit does not come and go. 1 by default. */
  readonly releaseAt?: number
}

export interface SensorCheck {
  readonly channel: string
  readonly timeMicros: number
  /** When the readings that were checked began, if that is before `timeMicros`. */
  readonly fromMicros?: number
  /** The check's measure over its limit. Above 1 it is a strike, and NaN is no result. A check with no measure gives true for a strike. */
  readonly nearness: number | boolean
  /** Completes "The bc sensor …". */
  readonly detail: string
  /** The part's fault, where a failing part would give the same readings. */
  readonly suspect?: Suspect
}

export interface SensorAlarm {
  /**
   * Counts one result, sends a failure or a recovery when it is due, and returns whether the sensor stands failed.
   * Alarms that share one map add up each other's strikes on a channel.
   */
  observe(alarms: Alarms, check: SensorCheck, context: Context<never>): boolean
}

export function sensorAlarm(rule: AlarmRule): SensorAlarm {
  const { problem, failAfter, forgetAfter = { count: 1 }, recoverAfter, releaseAt = 1 } = rule

  function strike(alarms: Alarms, check: SensorCheck, context: Context<never>): boolean {
    const { channel, timeMicros, fromMicros = timeMicros, detail, suspect } = check
    const alarm = alarms.get(channel) ?? newAlarm(problem, fromMicros)
    alarms.set(channel, alarm)
    alarm.passes = 0
    alarm.lastStrikeMicros = timeMicros
    if (alarm.hasFailed) return true
    alarm.problem = problem
    if (++alarm.strikes < failAfter.count) return false
    const sinceMicros = alarm.firstStrikeMicros
    context.send('sensor', { change: 'failed', channel, problem, detail, suspect, sinceMicros, timeMicros })
    return (alarm.hasFailed = true)
  }

  function pass(alarms: Alarms, alarm: Alarm, { channel, timeMicros }: SensorCheck, context: Context<never>): boolean {
    alarm.passes++
    const needed = alarm.hasFailed ? recoverAfter : forgetAfter
    const isOver =
      'count' in needed ? alarm.passes >= needed.count : timeMicros - alarm.lastStrikeMicros > needed.micros
    if (!isOver) return alarm.hasFailed
    alarms.delete(channel)
    if (alarm.hasFailed) {
      const report = { channel, problem: alarm.problem, detail: '', sinceMicros: timeMicros, timeMicros }
      context.send('sensor', { ...report, change: 'recovered' })
    }
    return false
  }

  return {
    observe(alarms, check, context) {
      const { channel, nearness, timeMicros } = check
      if (Number.isNaN(nearness)) return hasFailed(alarms, channel)
      const alarm = alarms.get(channel)
      if (typeof nearness === 'number') {
        context.noteNearness(problem, nearness, { channel, timeMicros, failAfter, forgetAfter })
      }
      const isStrike = typeof nearness === 'number' ? nearness > (alarm?.hasFailed ? releaseAt : 1) : nearness
      if (isStrike) return strike(alarms, check, context)
      return alarm !== undefined && pass(alarms, alarm, check, context)
    },
  }
}

export function hasFailed(alarms: Alarms, channel: string): boolean {
  return alarms.get(channel)?.hasFailed ?? false
}

/** Call it from `onRenewal`. A sensor that stays keeps its alarm, or its recovery would never be reported. */
export function renewAlarms(alarms: Alarms, { component }: Renewal): void {
  for (const channel of alarms.keys()) if (touches(component, channel)) alarms.delete(channel)
}

export function newAlarm(problem: string, sinceMicros: number): Alarm {
  return {
    problem,
    hasFailed: false,
    strikes: 0,
    passes: 0,
    firstStrikeMicros: sinceMicros,
    lastStrikeMicros: sinceMicros,
  }
}
