// What a part's own past expects of each channel: from its duty, and on a lone part from its other thermometers too.
import { touches } from '../../operators/item.ts'
import type { WithSiblings } from '../../operators/kit/siblings.ts'
import { keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { forget, keep } from './by-name.ts'
import { type Layout, layoutOf, MISSING, type PointChannel } from './channels.ts'
import { AIR, AMBIENT, ANY_SPEED, LOG_SPEED, QUICK_INPUTS, type Reading, SLOW_INPUTS } from './duty.ts'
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
import { ownBaselineFromV1 } from './migration.ts'
import { type Departure, departureOf, fitNormal, normalSchema, spreadOf, sureRiseOf } from './normal.ts'
import { isOutgrown, isShort } from './pace.ts'
import { DUTY, FULL_WEAR, LEARNING } from './tuning.ts'

export const OWN_BASELINE_STEP = 'own-baseline'

const ownNormalSchema = avro.record('OwnNormal', {
  normal: normalSchema,
  /** Its inputs: these places of the duty, and then these thermometers. */
  duty: avro.array(avro.int),
  mates: avro.array(avro.string),
  /** The range of the logarithm of speed that it has seen. */
  slowest: avro.double,
  fastest: avro.double,
})
export const ownBaselineSchema = avro.record('OwnBaseline', {
  byDuty: avro.map('DutyNormal', ownNormalSchema),
  byMates: avro.map('MatesNormal', ownNormalSchema),
  learning: learningSchema,
})
export type OwnNormal = avro.Infer<typeof ownNormalSchema>
export type OwnBaseline = avro.Infer<typeof ownBaselineSchema>

/** One channel in one window. */
export interface Comparison {
  /** Against the best reference that there is. */
  readonly departure: Departure
  readonly reference: 'siblings' | 'mates' | 'duty'
  /** Against the duty alone. */
  readonly past: Departure | undefined
  /** Whether the reference may have fallen instead, so that `past` must bear the rise out. */
  readonly isDisputable: boolean
  /** The siblings' level, and the rise of those in the same car. */
  readonly peers: number
  readonly carRise: number
}

export interface Compared {
  readonly reading: Reading
  readonly group: WithSiblings<Reading>['group']
  /** By channel, while running. */
  readonly comparisons: readonly (Comparison | undefined)[]
  /** By point, for those that have no normal yet: how far their baseline is. */
  readonly learning: readonly (string | undefined)[]
}

export function compareOwnPast(baselineOf: BaselineOf): Step<WithSiblings<Reading>, Compared> {
  return keyedStep<WithSiblings<Reading>, Compared, OwnBaseline>({
    name: OWN_BASELINE_STEP,
    scope: 'part',
    lanes: 'shared',
    state: {
      schema: ownBaselineSchema,
      version: 2,
      upgrades: { 1: ownBaselineFromV1 },
      role: 'baseline',
      maxBytes: 4 << 20,
      initial: () => ({ byDuty: new Map(), byMates: new Map(), learning: newLearning() }),
    },
    onData(state, { own: reading, group }, context) {
      if (reading.motion !== 'running') return context.emit({ reading, group, comparisons: [], learning: [] })
      const layout = layoutOf(reading.layout)
      const baselineMicros = baselineOf(context.part)
      const isLone = group.length < 2 && layout.thermometers.length > 1
      const comparisons = layout.channels.map((): Comparison | undefined => undefined)
      for (const channel of layout.pointChannels) comparisons[channel.index] = compare(state, channel, reading, layout)
      if (context.lane === 'live') {
        const intake = new Intake(state.learning, reading, baselineMicros)
        for (const { channels } of layout.points) {
          for (const channel of channels) {
            const { name, index, quantity } = channel
            if (reading.levels[index] === MISSING || reading.pastLimit.includes(name)) continue
            for (const normals of isLone && quantity === 'temperature'
              ? [state.byDuty, state.byMates]
              : [state.byDuty]) {
              const known = normals.get(name)
              if (known && !isOutgrown(known.normal.windowMicros, reading.lengthMicros)) continue
              const mates = normals === state.byMates ? layout.thermometers.filter((other) => other !== channel) : []
              const key = mates.length > 0 ? `${name}.mates` : name
              const rise = pointRiseOf(channels, comparisons)
              const fitted = intake.learn(key, rise, (table) => fitOwn(channel, mates, table, reading.lengthMicros))
              if (fitted) comparisons[index] = (keep(normals, name, fitted), compare(state, channel, reading, layout))
            }
          }
        }
        intake.finish(LEARNING.mostRows.own, () => columnsOf(reading, 'pointChannels'))
      }
      const learning = layout.points.map(({ channels }) => {
        if (channels.some(({ name }) => state.byDuty.has(name))) return undefined
        const { name } = channels.find((channel) => state.learning.learners.has(channel.name)) ?? channels[0]
        return progressOf(state.learning, name, reading, baselineMicros)
      })
      context.emit({ reading, group, comparisons, learning })
    },
    onRenewal({ byDuty, byMates, learning }, { component }) {
      const isRenewed = (name: string): boolean => touches(component, name)
      forget(byDuty, isRenewed)
      forget(byMates, (name, { mates }) => isRenewed(name) || mates.some(isRenewed))
      forget(learning.learners, (key) => isRenewed(key) || key.endsWith('.mates'))
    },
  })
}

/** The highest sure rise among a point's channels. */
export function pointRiseOf(channels: readonly PointChannel[], comparisons: Compared['comparisons']): number {
  const rises = channels.flatMap(({ index }) => (comparisons[index] ? sureRiseOf(comparisons[index].departure) : []))
  return rises.length > 0 ? Math.max(...rises) : 0
}

function compare(state: OwnBaseline, channel: PointChannel, reading: Reading, layout: Layout): Comparison | undefined {
  if (reading.levels[channel.index] === MISSING) return undefined
  const past = departureFrom(state.byDuty.get(channel.name), channel, reading, layout)
  const byMates = departureFrom(state.byMates.get(channel.name), channel, reading, layout)
  const departure = byMates ?? past
  const reference = byMates ? 'mates' : 'duty'
  return departure && { departure, reference, past, isDisputable: false, peers: MISSING, carRise: 0 }
}

function departureFrom(
  own: OwnNormal | undefined,
  channel: PointChannel,
  { duty, levels }: Reading,
  { thermometers }: Layout,
): Departure | undefined {
  if (!own) return undefined
  const zero = channel.quantity === 'temperature' ? zeroOf(own.duty, (place) => duty[place]) : 0
  const inputs = own.duty.map((place) => duty[place])
  for (const name of own.mates)
    inputs.push((levels[thermometers.find((mate) => mate.name === name)?.index ?? -1] ?? MISSING) - zero)
  if (!inputs.every(Number.isFinite)) return undefined
  const { rise, doubt, expected, heatingKelvin } = departureOf(
    channel,
    own.normal,
    levels[channel.index] - zero,
    0,
    inputs,
  )
  // The folds agree on a speed that never varied, but know nothing of another. Vibration grows about as speed does.
  const logSpeed = duty[LOG_SPEED]
  const unseen = logSpeed === MISSING ? 0 : Math.max(0, own.slowest - logSpeed, logSpeed - own.fastest)
  const weather = channel.quantity === 'temperature' && isShort(own.normal.windowMicros) ? DUTY.unseenWeather : 0
  return {
    rise,
    doubt: doubt + (unseen / FULL_WEAR.vibration) ** 2 + weather ** 2,
    spread: spreadOf(own.normal),
    expected: expected + zero,
    heatingKelvin,
  }
}

/** The temperature from which heating is counted. Only a migrated normal counts from `AIR`. */
function zeroOf(inputs: readonly number[], valueAt: (place: number) => number): number {
  const place = inputs.find((each) => each === AMBIENT || each === AIR)
  return place === undefined ? DUTY.assumedAmbientCelsius : valueAt(place)
}

function fitOwn(
  channel: PointChannel,
  thermometers: readonly PointChannel[],
  table: Table,
  windowMicros: number,
): OwnNormal | undefined {
  const levels = table.column(channel.name)
  const isHeat = channel.quantity === 'temperature'
  const isRead = (name: string): boolean => isMostlyRead(table.column(name), levels)
  const duty = (isHeat ? SLOW_INPUTS : QUICK_INPUTS).filter((place) => isRead(DUTY_COLUMNS[place]))
  const mates = thermometers.map(({ name }) => name).filter(isRead)
  const columns = [...duty.map((place) => DUTY_COLUMNS[place]), ...mates].map((name) => table.column(name))
  const rows = [...levels.keys()].filter((row) => [levels, ...columns].every((column) => column[row] !== MISSING))
  if (rows.length * table.stride < LEARNING.leastRows || rows.length < LEARNING.leastRows / 2) return undefined
  const zeros = rows.map((row) => (isHeat ? zeroOf(duty, (place) => columns[duty.indexOf(place)][row]) : 0))
  const inputs = columns.map((column, at) =>
    rows.map((row, kept) => column[row] - (at < duty.length ? 0 : zeros[kept])),
  )
  const signals = rows.map((row, kept) => levels[row] - zeros[kept])
  const normal = fitNormal(channel, { signals, bases: rows.map(() => 0), inputs, stride: table.stride }, windowMicros)
  const logSpeeds = inputs[duty.indexOf(LOG_SPEED)] ?? Object.values(ANY_SPEED)
  return { normal, duty, mates, slowest: Math.min(...logSpeeds), fastest: Math.max(...logSpeeds) }
}
