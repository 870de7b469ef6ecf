// Examples for the default network. Each design gives one train, on the day of its baseline and on a later day.
import type { Example } from '../../algorithms/cnn/train.ts'
import type { Random } from '../../algorithms/random.ts'
import { sum } from '../../algorithms/statistics.ts'
import {
  CLASSES,
  type ClassName,
  drawDesign,
  drawTrain,
  inService,
  logUniform,
  withBogies,
  withSofterBushes,
} from '../../simulator/suspension/family.ts'
import { LinearCar } from '../../simulator/suspension/linear.ts'
import { inventLine, type Line, LINES, otherStretch } from '../../simulator/suspension/lines.ts'
import {
  type DamperHealth,
  nominalVehicle,
  reversed,
  SOUND_DAMPERS,
  type Vehicle,
} from '../../simulator/suspension/vehicle.ts'
import { inputOf, MOST_WINDOWS, type Role, targetOf } from '../../topologies/suspension/departure.ts'
import {
  BAND_CENTRES_HZ,
  BAND_COUNT,
  type CarLevels,
  DAMPER_RATE_HZ,
  decibelsOf,
  differencesOf,
  type Spectra,
  WINDOW_SECONDS,
} from '../../topologies/suspension/spectra.ts'
import {
  bandNoise,
  type CarSpectra,
  excitationOf,
  type Expected,
  linearSpectra,
  scatterDb,
  steppedSpectra,
  toneDensities,
} from './expected-spectra.ts'
import type { Mix } from './mixes.ts'

export const SPEEDS_KMH: [number, number] = [30, 380]
const CARS = 4
const HUNTING_SECONDS = 12

const SOUND = [SOUND_DAMPERS, SOUND_DAMPERS]

/** One car on one day. */
interface CarState {
  readonly dampers: readonly DamperHealth[]
  readonly spectra: CarSpectra
}

function drawFailure({ yawDamping }: Vehicle, mix: Mix, random: Random): DamperHealth[] {
  const size = (): number => random.pick([...mix.strengths, random.uniform(0.05, 0.5), random.uniform(0.3, 0.8)])
  const kind = yawDamping > 0 ? random.next() : 0
  const health = { lateral: kind < mix.lateralShare ? size() : 1, yaw: kind > 1 - mix.yawShare ? size() : 1 }
  return random.next() < 0.2 ? [health, health] : SOUND.with(random.integer(2), health)
}

/** A car that the linear equations call unstable is stepped through time, since only its flanges bound its motion. */
function stateOf(
  vehicle: Vehicle,
  dampers: readonly DamperHealth[],
  speedKmh: number,
  line: Line,
  random: Random,
): CarState {
  const car = new LinearCar(vehicle, dampers, speedKmh)
  const kicked = [0, 1].filter(
    (bogie) => dampers[bogie].yaw < 0.6 || dampers[bogie].lateral < 0.3 || vehicle.bogies[bogie].conicity > 0.4,
  )
  // Creep saturates, so hunting that has started can last below the linear critical speed.
  const isCalm = kicked.length === 0 || new LinearCar(vehicle, dampers, speedKmh * random.uniform(1, 1.25)).isStable()
  if (isCalm) return { dampers, spectra: linearSpectra(car, vehicle) }
  const run = { dampers, speedKmh, seconds: HUNTING_SECONDS, line, kicked, trackRandom: random }
  const expected = steppedSpectra(vehicle, run, random).map((densities) => ({ densities, unshared: densities }))
  return { dampers, spectra: () => expected }
}

/** Rough track and curves saturate the creep and open the yaw dampers' valves. To a linear model, both then seem weaker. */
function saturated(cars: readonly Vehicle[], random: Random): Vehicle[] {
  const depth = random.next() ** 2
  const yawShare = 1 - 0.3 * depth * random.next()
  return cars.map((car) =>
    withBogies({ ...car, yawDamping: car.yawDamping * yawShare }, ({ creepScale }) => ({
      creepScale: creepScale * (1 - 0.45 * depth) * Math.exp(0.06 * depth * random.normal()),
    })),
  )
}

/** Something on one bogie that is no damper's doing: softer bushes, other wear, or hollow wheels. */
function withOtherChange(car: Vehicle, random: Random): Vehicle {
  const place = random.integer(2)
  const kind = random.next()
  if (kind < 0.45) return withSofterBushes(car, place, random.uniform(0.55, 0.9))
  if (kind < 0.6) return withBogies(car, ({ creepScale }) => ({ creepScale: creepScale * random.uniform(0.8, 1.2) }))
  const changed = kind < 0.8 ? car.bogies[place].conicity * random.uniform(0.6, 1.4) : random.uniform(0.4, 1)
  return withBogies(car, ({ conicity }, at) => ({ conicity: at === place ? changed : conicity }))
}

interface Day {
  readonly speedKmh: number
  /** For each car, its states. The first is sound. */
  readonly cars: readonly (readonly CarState[])[]
}

interface Train {
  readonly design: Vehicle
  readonly line: Line
  readonly first: Day
  readonly later: Day
  /** The baseline is then of the other direction, which a bogie with no sibling cannot tell. */
  readonly isTurned: boolean
}

function drawDays(mix: Mix, random: Random): Train {
  const kind = random.pick(mix.kinds)
  const name: ClassName = kind === 'paper' ? 'high speed' : kind
  const topKmh = random.uniform(...(CLASSES[name].speedsKmh as readonly [number, number])) * 1.08
  const speedKmh = Math.max(
    SPEEDS_KMH[0],
    topKmh * (random.next() < 0.7 ? random.uniform(0.88, 1) : random.uniform(0.3, 0.9)),
  )
  const paperCar = random.next() < 0.8 ? nominalVehicle(0) : reversed(nominalVehicle(0))
  const design = kind === 'paper' ? paperCar : drawDesign(name, topKmh, random)
  const roughnessDb = random.uniform(...(CLASSES[name].roughnessDb as readonly [number, number]))
  const line =
    random.next() < 0.5
      ? inventLine(random)
      : { ...otherStretch(LINES.A, roughnessDb, random), shortestWavelengthM: random.pick([1, 2, 2]) }
  const built = drawTrain(design, CARS, random)
  const wear = random.next()
  const before = saturated(inService(built, wear, random), random)
  const isSameDay = random.next() < mix.sameDayShare
  const laterWear = random.pick([wear, random.uniform(wear, 1), random.next()])
  const isTurned = random.next() < 0.05
  const changed = isSameDay ? before : saturated(inService(built, laterWear, random), random)
  const after = isTurned ? changed.map(reversed) : changed
  const laterKmh = speedKmh * Math.exp(random.uniform(-1, 1) * random.pick([0, 0.03, 0.1]))
  const [first, later]: CarState[][][] = [[], []]
  for (let car = 0; car < CARS; car++) {
    first.push([stateOf(before[car], SOUND, speedKmh, line, random)])
    later.push([stateOf(after[car], SOUND, laterKmh, line, random)])
    const failure = drawFailure(design, mix, random)
    if (car < 2) first[car].push(stateOf(before[car], failure, speedKmh, line, random))
    later[car].push(stateOf(after[car], failure, laterKmh, line, random))
    const other = car % 2 === 0 ? withOtherChange(after[car], random) : after[car]
    later[car].push(stateOf(other, car % 2 === 0 ? SOUND : drawFailure(design, mix, random), laterKmh, line, random))
  }
  return { design, line, first: { speedKmh, cars: first }, later: { speedKmh: laterKmh, cars: later }, isTurned }
}

/** A smooth rise or dip around one frequency, in dB. */
function bumpDb(heightDb: number, lowestHz: number, random: Random): Float32Array {
  const [centreHz, width] = [logUniform(random, [lowestHz, 40]), random.uniform(0.08, 0.4)]
  return Float32Array.from(BAND_CENTRES_HZ, (hz) => heightDb / (1 + (Math.log(hz / centreHz) / width) ** 2) ** 2)
}

/** What no suspension does: a tone, a rattle, a sensor that reads only noise, or a resonance above the bogie's own. */
function withForeignChange(densities: Float32Array, random: Random): Float32Array {
  const peak = Math.max(...densities)
  const kind = random.next()
  if (kind < 0.3) {
    const [tone, power] = [toneDensities(logUniform(random, [1.5, 40])), peak * logUniform(random, [0.7, 300])]
    return densities.map((density, band) => density + power * tone[band])
  }
  if (kind < 0.7) {
    const [kept, floor, slope] = [kind < 0.55 ? 1 : 0, peak * logUniform(random, [0.01, 3]), random.uniform(0, 3)]
    return densities.map((density, band) => kept * density + floor * (BAND_CENTRES_HZ[band] / 30) ** (kept * slope))
  }
  if (kind < 0.8) {
    const gain = random.pick([1e-2, 1e2])
    return densities.map((density) => density * gain)
  }
  const bump = bumpDb(random.uniform(5, 15), 15, random)
  return densities.map((density, band) => density * 10 ** (bump[band] / 10))
}

interface Recording extends Pick<Spectra, 'speedKmh' | 'windows' | 'brokenShare'> {
  /** For each car, its two bogies. */
  readonly expected: readonly Expected[][]
  /** For each car and bogie, what its frame's own modes and the recorder's filter add. */
  readonly colourDb: readonly (readonly Float32Array[])[]
  readonly noiseDensity: number
}

/** Levels as an average of that length would give them. The bogies' errors are alike as far as they share the track. */
function levelsOf(
  { expected, colourDb, noiseDensity, speedKmh, windows, brokenShare }: Recording,
  random: Random,
): Float32Array[][] {
  const common = bandNoise(random)
  const excess = random.uniform(0.8, 1.5)
  const stretchM = ((speedKmh / 3.6) * WINDOW_SECONDS) / Math.max(brokenShare, 1 / windows)
  const unsharedOver = (apartM: number): number => Math.min(1, apartM / stretchM)
  const floor = noiseDensity * random.uniform(0.8, 1.25)
  return expected.map((bogies, car) => {
    const ofCar = bandNoise(random)
    return bogies.map(({ densities, unshared }, bogie) => {
      const ofBogie = bandNoise(random)
      return densities.map((sharp, band) => {
        // While speed changes, peaks and notches move across the bands.
        const blurred =
          (densities[Math.max(0, band - 1)] + 2 * sharp + densities[Math.min(BAND_COUNT - 1, band + 1)]) / 4
        const whole = sharp + brokenShare * (blurred - sharp) + floor
        const own = Math.min(1, 0.04 + unsharedOver(16) + (2 * (unshared[band] + floor)) / whole)
        const apart = unsharedOver(40)
        const error =
          Math.sqrt(own) * ofBogie[band] +
          Math.sqrt(1 - own) * (Math.sqrt(apart) * ofCar[band] + Math.sqrt(1 - apart) * common[band])
        return 10 * Math.log10(whole) + colourDb[car][bogie][band] + excess * scatterDb(band, windows) * error
      })
    })
  })
}

function drawColours(cars: number, commonDb: number, random: Random): Float32Array[][] {
  const cornerHz = random.pick([40, 100, 100, logUniform(random, [25, 60])])
  const mode = bumpDb(random.next() < 0.3 ? random.uniform(-6, 10) : 0, 3, random)
  const spreadDb = random.pick([0, 0, 0, 2])
  const ownOf = (): Float32Array => {
    const [own, gainDb] = [bumpDb(spreadDb * random.normal(), 12, random), 0.5 * spreadDb * random.normal()]
    return own.map(
      (db, band) => db + commonDb + gainDb + mode[band] - 10 * Math.log10(1 + (BAND_CENTRES_HZ[band] / cornerHz) ** 8),
    )
  }
  return Array.from({ length: cars }, () => [ownOf(), ownOf()])
}

/**
 * Real vehicles and tracks give spectra that these equations do not, and their two bogies may be more or less alike. So
 * some scenes get other levels throughout, and some lose or gain the difference between a sound car's ends.
 */
function withModelError(
  colourDb: Float32Array[][],
  sound: readonly Expected[][],
  noiseDensity: number,
  random: Random,
): Float32Array[][] {
  const heightDb = random.pick([0, 0, 10])
  const shapes = [1, 1, 4].map((lowestHz) => bumpDb(heightDb * random.uniform(-1, 1), lowestHz, random))
  const tiltDb = heightDb * random.uniform(-0.3, 0.3)
  const lostShare = random.next() < 0.25 ? random.pick([random.uniform(0.8, 1), random.uniform(-0.5, 1.5)]) : 0
  return colourDb.map((bogies, car) => {
    const [first, second] = sound[car].map(({ densities }) =>
      decibelsOf(densities.map((density) => density + noiseDensity)),
    )
    return bogies.map((own, bogie) =>
      own.map((db, band) => {
        const commonDb = sum(shapes.map((shape) => shape[band])) + tiltDb * Math.log(BAND_CENTRES_HZ[band] / 6)
        return db + commonDb + lostShare * (bogie - 0.5) * (first[band] - second[band])
      }),
    )
  })
}

/** One look at the train, which gives an example for each bogie of one car. */
function drawScene({ design, line, first, later, isTurned }: Train, mix: Mix, random: Random): Example[] {
  const hasSibling = !isTurned && random.next() < mix.siblingShare
  const isRoleKnown = hasSibling && random.next() < mix.roleShare
  const peerCount = isRoleKnown ? random.pick([0, 0, 0, 1, 1, 2, 3]) : 0
  const cars = random.shuffle(Array.from({ length: CARS }, (_, car) => car)).slice(0, 1 + peerCount)
  const hasBaseline = random.next() < mix.baselineShare
  const laterStates = cars.map((_, at) => (random.next() < (at === 0 ? 0.25 : 0.8) ? 0 : 1 + random.integer(2)))
  // A damper may have been weak during the baseline, and may have been renewed since.
  const firstStates = cars.map((car, at) =>
    Number(car < 2 && random.next() < [mix.renewedShare, mix.earlyShare, 0][laterStates[at]]),
  )
  // Readings in g that are sent as m/s², or the reverse.
  const unitErrorDb = random.next() < 0.02 ? random.pick([-20, 20]) : 0
  const noiseDensity = (design.sensorNoise * 2 ** random.uniform(-1.5, 0.7)) ** 2 / (DAMPER_RATE_HZ / 2)
  const brokenShare = random.pick([0, 0, 0, random.uniform(0, 0.3), later.speedKmh < 160 ? random.uniform(0.3, 1) : 0])
  const firstLine = otherStretch(line, random.uniform(-3, 3), random)
  const laterLine = random.next() < 0.2 ? firstLine : otherStretch(line, random.uniform(-5, 5), random)
  const firstExcitation = excitationOf(firstLine, first.speedKmh)
  const sound = cars.map((car) => first.cars[car][0].spectra(firstExcitation))
  const colourDb = withModelError(drawColours(cars.length, unitErrorDb, random), sound, noiseDensity, random)
  const record = (day: Day, states: number[], stretch: Line, windows: number): Recording => {
    const excitation = excitationOf(stretch, day.speedKmh)
    const expected = cars.map((car, at) => [...day.cars[car][states[at]].spectra(excitation)])
    const broken = Math.min(1, brokenShare * random.uniform(0.6, 1.4) + random.next() / windows)
    return { expected, colourDb, noiseDensity, windows, speedKmh: day.speedKmh, brokenShare: broken }
  }
  const lengthUpTo = (most: number): number =>
    random.next() < mix.longShare ? most * random.uniform(0.7, 1) : logUniform(random, [5, most])
  const before = record(first, firstStates, firstLine, lengthUpTo(MOST_WINDOWS))
  const now = record(later, laterStates, laterLine, lengthUpTo(75))
  const isForeign = now.expected.map((bogies) =>
    bogies.map(({ densities, unshared }, bogie) => {
      if (random.next() > 0.05) return false
      bogies[bogie] = { densities: withForeignChange(densities, random), unshared }
      return true
    }),
  )
  const [levelsBefore, levelsNow] = [levelsOf(before, random), levelsOf(now, random)]
  const lacksPeersBefore = random.next() < 0.05
  return [0, 1].map((bogie) => {
    const spectraOf = (
      { speedKmh, windows, brokenShare: share }: Recording,
      levels: Float32Array[][],
      place: number,
    ): Spectra => {
      const [own, ...peers] = levels.map((car): CarLevels => ({
        own: car[place],
        sibling: hasSibling ? car[1 - place] : undefined,
      }))
      return {
        speedKmh,
        windows,
        brokenShare: share,
        peers: peers.map((_, at) => `car${at}`),
        ...differencesOf(own, peers),
      }
    }
    const normal = spectraOf(
      before,
      lacksPeersBefore ? levelsBefore.slice(0, 1) : levelsBefore,
      isTurned ? 1 - bogie : bogie,
    )
    const role = (isRoleKnown ? 1 - 2 * bogie : 0) as Role
    const input = inputOf({ recent: spectraOf(now, levelsNow, bogie), normal: hasBaseline ? normal : undefined, role })
    return {
      ...input,
      target: targetOf(later.cars[cars[0]][laterStates[0]].dampers[bogie], isForeign[0][bogie] || unitErrorDb !== 0),
    }
  })
}

export function examplesOfDesign(mix: Mix, random: Random, sceneRandom = random): Example[] {
  const train = drawDays(mix, random)
  return Array.from({ length: mix.scenes }, () => drawScene(train, mix, sceneRandom))
    .flat()
    .filter(({ channels }) => channels.every((channel) => channel.every(Number.isFinite)))
}
