// How version 1 of the brake's sensor checks stored an alarm.
import { type Alarm, type AlarmRule, newAlarm } from '../../../operators/kit/sensor-alarm.ts'
import * as avro from '../../../schemas/avro.ts'

export const strikesSchemaV1 = avro.record('Strikes', { count: avro.int, passes: avro.int, sinceMicros: avro.double })

/** The entry that these strikes make in a map of alarms, if any. */
export function upgradeStrikes(
  channel: string,
  { count, passes, sinceMicros }: avro.Infer<typeof strikesSchemaV1>,
  { problem, failAfter }: AlarmRule,
): [string, Alarm][] {
  const alarm = { ...newAlarm(problem, sinceMicros), hasFailed: count >= failAfter.count, strikes: count, passes }
  return count > 0 ? [[channel, alarm]] : []
}
