// A sensor that has come off its box or lost its supply gives only its own noise, which would pass for a sound bearing.
import { type Alarms, alarmsSchema, renewAlarms, sensorAlarm } from '../../../operators/kit/sensor-alarm.ts'
import { keyedStep, type Step } from '../../../operators/step.ts'
import * as avro from '../../../schemas/avro.ts'
import type { Readings } from '../diagnose.ts'
import { ACCELERATION } from '../seconds.ts'
import { siblingsOf } from '../siblings.ts'
import { QUIET_DB } from '../tuning.ts'

const unresponsive = sensorAlarm({ problem: 'unresponsive', failAfter: { count: 12 }, recoverAfter: { count: 12 } })

/** Drops the reading of a point that is far quieter than two siblings or more. Against one, that one may be loud. */
export const checkQuiet: Step<Readings, Readings> = keyedStep<Readings, Readings, { alarms: Alarms }>({
  name: 'quiet',
  scope: 'part',
  lanes: 'separate',
  state: {
    schema: avro.record('QuietSensors', { alarms: alarmsSchema }),
    version: 1,
    initial: () => ({ alarms: new Map() }),
  },
  onData({ alarms }, all, context) {
    const problems = [...all.problems]
    const readings = all.readings.filter((reading) => {
      const others = siblingsOf(reading, all.readings).map(({ rms }) => rms)
      const underDb = others.length < 2 ? Number.NaN : 20 * Math.log10(Math.min(...others) / reading.rms)
      const detail = `reads ${underDb.toFixed(0)} dB less than any of its siblings`
      const check = {
        channel: reading.point + ACCELERATION,
        timeMicros: all.endMicros,
        nearness: underDb / QUIET_DB,
        detail,
      }
      const isBelieved = !unresponsive.observe(alarms, check, context) && !(underDb > QUIET_DB) && reading.rms > 0
      if (!isBelieved) problems.push(`${reading.point} is too quiet to be believed.`)
      return isBelieved
    })
    context.emit({ ...all, readings, problems })
  },
  onRenewal: ({ alarms }, renewal) => renewAlarms(alarms, renewal),
})
