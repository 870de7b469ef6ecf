// The smallest faults that a commissioned bundle's baselines allow it to see.
import { median } from '../../algorithms/statistics.ts'
import type { Schema } from '../../schemas/avro.ts'
import { baselinesOf, type Bundle } from '../../schemas/bundle.ts'
import { codecOf } from '../../schemas/codec.ts'
import {
  amplitudeQuantityOf,
  pointChannelOf,
  QUANTITIES,
  type Quantity,
} from '../../topologies/running-gear/channels.ts'
import { SIGNIFICANT_DEVIATIONS, SUDDEN_RISES } from '../../topologies/running-gear/means.ts'
import { describeRise } from '../../topologies/running-gear/explain.ts'
import { LEAST_OPENING_WEAR } from '../../topologies/running-gear/grading.ts'
import { MONITOR_STEP, monitorSchema, smallestShifts } from '../../topologies/running-gear/monitor.ts'
import { deviationOf, type Normal, slowDeviationOf } from '../../topologies/running-gear/normal.ts'
import { OWN_BASELINE_STEP, ownBaselineSchema } from '../../topologies/running-gear/own-baseline.ts'
import { SIBLING_BASELINE_STEP, siblingBaselineSchema } from '../../topologies/running-gear/sibling-baseline.ts'
import type { DetectableSize } from '../workbench.ts'

export function smallestDetectable(bundle: Bundle): DetectableSize[] {
  const baselines = baselinesOf(bundle)
  const statesOf = <State>(step: string, schema: Schema<State>): State[] =>
    baselines.filter((record) => record.step === step).map(({ payload }) => codecOf(schema).decode(payload))
  const { wear: wearOpensAt = 1, anomaly: anomalyOpensAt = 1 } = bundle.manifest.openAt

  /** For the median channel of each quantity. */
  const describe = (normals: [string, Normal][], riseOf: (normal: Normal, quantity: Quantity) => number): string =>
    QUANTITIES.flatMap((quantity) => {
      const own = normals.filter(
        ([name, { phase }]) =>
          phase === 'frozen' && (pointChannelOf(name)?.quantity ?? amplitudeQuantityOf(name)) === quantity,
      )
      return own.length === 0
        ? []
        : describeRise(quantity, wearOpensAt * median(own.map(([, normal]) => riseOf(normal, quantity))))
    }).join(', ')
  const slow = describe(
    statesOf(SIBLING_BASELINE_STEP, siblingBaselineSchema).flatMap(({ parts }) =>
      [...parts.values()].flatMap((offsets) =>
        Array.from(offsets, ([name, { normal }]): [string, Normal] => [name, normal]),
      ),
    ),
    (normal) => Math.max(LEAST_OPENING_WEAR, SIGNIFICANT_DEVIATIONS * slowDeviationOf(normal)),
  )
  const sudden = describe(
    statesOf(OWN_BASELINE_STEP, ownBaselineSchema).flatMap(({ running }) => [...running]),
    (normal, quantity) => Math.max(SUDDEN_RISES[quantity], SIGNIFICANT_DEVIATIONS * deviationOf(normal)),
  )
  const shifts = statesOf(MONITOR_STEP, monitorSchema).flatMap(({ moments }) =>
    moments?.phase === 'frozen' ? smallestShifts(moments) : [],
  )
  const byChannel = Array.from(
    Map.groupBy(shifts, ({ name }) => name),
    ([name, own]) => `${name} by ${(Math.sqrt(anomalyOpensAt) * median(own.map(({ shift }) => shift))).toPrecision(2)}`,
  )
  return [
    { condition: 'wear', size: slow && `against siblings, within a day's running: ${slow}` },
    {
      condition: 'wear',
      size: sudden && `against its own past, within a few windows, when any one of these holds: ${sudden}`,
    },
    {
      condition: 'anomaly',
      size: byChannel.length > 0 ? `a lasting shift, in the channel's unit: ${byChannel.join(', ')}` : '',
    },
  ].filter(({ size }) => size !== '')
}
