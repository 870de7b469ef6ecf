// The acceleration of a bogie's four axle boxes. Rolling noise and impacts ring in the modes of the wheel and the housing
// (McFadden and Smith's model of a point defect, with slip). The modes and the levels are assumed.
import type { Random } from '../../algorithms/random.ts'
import { variance } from '../../algorithms/statistics.ts'
import type { Channel } from '../../schemas/frame.ts'
import { type Track, trackOf } from './track.ts'

/** A1 and A2 share the leading axle. A1 and A3 run on the same rail. */
export const POINTS = ['A1', 'A2', 'A3', 'A4']
export const RATE_HZ = 25_600
/** Of a tapered bearing with 20 rollers. */
export const ORDERS = { outerOrder: 8.6, innerOrder: 11.4, rollerOrder: 6.93 }

const SPEED_RATE_HZ = 10
const WHEELBASE_METRES = 2.5
const GEAR = { teeth: 85, ratio: 85 / 28 }
/** The rolling noise's RMS at 100 km/h in m/s2, which grows in proportion to speed. */
const ROLLING_RMS = 20
/** A flat's peak at 100 km/h in m/s2, for each mm of its length. It grows with the root of speed. */
const FLAT_PEAK_PER_MM = 12
/** The share of an impact that reaches the other box of the axle, and the other axle. */
const CROSSTALK = { axle: 0.4, bogie: 0.1 }

interface Mode {
  readonly hz: number
  readonly damping: number
}

export interface Bogie {
  readonly wheelMetres: readonly [number, number]
  readonly isMotored: boolean
  readonly boxes: readonly { readonly gain: number; readonly wheel: readonly Mode[]; readonly housing: Mode }[]
}

export interface Defect {
  readonly point: string
  readonly condition: string
  /** A flat's length in mm. Otherwise the RMS in dB over that of the rolling noise on ordinary track. */
  readonly size: number
}

export interface Motion {
  readonly kmh: number
  readonly metresPerSecondSquared: number
  readonly seconds: number
}

export function bogieOf(random: Random): Bogie {
  const wheelMetres = random.uniform(0.875, 0.92)
  const housingHz = random.uniform(2800, 7500)
  const near = (hz: number, damping: number): Mode => ({ hz: hz * random.uniform(0.95, 1.05), damping })
  return {
    wheelMetres: [wheelMetres, wheelMetres + random.uniform(-0.002, 0.002)],
    isMotored: random.next() < 0.5,
    boxes: POINTS.map(() => ({
      gain: 10 ** (random.normal() / 40),
      wheel: [near(70, 0.2), near(650, 0.08), near(1700, 0.05)],
      housing: near(housingHz, 0.04),
    })),
  }
}

export function simulateCapture(bogie: Bogie, motion: Motion, defects: readonly Defect[], random: Random): Channel[] {
  const { kmh, metresPerSecondSquared, seconds } = motion
  const metresAt = (time: number): number => (kmh / 3.6 + (metresPerSecondSquared * time) / 2) * time
  const indexAt = (metres: number): number =>
    (RATE_HZ * 2 * metres) /
    (kmh / 3.6 + Math.sqrt(Math.max(0, (kmh / 3.6) ** 2 + 2 * metresPerSecondSquared * metres)))
  const run: Run = { count: seconds * RATE_HZ, kmh, lengthMetres: metresAt(seconds), metresAt, indexAt }
  const track = trackOf(run.lengthMetres + WHEELBASE_METRES, random.fork('track'))
  const signals = POINTS.map((point, box) => trackNoise(bogie, box, track, run, random.fork(point)))
  for (const defect of defects) {
    const source = POINTS.indexOf(defect.point)
    const impacts = impactsOf(defect, bogie, source, run, random.fork(`${defect.point} ${defect.condition}`))
    const scale =
      defect.condition === 'wheel-flat'
        ? 1
        : (10 ** (defect.size / 20) * rollingRmsOf(bogie, source, kmh)) / Math.sqrt(variance(impacts))
    for (const [box, signal] of signals.entries()) {
      const reach = box === source ? 1 : box >> 1 === source >> 1 ? CROSSTALK.axle : CROSSTALK.bogie
      for (let index = 0; index < run.count; index++) signal[index] += reach * scale * impacts[index]
    }
  }
  const speed = Float32Array.from({ length: seconds * SPEED_RATE_HZ }, (_, index) => {
    return Math.round(10 * (kmh + (3.6 * metresPerSecondSquared * index) / SPEED_RATE_HZ + 0.05 * random.normal())) / 10
  })
  return [
    ...signals.map((samples, box) => ({ name: `${POINTS[box]}.acceleration`, unit: 'm/s2', samples })),
    { name: 'speed', unit: 'km/h', samples: speed },
  ]
}

interface Run {
  readonly count: number
  readonly kmh: number
  readonly lengthMetres: number
  metresAt(seconds: number): number
  /** The sample at which the train has run this far. */
  indexAt(metres: number): number
}

/** On ordinary track. A defect is sized against this, so rough track and switches hide it and do not make it louder. */
function rollingRmsOf({ boxes }: Bogie, box: number, kmh: number): number {
  return (boxes[box].gain * ROLLING_RMS * kmh) / 100
}

/** The modulation changes little over this many samples. */
const STRIDE = 4

function trackNoise(bogie: Bogie, box: number, track: Track, run: Run, random: Random): Float32Array {
  const { wheel, housing } = bogie.boxes[box]
  const [rail, aheadMetres] = [box & 1, box < 2 ? WHEELBASE_METRES : 0]
  const rms = rollingRmsOf(bogie, box, run.kmh)
  const roughness = track.roughness[rail]
  const turn = (metres: number, period: number): number => Math.sin((2 * Math.PI * metres) / period)
  const [force, signal] = [new Float32Array(run.count), new Float32Array(run.count)]
  const circumference = Math.PI * bogie.wheelMetres[box >> 1]
  for (let from = 0; from < run.count; from += STRIDE) {
    const metres = run.metresAt(from / RATE_HZ) + aheadMetres
    const whole = Math.floor(metres)
    const wave = track.corrugation.depths[rail] * turn(metres, track.corrugation.metres)
    const level = rms * (roughness[whole] + (metres - whole) * (roughness[whole + 1] - roughness[whole]))
    const modulated = level * (1 + wave) * (1 + track.sleeperDepth * turn(metres, track.sleeperMetres))
    for (let index = from; index < from + STRIDE; index++) {
      force[index] = modulated * random.normal()
      signal[index] = 0.2 * force[index] + level * wave
    }
  }
  for (let index = 0; bogie.isMotored && index < run.count; index++) {
    const metres = run.metresAt(index / RATE_HZ)
    const mesh = turn(metres, circumference / GEAR.teeth)
    signal[index] += 0.4 * rms * mesh * (1 + 0.3 * turn(metres, circumference / GEAR.ratio))
  }
  for (const mode of [...wheel, housing]) addResponse(signal, force, mode, mode === housing ? 0.4 : 0.52)
  for (const { metres, sizes } of track.strikes) {
    for (const mode of [...wheel, housing])
      ring(signal, run.indexAt(metres - aheadMetres), mode, (rms * sizes[rail]) / 2)
  }
  return signal
}

function impactsOf({ condition, size }: Defect, bogie: Bogie, box: number, run: Run, random: Random): Float32Array {
  const { wheel, housing } = bogie.boxes[box]
  const impacts = new Float32Array(run.count)
  if (condition === 'anomaly') {
    addResponse(
      impacts,
      impacts.map(() => random.normal()),
      housing,
      1,
    )
    return impacts
  }
  const circumference = Math.PI * bogie.wheelMetres[box >> 1]
  const { outerOrder, innerOrder, rollerOrder } = ORDERS
  // The load is on one side, so a defect that travels strikes only while it passes through there.
  const kinds: Record<string, [order: number, travel: number]> = {
    'wheel-flat': [1, 0],
    'outer-race': [outerOrder, 0],
    'inner-race': [innerOrder, 1],
    roller: [rollerOrder, outerOrder / (outerOrder + innerOrder)],
  }
  const [order, travel] = kinds[condition]
  const isFlat = condition === 'wheel-flat'
  const interval = isFlat ? 1 : random.uniform(0.99, 1.01) / order
  const phase = random.next()
  for (let turns = phase * interval; turns * circumference < run.lengthMetres;) {
    const load = travel === 0 ? 1 : Math.max(0, 0.3 + Math.cos(2 * Math.PI * (travel * turns + phase)))
    const peak =
      load * (1 + 0.2 * random.normal()) * (isFlat ? (FLAT_PEAK_PER_MM * size * Math.sqrt(run.kmh / 100)) / 2 : 1)
    for (const mode of isFlat ? wheel : [housing]) ring(impacts, run.indexAt(turns * circumference), mode, peak)
    turns += interval * (isFlat ? 1 : 1 + 0.01 * random.normal())
  }
  return impacts
}

/** Adds a mode's free decay from a time in samples. */
function ring(signal: Float32Array, at: number, { hz, damping }: Mode, peak: number): void {
  const radians = (2 * Math.PI * hz) / RATE_HZ
  const end = Math.min(signal.length, at + 7 / (damping * radians))
  for (let index = Math.max(0, Math.ceil(at)); index < end; index++) {
    signal[index] += peak * Math.exp(-damping * radians * (index - at)) * Math.sin(radians * (index - at))
  }
}

/** Adds a mode's acceleration under a white force, scaled so that its RMS is `share` of the force's. */
function addResponse(signal: Float32Array, force: Float32Array, { hz, damping }: Mode, share: number): void {
  const radians = (2 * Math.PI * hz) / RATE_HZ
  const radius = Math.exp(-damping * radians)
  const [first, second] = [2 * radius * Math.cos(radians), -(radius ** 2)]
  const scale = share * Math.sqrt((1 + second) / 2)
  let [last, beforeLast] = [0, 0]
  for (let index = 2; index < signal.length; index++) {
    const value = force[index] - force[index - 2] + first * last + second * beforeLast
    signal[index] += scale * value
    beforeLast = last
    last = value
  }
}
