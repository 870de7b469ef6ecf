// Reads the state of release 0.1.0. Its offsets and spreads become normals, so nothing is learned again and no wear is
// taken for normal. A baseline that had only begun starts afresh, because its windows were not kept.
import { clamp } from '../../algorithms/statistics.ts'
import { type Alarms, newAlarm } from '../../operators/kit/sensor-alarm.ts'
import * as avro from '../../schemas/avro.ts'
import { codecOf } from '../../schemas/codec.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import { type Case, type Cases, newCases } from './cases.ts'
import { layoutKeyOf, layoutOf, type PointChannel } from './channels.ts'
import { AIR, ANY_SPEED, HEAT, LOG_SPEED } from './duty.ts'
import type { EvidenceState } from './evidence.ts'
import { newLearning } from './learning.ts'
import { meansAt } from './means.ts'
import { GRADES } from './model.ts'
import type { Monitor } from './monitor.ts'
import type { Normal } from './normal.ts'
import type { OwnBaseline, OwnNormal } from './own-baseline.ts'
import type { Probes } from './sensors/probes.ts'
import type { Standstill } from './sensors/standstill.ts'
import { newZero } from './sensors/zeros.ts'
import type { Sensor, SiblingBaseline } from './sibling-baseline.ts'
import { BLAME, LEARNING, MONITOR, WINDOWS } from './tuning.ts'

function doubles<const Name extends string>(...names: Name[]): Record<Name, avro.Schema<number>> {
  return Object.fromEntries(names.map((name) => [name, avro.double])) as Record<Name, avro.Schema<number>>
}

function read<Fields extends Record<string, avro.Schema<unknown>>>(
  payload: Buffer,
  fields: Fields,
): { [Name in keyof Fields]: avro.Infer<Fields[Name]> } {
  return codecOf(avro.record('Released', fields)).decode(payload)
}

function mapValues<From, To>(
  map: Map<string, From>,
  convert: (value: From, name: string) => To | undefined,
): Map<string, To> {
  const converted = Array.from(map, ([name, value]) => [name, convert(value, name)] as const)
  return new Map(converted.filter((entry): entry is [string, To] => entry[1] !== undefined))
}

const learned = { phase: avro.string, ...doubles('startMicros', 'coveredMicros', 'windows') }
/** A straight line of a signal in wear units against the logarithm of speed, or of the heat that speed had built up. */
const lineSchema = avro.record('Line', {
  ...learned,
  ...doubles('meanCondition', 'meanSignal', 'conditionSquares', 'products', 'signalSquares'),
  ...doubles('leastCondition', 'greatestCondition', 'lately', 'latelySquares'),
})
type Line = avro.Infer<typeof lineSchema>

function isUsable({ phase, coveredMicros }: Pick<Line, 'phase' | 'coveredMicros'>): boolean {
  return phase === 'frozen' || coveredMicros >= LEARNING.usableMicros
}

function channelOf(name: string): PointChannel {
  return layoutOf(layoutKeyOf([{ name, unit: 'm/s2' }])).pointChannels[0]
}

function slopeOf({ products, conditionSquares, windows }: Line): number {
  return products / (conditionSquares + 0.002 * windows)
}

/** The old limit was six deviations, which this many degrees of freedom make of today's five. */
const FREEDOM = 40

/** Only a rig's baseline took under 6 hours, and its windows were a second long. */
function windowMicrosOf({ coveredMicros, windows }: Pick<Line, 'coveredMicros' | 'windows'>): number {
  return coveredMicros / windows < WINDOWS.shortMicros ? SECOND_MICROS : coveredMicros / windows
}

function normalOf(line: Line, weights: number[], usual: number, widening = 1): Normal {
  const quick = Math.max(0, line.signalSquares - slopeOf(line) * line.products) / line.windows
  const slow = Math.max(quick / 16, line.latelySquares / line.windows)
  const variances = Float32Array.of(quick, quick / 2 + slow / 2, quick / 8 + slow, slow).map(
    (each) => widening ** 2 * each,
  )
  const freedoms = variances.map(() => FREEDOM)
  return {
    weights: weights.map(Math.fround),
    usual,
    variances: [...variances],
    freedoms: [...freedoms],
    windowMicros: windowMicrosOf(line),
  }
}

export function ownBaselineFromV1(payload: Buffer): OwnBaseline {
  const { running } = read(payload, { running: avro.map('Running', lineSchema), cold: avro.map('Cold', lineSchema) })
  const byDuty = mapValues(running, (line, name): OwnNormal | undefined => {
    if (!isUsable(line)) return undefined
    const { quantity, fullWear } = channelOf(name)
    const [level, slope] = [line.meanSignal * fullWear, slopeOf(line) * fullWear]
    const hadSpeed = line.greatestCondition !== 0
    const anySpeed = { mates: [], zero: null, learnedMicros: line.startMicros, ...ANY_SPEED }
    if (quantity === 'temperature') {
      // The tangent of heating = usual × (heat / usual heat)^slope.
      const usual = Math.exp(level)
      const weights = [usual * (1 - slope), ...(hadSpeed ? [(usual * slope) / Math.exp(line.meanCondition)] : [])]
      return { ...anySpeed, normal: normalOf(line, weights, usual), duty: hadSpeed ? [HEAT + 1] : [], zero: AIR }
    }
    if (!hadSpeed) return { ...anySpeed, normal: normalOf(line, [level], level), duty: [] }
    const normal = normalOf(line, [level - slope * line.meanCondition, slope], level)
    return { ...anySpeed, normal, duty: [LOG_SPEED], slowest: line.leastCondition, fastest: line.greatestCondition }
  })
  return { byDuty, byMates: new Map(), learning: newLearning() }
}

export function siblingBaselineFromV1(payload: Buffer): SiblingBaseline {
  const offsets = avro.map('Channel', avro.record('Offset', { line: lineSchema, wornBy: avro.double }))
  const { parts } = read(payload, { parts: avro.map('Part', offsets) })
  // The old reference held the part itself, which hid a share of its scatter.
  const widening = parts.size / Math.max(1, parts.size - 1)
  const sensorOf = ({ line, wornBy }: { line: Line; wornBy: number }, name: string): Sensor | undefined => {
    if (!isUsable(line)) return undefined
    const { quantity, fullWear } = channelOf(name)
    const offset = line.meanSignal * fullWear
    const gain = quantity === 'temperature' ? Math.exp(offset) : offset
    return { gain, weight: line.windows, normal: normalOf(line, [0, 0], 0, widening), wornBy }
  }
  return { parts: mapValues(parts, (each) => ({ sensors: mapValues(each, sensorOf), learning: newLearning() })) }
}

/**
 * The old moments were of smoothed readings, so only each channel's level, scatter and slowness carry over. On a rig they
 * were the only baseline of its temperatures, so those stay with the monitor until their point is replaced.
 */
export function monitorFromV1(payload: Buffer): Monitor {
  const list = avro.float64Array
  const lists = { counts: list, means: list, rawMeans: list, rawSquares: list, products: list, changeProducts: list }
  const schema = avro.record('Moments', {
    ...learned,
    endMicros: avro.double,
    names: avro.array(avro.string),
    ...lists,
  })
  const { moments: old } = read(payload, { moments: avro.nullable(schema) })
  const kept = [...(old?.names.keys() ?? [])].filter((at) => old!.counts[at] > 1 && old!.names[at] !== 'effort')
  if (!old || !isUsable(old) || kept.length === 0) return { models: [], learning: newLearning() }
  const size = kept.length
  const [covariance, motion] = [new Float32Array(size * size), new Float32Array(size * size)]
  const channels = kept.map((at, place) => {
    const [smooth, change] = [old.products, old.changeProducts].map(
      (sums) => sums[at * (old.names.length + 1)] / old.counts[at],
    )
    const deviation = Math.max(Math.sqrt(old.rawSquares[at] / old.counts[at]), 0.001 * Math.abs(old.means[at]), 1e-9)
    // The old mean had a gain of 0.1, so it kept 1/19 of white noise's variance, and each change was a tenth of a step.
    const survival = smooth / deviation ** 2
    const drifts = survival > MONITOR.driftShare
    covariance[place * (size + 1)] = 1
    motion[place * (size + 1)] = drifts ? 3 : 2 * (1 - clamp((19 * survival - 1) / (19 * survival + 1) / 0.9, 0, 0.99))
    const curvature = drifts ? (10 * Math.sqrt(6 * change)) / deviation || 1 : 0
    return {
      name: old.names[at],
      weights: Float32Array.of(old.rawMeans[at]),
      deviation,
      curvature,
      standsWindows: (2 * old.windows) / old.counts[at],
    }
  })
  const each = (value: number): Float32Array => new Float32Array(MONITOR.scales.length + 2).fill(value)
  const calibration = { centres: each(Math.sqrt(size)), spreads: each(Math.max(1, Math.sqrt(size) / 2)) }
  const times = {
    windowMicros: windowMicrosOf(old),
    baselineMicros: old.endMicros - old.startMicros || 1,
    endMicros: old.endMicros,
  }
  return { models: [{ channels, duty: [], covariance, motion, ...calibration, ...times }], learning: newLearning() }
}

export function evidenceFromV1(payload: Buffer): EvidenceState {
  const pair = avro.record('Means', { own: avro.array(avro.double), siblings: avro.array(avro.double) })
  const { channels } = read(payload, { channels: avro.map('Channel', pair), logSpeed: avro.nullable(avro.double) })
  // Each list began with the mean over 5 hours, and its third entry was the time that it covered.
  return {
    channels: mapValues(channels, ({ own, siblings }) => meansAt((siblings[2] > 0 ? siblings : own)[0], own[0])),
  }
}

const traceSchema = avro.record('Trace', {
  grade: avro.oneOf(GRADES),
  times: avro.array(avro.double),
  values: avro.array(avro.double),
})

export function assessFromV1(payload: Buffer): Cases {
  const last = avro.record('Last', {
    grade: avro.string,
    condition: avro.nullable(avro.string),
    timeMicros: avro.double,
  })
  const { points, monitor, anomaly } = read(payload, {
    points: avro.map('Point', traceSchema),
    monitor: traceSchema,
    ...doubles('s2', 'anomaly'),
    last: avro.nullable(last),
  })
  const caseOf = (trace: avro.Infer<typeof traceSchema>): Case => ({
    ...trace,
    wasSudden: false,
    held: trace.grade === 'healthy' ? 0 : BLAME.holdWindows,
    sinceMicros: trace.times.at(-1) ?? 0,
  })
  return { ...newCases(), points: mapValues(points, caseOf), anomaly: caseOf(monitor), anomalyStrength: anomaly }
}

/** A failed sensor keeps its alarm, or its recovery would never be reported. */
function failed(problem: string, sinceMicros: number): NonNullable<ReturnType<Alarms['get']>> {
  return { ...newAlarm(problem, sinceMicros), hasFailed: true }
}

export function probesFromV1(payload: Buffer): Probes {
  const probe = avro.record('Probe', {
    ...doubles('celsius', 'timeMicros'),
    falls: avro.int,
    lastFallMicros: avro.double,
  })
  const { probes } = read(payload, { probes: avro.map('Channel', probe) })
  const alarms = mapValues(probes, ({ falls, lastFallMicros }) =>
    falls < 2 ? undefined : failed('erratic', lastFallMicros),
  )
  return { histories: new Map(), alarms }
}

export function standstillFromV1(payload: Buffer): Standstill {
  const suspicion = avro.record('Suspicion', { level: avro.double, standing: avro.string, soundMicros: avro.double })
  const { suspicions } = read(payload, { suspicions: avro.map('Channel', suspicion) })
  const alarms = mapValues(suspicions, (old, name) =>
    old.standing === 'failed' ? failed(name === 'speed' ? 'contradicted' : 'drifting', old.soundMicros) : undefined,
  )
  // The old level was the error over 5 K.
  const zeros = mapValues(suspicions, ({ level, soundMicros }, name) =>
    name !== 'speed' && alarms.has(name)
      ? { ...newZero(soundMicros), errorKelvin: 5 * level, driftKelvin: 5 * level }
      : undefined,
  )
  return { movedMicros: 0, shaking: null, alarms, zeros }
}
