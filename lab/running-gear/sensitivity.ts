// The smallest faults that a commissioned bundle's baselines allow it to see.
import { median } from '../../algorithms/statistics.ts'
import type { Schema } from '../../schemas/avro.ts'
import { baselinesOf, type Bundle } from '../../schemas/bundle.ts'
import { codecOf } from '../../schemas/codec.ts'
import { leastRisesOf } from '../../topologies/running-gear/blame.ts'
import { amplitudeQuantityOf, pointChannelOf, QUANTITIES } from '../../topologies/running-gear/channels.ts'
import { describeRise } from '../../topologies/running-gear/explain.ts'
import { MONITOR_STEP, monitorSchema } from '../../topologies/running-gear/monitor.ts'
import { type Normal, type Spread, spreadOf } from '../../topologies/running-gear/normal.ts'
import { OWN_BASELINE_STEP, ownBaselineSchema } from '../../topologies/running-gear/own-baseline.ts'
import {
  pooledSpreadOf,
  SIBLING_BASELINE_STEP,
  siblingBaselineSchema,
} from '../../topologies/running-gear/sibling-baseline.ts'
import { smallestShifts } from '../../topologies/running-gear/slow-features.ts'
import { EVIDENCE } from '../../topologies/running-gear/tuning.ts'
import type { DetectableSize } from '../workbench.ts'

export function smallestDetectable(bundle: Bundle): DetectableSize[] {
  const baselines = baselinesOf(bundle)
  const statesOf = <State>(step: string, schema: Schema<State>): State[] =>
    baselines.filter((record) => record.step === step).map(({ payload }) => codecOf(schema).decode(payload))
  const { wear: wearOpensAt = 1, anomaly: anomalyOpensAt = 1 } = bundle.manifest.openAt

  /** For the median channel of each quantity, at the time scale that suits it best. */
  const describe = (channels: { name: string; normal: Normal; spread: Spread }[]): string =>
    QUANTITIES.flatMap((quantity) => {
      const rises = channels
        .filter(({ name }) => (pointChannelOf(name)?.quantity ?? amplitudeQuantityOf(name)) === quantity)
        .map(({ normal, spread: { variances, widenings } }) => {
          const limits = widenings.map((widening, scale) => EVIDENCE.limit * widening * Math.sqrt(variances[scale]))
          return Math.min(...leastRisesOf(normal.windowMicros).map((least, scale) => Math.max(least, limits[scale])))
        })
      return rises.length === 0 ? [] : describeRise(quantity, wearOpensAt * median(rises))
    }).join(', ')
  const againstSiblings = describe(
    statesOf(SIBLING_BASELINE_STEP, siblingBaselineSchema).flatMap((state) =>
      [...state.parts.values()].flatMap(({ sensors }) =>
        [...sensors].flatMap(([name, { normal }]) =>
          normal ? { name, normal, spread: pooledSpreadOf(state, name) } : [],
        ),
      ),
    ),
  )
  const againstPast = describe(
    statesOf(OWN_BASELINE_STEP, ownBaselineSchema).flatMap(({ byDuty, byMates }) =>
      Array.from(new Map([...byDuty, ...byMates]), ([name, { normal }]) => ({
        name,
        normal,
        spread: spreadOf(normal),
      })),
    ),
  )
  const shifts = statesOf(MONITOR_STEP, monitorSchema).flatMap(({ models }) => models.flatMap(smallestShifts))
  const byChannel = Array.from(
    Map.groupBy(shifts, ({ name }) => name),
    ([name, own]) => `${name} by ${(anomalyOpensAt * median(own.map(({ shift }) => shift))).toPrecision(2)}`,
  )
  return [
    { condition: 'wear', size: againstSiblings && `against siblings, a lasting rise: ${againstSiblings}` },
    { condition: 'wear', size: againstPast && `against its own past, a lasting rise: ${againstPast}` },
    {
      condition: 'anomaly',
      size: byChannel.length > 0 ? `a lasting shift, in the channel's unit: ${byChannel.join(', ')}` : '',
    },
  ].filter(({ size }) => size !== '')
}
