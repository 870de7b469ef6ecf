// A baseline: learn what is normal for a part once, then compare with it. A model that went on learning would learn a
// fault that grows slowly.
import * as avro from '../../schemas/avro.ts'
import { SILENT } from '../admission/silence.ts'
import type { Renewal } from '../item.ts'
import { type Context, keyedStep, type StateSpec, type Step } from '../step.ts'

export interface Baseline<Samples, Model> {
  /** What has been gathered so far. It is dropped once there is a model. */
  samples: Samples
  model: Model | null
  /** As "limit channel", each limit that a reading has passed, until that incident ends. */
  passedLimits: string[]
}

export interface BaselineSettings<In, Out, Samples, Model> extends Partial<
  Pick<StateSpec<Baseline<Samples, Model>>, 'version' | 'upgrades' | 'parameters' | 'maxBytes'>
> {
  readonly samples: { readonly schema: avro.Schema<Samples>; initial(): Samples }
  readonly model: avro.Schema<Model>
  /** The samples with this value added. A backlog's values, and values during a limit's incident, are not offered. */
  gather(samples: Samples, value: In): Samples
  /** Asked before each value is gathered. */
  isComplete(samples: Samples, next: In): boolean
  learn(samples: Samples): Model
  compare(model: Model, value: In, context: Context<Out>): void
  /** For a value that comes before there is a model. Say here that the part is unknown, and what the baseline lacks. */
  whileLearning(samples: Samples, value: In, context: Context<Out>): void
  /** Whether this work makes the part another, which needs a new baseline. Any does by default. */
  isEndedBy?(renewal: Renewal): boolean
  /**
   * The samples that can still be trusted, now that a channel has been wrong since this time. None by default. A passed
   * limit gives no time, since what led up to it was not normal either.
   */
  trusted?(samples: Samples, channel: string, sinceMicros: number): Samples
}

export function baselineSchemaOf<Samples, Model>(
  samples: avro.Schema<Samples>,
  model: avro.Schema<Model>,
): avro.Schema<Baseline<Samples, Model>> {
  return avro.record('Baseline', { samples, model: avro.nullable(model), passedLimits: avro.array(avro.string) })
}

/** Only a renewal ends the model. Both lanes compare with it, and `commission` copies it into its bundle. */
export function learnThenFreeze<In, Out, Samples, Model>(
  name: string,
  settings: BaselineSettings<In, Out, Samples, Model>,
): Step<In, Out> {
  const { version = 1, upgrades, parameters, maxBytes } = settings
  const noSamples = (): Samples => settings.samples.initial()
  const distrust = (baseline: Baseline<Samples, Model>, channel: string, sinceMicros: number): void => {
    baseline.samples = settings.trusted ? settings.trusted(baseline.samples, channel, sinceMicros) : noSamples()
  }
  return keyedStep<In, Out, Baseline<Samples, Model>>({
    name,
    scope: 'part',
    lanes: 'shared',
    state: {
      schema: baselineSchemaOf(settings.samples.schema, settings.model),
      role: 'baseline',
      initial: () => ({ samples: noSamples(), model: null, passedLimits: [] }),
      version,
      upgrades,
      parameters,
      maxBytes,
    },
    onData(baseline, value, context) {
      if (baseline.model === null && context.lane === 'live' && baseline.passedLimits.length === 0) {
        if (settings.isComplete(baseline.samples, value)) {
          baseline.model = settings.learn(baseline.samples)
          baseline.samples = noSamples()
        } else baseline.samples = settings.gather(baseline.samples, value)
      }
      if (baseline.model === null) settings.whileLearning(baseline.samples, value, context)
      else settings.compare(baseline.model, value, context)
    },
    onRenewal(baseline, renewal) {
      if (settings.isEndedBy?.(renewal) ?? true) Object.assign(baseline, { samples: noSamples(), model: null })
      // A limit that is still passed is reported again within a minute.
      baseline.passedLimits = []
    },
    onLimit(baseline, { change, limit, channel }, { lane }) {
      if (lane === 'late' || change === 'reached' || change === 'back') return
      const key = `${limit} ${channel}`
      baseline.passedLimits = baseline.passedLimits.filter((other) => other !== key)
      if (change !== 'passed' || baseline.model !== null) return
      baseline.passedLimits.push(key)
      distrust(baseline, channel, -Infinity)
    },
    onSensor(baseline, { change, channel, problem, sinceMicros }, { lane }) {
      // A sensor that sends nothing has spoiled nothing.
      const hasMisled = change === 'failed' && channel !== null && problem !== SILENT && problem !== 'missing'
      if (lane === 'live' && hasMisled) distrust(baseline, channel, sinceMicros)
    },
  })
}
