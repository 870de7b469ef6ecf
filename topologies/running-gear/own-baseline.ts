// What a part's own past expects of each channel: from its duty, and on a lone part from its other thermometers too.
import { touches } from '../../operators/item.ts'
import type { WithSiblings } from '../../operators/kit/siblings.ts'
import { keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { DAY_MICROS } from '../../schemas/time.ts'
import { forget, keep } from './by-name.ts'
import { type Layout, layoutOf, MISSING, type PointChannel } from './channels.ts'
import { AMBIENT, ANY_SPEED, COLD, COLD_DAYS, LOG_SPEED, QUICK_INPUTS, type Reading, SLOW_INPUTS } from './duty.ts'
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
import { type Departure, departureOf, fitNormal, normalSchema, riseOfKelvin, spreadOf, sureRiseOf } from './normal.ts'
import { isOutgrown, isShort } from './pace.ts'
import { BLAME, DUTY, EVIDENCE, FULL_WEAR, LEARNING, SIBLINGS } from './tuning.ts'

export const OWN_BASELINE_STEP = 'own-baseline'

const ownNormalSchema = avro.record('OwnNormal', {
  normal: normalSchema,
  /** Its inputs: these places of the duty, and then these thermometers. */
  duty: avro.array(avro.int),
  mates: avro.array(avro.string),
  /** The place of the duty from which heating is counted. Null if nothing measured the air. */
  zero: avro.nullable(avro.int),
  learnedMicros: avro.double,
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
  /** Whether it was unlike its siblings during the baseline, as it is if a drive was cut out. */
  readonly wasUnlike: boolean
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
      let comparisons = compareAll(state, reading, layout)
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
              const fitted = intake.learn(key, rise, (table) => fitOwn(channel, mates, table, reading))
              if (!fitted) continue
              keep(normals, name, fitted)
              comparisons = compareAll(state, reading, layout)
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

function compareAll(state: OwnBaseline, reading: Reading, layout: Layout): (Comparison | undefined)[] {
  const pasts = layout.channels.map((): Departure | undefined => undefined)
  for (const channel of layout.pointChannels)
    pasts[channel.index] = departureFrom(state.byDuty.get(channel.name), channel, reading, layout)
  const comparisons = layout.channels.map((): Comparison | undefined => undefined)
  for (const channel of layout.pointChannels) {
    const past = pasts[channel.index]
    let byMates = departureFrom(state.byMates.get(channel.name), channel, reading, layout)
    // A motor that is cut out runs cold, and would make the points beside it look hot.
    if (byMates && past && past.rise < byMates.rise && layout.thermometers.some(({ index }) => isCold(pasts[index])))
      byMates = undefined
    const departure = byMates ?? past
    const reference = byMates ? 'mates' : 'duty'
    comparisons[channel.index] = departure && {
      departure,
      reference,
      past,
      isDisputable: false,
      wasUnlike: false,
      peers: MISSING,
      carRise: 0,
    }
  }
  return comparisons
}

function isCold(past: Departure | undefined): boolean {
  if (!past) return false
  const noise = SIBLINGS.witness.deviations * Math.sqrt(past.spread.variances[0])
  return past.rise < -Math.max(BLAME.leastRise, noise) - EVIDENCE.limit * Math.sqrt(past.doubt)
}

function departureFrom(
  own: OwnNormal | undefined,
  channel: PointChannel,
  reading: Reading,
  { thermometers }: Layout,
): Departure | undefined {
  const { duty, levels } = reading
  if (!own || levels[channel.index] === MISSING) return undefined
  const isHeat = channel.quantity === 'temperature'
  const zero = !isHeat ? 0 : own.zero === null ? DUTY.assumedAmbientCelsius : duty[own.zero]
  const inputs = own.duty.map((place) => duty[place])
  for (const name of own.mates)
    inputs.push((levels[thermometers.find((mate) => mate.name === name)?.index ?? -1] ?? MISSING) - zero)
  if (zero === MISSING || !inputs.every(Number.isFinite)) return undefined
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
  const weather = isHeat && isShort(own.normal.windowMicros) ? DUTY.unseenWeather : 0
  // The other thermometers feel the same air.
  const season = isHeat && own.mates.length === 0 ? riseOfKelvin(strayKelvinOf(own, reading), heatingKelvin) : 0
  return {
    rise,
    doubt: doubt + (unseen / FULL_WEAR.vibration) ** 2 + weather ** 2 + (season / EVIDENCE.limit) ** 2,
    spread: spreadOf(own.normal),
    expected: expected + zero,
    heatingKelvin,
  }
}

/** How far the air may have moved since it was last known. */
function strayKelvinOf({ zero, learnedMicros }: OwnNormal, { duty, timeMicros }: Reading): number {
  const days = zero === null ? Math.abs(timeMicros - learnedMicros) / DAY_MICROS : zero === COLD ? duty[COLD_DAYS] : 0
  const { kelvinPerRootDay, mostKelvin } = DUTY.unmeasuredAir
  return Math.min(mostKelvin, kelvinPerRootDay * Math.sqrt(Math.max(0, days - 1)))
}

function fitOwn(
  channel: PointChannel,
  thermometers: readonly PointChannel[],
  table: Table,
  { lengthMicros, timeMicros }: Reading,
): OwnNormal | undefined {
  const levels = table.column(channel.name)
  const isHeat = channel.quantity === 'temperature'
  const isRead = (name: string): boolean => isMostlyRead(table.column(name), levels)
  const duty = (isHeat ? SLOW_INPUTS : QUICK_INPUTS).filter((place) => isRead(DUTY_COLUMNS[place]))
  const mates = thermometers.map(({ name }) => name).filter(isRead)
  const lately = table.column(DUTY_COLUMNS[COLD_DAYS]).map((days) => (days <= DUTY.cooledEveryDays ? days : MISSING))
  const zero = duty.includes(AMBIENT) ? AMBIENT : isHeat && isMostlyRead(lately, levels) ? COLD : null
  const zeros =
    zero === null ? levels.map(() => (isHeat ? DUTY.assumedAmbientCelsius : 0)) : table.column(DUTY_COLUMNS[zero])
  const columns = [...duty.map((place) => DUTY_COLUMNS[place]), ...mates].map((name) => table.column(name))
  const needed = [levels, zeros, ...columns]
  const rows = [...levels.keys()].filter((row) => needed.every((column) => column[row] !== MISSING))
  if (rows.length * table.stride < LEARNING.leastRows || rows.length < LEARNING.leastRows / 2) return undefined
  const inputs = columns.map((column, at) => rows.map((row) => column[row] - (at < duty.length ? 0 : zeros[row])))
  const signals = rows.map((row) => levels[row] - zeros[row])
  const { normal } = fitNormal(
    channel,
    { signals, bases: rows.map(() => 0), inputs, stride: table.stride, mayBeSettling: isShort(lengthMicros) },
    lengthMicros,
  )
  const logSpeeds = inputs[duty.indexOf(LOG_SPEED)] ?? Object.values(ANY_SPEED)
  const speeds = { slowest: Math.min(...logSpeeds), fastest: Math.max(...logSpeeds) }
  return { normal, duty, mates, zero, learnedMicros: timeMicros, ...speeds }
}
