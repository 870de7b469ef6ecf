// Two probes that were plugged into each other's sockets: each reads what is expected of the other.
import { alarmsSchema, hasFailed, renewAlarms, sensorAlarm } from '../../../operators/kit/sensor-alarm.ts'
import { keyedStep, type Step } from '../../../operators/step.ts'
import * as avro from '../../../schemas/avro.ts'
import { kindOf, layoutOf, type PointChannel } from '../channels.ts'
import type { Departure } from '../normal.ts'
import type { Compared } from '../own-baseline.ts'
import { BLAME, EVIDENCE, SENSORS } from '../tuning.ts'

const { leastKelvin, leastDeviations, leftShare } = SENSORS.crossed
const lasting = { count: EVIDENCE.staleWindows }
const crossed = sensorAlarm({
  problem: 'crossed',
  failAfter: { count: 6 },
  forgetAfter: { count: 3 },
  recoverAfter: lasting,
})
const stateSchema = avro.record('CrossedProbes', { alarms: alarmsSchema })

export function checkCrossed(): Step<Compared, Compared> {
  return keyedStep<Compared, Compared, avro.Infer<typeof stateSchema>>({
    name: 'crossed-probes',
    scope: 'part',
    lanes: 'separate',
    state: { schema: stateSchema, version: 1, maxBytes: 256 * 1024, initial: () => ({ alarms: new Map() }) },
    onData({ alarms }, compared, context) {
      const { layout, levels, timeMicros } = compared.reading
      let { comparisons } = compared
      const departureOf = ({ index }: PointChannel): Departure | undefined => {
        const comparison = compared.comparisons[index]
        // The other thermometers would bring the exchange into what is expected.
        return comparison?.reference === 'mates' ? comparison.past : comparison?.departure
      }
      const errorOf = (channel: PointChannel): number => levels[channel.index] - (departureOf(channel)?.expected ?? NaN)
      const isOff = (channel: PointChannel): boolean => {
        if (!(Math.abs(errorOf(channel)) >= leastKelvin)) return false
        const { rise, spread, doubt } = departureOf(channel)!
        return rise ** 2 > leastDeviations ** 2 * (spread.variances[0] + doubt)
      }
      /** The share of two probes' errors that is left when their readings are exchanged. */
      const leftBy = (one: PointChannel, other: PointChannel): number => {
        const step = levels[one.index] - levels[other.index]
        const left = Math.abs(errorOf(one) - step) + Math.abs(errorOf(other) + step)
        return left / (Math.abs(errorOf(one)) + Math.abs(errorOf(other)))
      }
      const { thermometers } = layoutOf(layout)
      // Several cool points of one kind are a drive that is cut out, and must not excuse a hot bearing beside it.
      const isCutOut = (one: PointChannel): boolean =>
        errorOf(one) < 0 &&
        thermometers.some(
          (other) =>
            other !== one &&
            kindOf(other.point) === kindOf(one.point) &&
            errorOf(other) < BLAME.loadShare.apart * errorOf(one),
        )
      const off = thermometers.filter((channel) => isOff(channel) && !isCutOut(channel))
      for (const own of off.length > 1 || alarms.size > 0 ? thermometers : []) {
        if (!comparisons[own.index]) continue
        // Once they have failed, any gain from the exchange shows that they have not been put right.
        const other = hasFailed(alarms, own.name)
          ? thermometers.find((each) => alarms.has(each.name) && leftBy(own, each) < 1)
          : off.find((each) => off.includes(own) && leftBy(own, each) < leftShare)
        const detail = `reads what is expected of ${other?.name}, and the other way round, as if their cables were crossed`
        crossed.observe(alarms, { channel: own.name, timeMicros, nearness: other !== undefined, detail }, context)
        if (alarms.has(own.name)) comparisons = comparisons.with(own.index, undefined)
      }
      context.emit(comparisons === compared.comparisons ? compared : { ...compared, comparisons })
    },
    onRenewal: ({ alarms }, renewal) => renewAlarms(alarms, renewal),
  })
}
