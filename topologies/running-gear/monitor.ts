// The baseline of channels whose physics is unknown: what the duty expects of each, and the slow features of the rest.
import { mean, standardDeviation, variance } from '../../algorithms/statistics.ts'
import { touches } from '../../operators/item.ts'
import { keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { layoutOf, MISSING } from './channels.ts'
import { type Reading, SLOW_INPUTS } from './duty.ts'
import {
  type BaselineOf,
  columnsOf,
  DUTY_COLUMNS,
  Intake,
  isMostlyRead,
  learningSchema,
  newLearning,
  progressOf,
  type Table,
} from './learning.ts'
import { monitorFromV1 } from './migration.ts'
import { predict, regress, smoothed } from './normal.ts'
import type { Compared } from './own-baseline.ts'
import { isOutgrown } from './pace.ts'
import { calibrate, curvatureOf, momentFields } from './statistics.ts'
import { LEARNING, MONITOR } from './tuning.ts'

export const MONITOR_STEP = 'monitor'
const LEARNER = 'others'

const channelSchema = avro.record('MonitoredChannel', {
  name: avro.string,
  /** Of the regression on the duty. */
  weights: avro.float32Array,
  deviation: avro.double,
  /** For a channel that drifts, the deviation of its second difference, in deviations. Otherwise 0. */
  curvature: avro.double,
  /** The windows for which a reading stands: twice the usual interval between them. */
  standsWindows: avro.double,
})
const modelSchema = avro.record('MonitorModel', {
  channels: avro.array(channelSchema),
  duty: avro.array(avro.int),
  ...momentFields,
  windowMicros: avro.double,
  baselineMicros: avro.double,
  endMicros: avro.double,
})
/** Channels that appear later get a model of their own, so they never restart one under a fault. */
export const monitorSchema = avro.record('Monitor', { models: avro.array(modelSchema), learning: learningSchema })
export type MonitorModel = avro.Infer<typeof modelSchema>
export type Monitor = avro.Infer<typeof monitorSchema>

const MOST_MODELS = 8

export interface Residuals {
  readonly model: MonitorModel
  /** By the model's channels: what was expected, and how many deviations from it the reading lies. */
  readonly expected: readonly number[]
  readonly values: readonly number[]
}

export interface Monitored {
  readonly compared: Compared
  readonly residuals: readonly Residuals[]
  /** How far the baseline is, while no channel has one. */
  readonly learning: string | undefined
}

export function monitorOthers(baselineOf: BaselineOf): Step<Compared, Monitored> {
  return keyedStep<Compared, Monitored, Monitor>({
    name: MONITOR_STEP,
    scope: 'part',
    lanes: 'shared',
    state: {
      schema: monitorSchema,
      version: 2,
      upgrades: { 1: monitorFromV1 },
      role: 'baseline',
      maxBytes: 16 << 20,
      initial: () => ({ models: [], learning: newLearning() }),
    },
    onData(state, compared, context) {
      const { reading } = compared
      const { others } = layoutOf(reading.layout)
      if ((others.length === 0 && state.models.length === 0) || reading.motion !== 'running')
        return context.emit({ compared, residuals: [], learning: undefined })
      const baselineMicros = baselineOf(context.part)
      let residuals = state.models.map((model) => residualsOf(model, reading))
      if (context.lane === 'live') {
        const current = state.models.filter(({ windowMicros }) => !isOutgrown(windowMicros, reading.lengthMicros))
        const known = new Set(current.flatMap(({ channels }) => channels.map(({ name }) => name)))
        const wanted = others.filter(({ name }) => !known.has(name))
        const intake = new Intake(state.learning, reading, baselineMicros)
        if (wanted.some(({ index }) => reading.levels[index] !== MISSING) && current.length < MOST_MODELS) {
          const names = wanted.map(({ name }) => name)
          const fit = (table: Table): MonitorModel | undefined => fitModel(names, table, reading, baselineMicros)
          const model = intake.learn(LEARNER, riseOf(residuals), fit)
          if (model) residuals = (state.models = [...current, model]).map((each) => residualsOf(each, reading))
        }
        intake.finish(LEARNING.mostRows.monitor, () => columnsOf(reading, 'others'))
      }
      const learning = residuals.length > 0 ? undefined : progressOf(state.learning, LEARNER, reading, baselineMicros)
      context.emit({ compared, residuals, learning })
    },
    onRenewal(state, { component }) {
      const isRenewed = (name: string): boolean => touches(component, name)
      state.models = state.models.filter(({ channels }) => !channels.some(({ name }) => isRenewed(name)))
      if (state.learning.names.some(isRenewed)) state.learning = newLearning()
    },
  })
}

function residualsOf(model: MonitorModel, { layout, levels, duty }: Reading): Residuals {
  const { channels, others } = layoutOf(layout)
  const inputs = model.duty.map((place) => duty[place])
  const expected = model.channels.map(({ weights }) => predict(weights, inputs).value)
  const values = model.channels.map(({ name, deviation }, at) => {
    const channel = others[at]?.name === name ? others[at] : channels.find((other) => other.name === name)
    const value = channel ? (levels[channel.index] - expected[at]) / deviation : MISSING
    return Number.isFinite(value) ? value : MISSING
  })
  return { model, expected, values }
}

/** Reaches the suspect rise when a channel with a level lies as far from it as a healthy one's highest does. */
function riseOf(residuals: readonly Residuals[]): number {
  const shifts = residuals.flatMap(({ model, values }) =>
    values.filter((value, at) => value !== MISSING && model.channels[at].curvature === 0).map(Math.abs),
  )
  return (LEARNING.suspectRise * Math.max(0, ...shifts)) / MONITOR.alarm
}

function fitModel(
  names: readonly string[],
  table: Table,
  reading: Reading,
  baselineMicros: number,
): MonitorModel | undefined {
  const read = names.filter((name) => table.column(name).filter(Number.isFinite).length >= LEARNING.leastRows)
  if (read.length === 0) return undefined
  const first = table.column(read[0])
  const duty = SLOW_INPUTS.filter((place) => isMostlyRead(table.column(DUTY_COLUMNS[place]), first))
  const inputs = duty.map((place) => held(table.column(DUTY_COLUMNS[place])))
  const fitted = read.map((name) => {
    const levels = held(table.column(name))
    const weights = regress(inputs, levels)
    const errors = levels.map(
      (level, row) =>
        level -
        predict(
          weights,
          inputs.map((input) => input[row]),
        ).value,
    )
    const deviation = Math.max(standardDeviation(errors), resolutionOf(levels) / 2)
    const values = errors.map((error) => error / deviation)
    const drifts = variance(smoothed(values, 1 / MONITOR.scales.at(-1)!)) > MONITOR.driftShare
    const bends = values.slice(2).map((value, row) => curvatureOf(value, values[row + 1], values[row]))
    const curvature = drifts ? standardDeviation(bends) || 1 : 0
    const standsWindows = (2 * levels.length) / table.column(name).filter(Number.isFinite).length
    return { channel: { name, weights, deviation, curvature, standsWindows }, values }
  })
  const channels = fitted.map(({ channel }) => channel)
  const rows = first.map((_, row) => fitted.map(({ values }) => values[row]))
  const { lengthMicros: windowMicros, timeMicros: endMicros } = reading
  return { channels, duty, ...calibrate(channels, rows), windowMicros, baselineMicros, endMicros }
}

/** A reading stands until the next, as it does when the model is used. */
function held(column: readonly number[]): number[] {
  let last = column.find(Number.isFinite)!
  return column.map((value) => (last = value === MISSING ? last : value))
}

/** The smallest step that a channel took, or a hundredth of its level if it took none. */
function resolutionOf(levels: readonly number[]): number {
  const steps = levels
    .slice(1)
    .map((level, row) => Math.abs(level - levels[row]))
    .filter((step) => step > 0)
  return steps.length > 0 ? Math.min(...steps) : Math.abs(mean(levels)) / 100 || 1e-9
}
