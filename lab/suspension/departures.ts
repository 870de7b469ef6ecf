// Examples for the default network: what a train's sensors might give on its two days.
import type { Example } from '../../algorithms/cnn/train.ts'
import type { Random } from '../../algorithms/random.ts'
import { logUniform } from '../../simulator/suspension/family.ts'
import { type Line, otherStretch } from '../../simulator/suspension/lines.ts'
import { against, mirrored } from '../../topologies/suspension/coherency.ts'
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
import { RECENT_WINDOWS } from '../../topologies/suspension/tuning.ts'
import {
  bandNoise,
  type CarSpectra,
  excitationOf,
  type ExpectedCar,
  linearSpectra,
  scatterOf,
  toneDensities,
} from './expected-spectra.ts'
import { CARS, type CarState, type Day, lineOf, type Train } from './training-trains.ts'

/** How often a scene shows each kind of case. The shares are our own judgement. */
const SHARES = {
  sibling: 0.92,
  knownDirection: 0.97,
  baseline: 0.84,
  /** Averages of nearly full length. */
  long: 0.6,
  /** On half of the cars: the failures that were there during the baseline, and the sound cars that had one then. */
  early: 0.3,
  renewed: 0.02,
  foreign: 0.025,
  wrongUnit: 0.015,
}

const spectraByState = new WeakMap<CarState, CarSpectra>()

function carSpectraOf(state: CarState, speedKmh: number): CarSpectra {
  const { motion } = state
  if ('densities' in motion) {
    const bogies = motion.densities.map((densities) => ({ densities, unshared: densities }))
    return () => ({ bogies: [...bogies], cross: new Float32Array(2 * BAND_COUNT) })
  }
  if (!spectraByState.has(state)) spectraByState.set(state, linearSpectra(motion.responses, speedKmh))
  return spectraByState.get(state)!
}

const FLAT = new Float32Array(BAND_COUNT)

/** A smooth rise or dip around one frequency, in dB. */
function bumpDb(heightDb: number, lowestHz: number, random: Random): Float32Array {
  const [centreHz, width] = [logUniform(random, [lowestHz, 40]), random.uniform(0.08, 0.4)]
  if (heightDb === 0) return FLAT
  return FLAT.map((_, band) => heightDb / (1 + (Math.log(BAND_CENTRES_HZ[band] / centreHz) / width) ** 2) ** 2)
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
  readonly expected: readonly ExpectedCar[]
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
  return expected.map(({ bogies }, car) => {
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
        return 10 * Math.log10(whole) + colourDb[car][bogie][band] + 4.34 * excess * scatterOf(band, windows) * error
      })
    })
  })
}

/** The leading bogie's coherency with its sibling, as an average of that length would give it. */
function coherencyIn(
  { expected: [{ bogies, cross }], noiseDensity, windows, brokenShare }: Recording,
  jitterSeconds: number,
  random: Random,
): Float32Array {
  const [along, across] = [bandNoise(random), bandNoise(random)]
  const excess = random.uniform(0.9, 1.4)
  // The delay is known only roughly, and more so while the speed changes.
  const errorSeconds = jitterSeconds * random.uniform(0.7, 1.3) * (1 + 6 * brokenShare)
  const coherency = new Float32Array(2 * BAND_COUNT)
  for (let re = 0, im = BAND_COUNT; re < BAND_COUNT; re++, im++) {
    const crossSize = Math.sqrt(cross[re] ** 2 + cross[im] ** 2) || 1e-20
    const kept = Math.exp(-((2 * Math.PI * BAND_CENTRES_HZ[re] * errorSeconds) ** 2) / 2)
    const whole = Math.min(
      0.995,
      crossSize / Math.sqrt((bogies[0].densities[re] + noiseDensity) * (bogies[1].densities[re] + noiseDensity)),
    )
    // One window's coherency is biased low, by less the more values its band averages.
    const size = kept * whole * (1 - ((1 - whole ** 2) * scatterOf(re, 1) ** 2) / 2)
    const scatter = excess * scatterOf(re, windows) * Math.sqrt(1 - size ** 2)
    const [x, y] = [size + scatter * Math.sqrt(1 - size ** 2) * along[re], scatter * across[re]]
    const [cosine, sine] = crossSize > 1e-20 ? [cross[re] / crossSize, cross[im] / crossSize] : [1, 0]
    coherency[re] = x * cosine - y * sine
    coherency[im] = x * sine + y * cosine
  }
  return coherency
}

/** For each car and bogie, in dB: the recorder's filter, the frame's own modes, and shapes that these equations never give. */
function drawColours(cars: number, gainDb: number, random: Random): Float32Array[][] {
  const cornerHz = random.pick([40, 100, 100, logUniform(random, [25, 60])])
  const mode = bumpDb(random.next() < 0.3 ? random.uniform(-6, 10) : 0, 3, random)
  const errorDb = random.pick([0, 0, 0, 10])
  const [first, second, third] = [1, 1, 4].map((lowestHz) => bumpDb(errorDb * random.uniform(-1, 1), lowestHz, random))
  const tiltDb = errorDb * random.uniform(-0.3, 0.3)
  const commonDb = mode.map((db, band) => {
    const hz = BAND_CENTRES_HZ[band]
    return (
      db +
      gainDb +
      first[band] +
      second[band] +
      third[band] +
      tiltDb * Math.log(hz / 6) -
      10 * Math.log10(1 + (hz / cornerHz) ** 8)
    )
  })
  const spreadDb = random.pick([0, 0, 0, 2])
  const ownOf = (): Float32Array => {
    if (spreadDb === 0) return commonDb
    const ownDb = 0.5 * spreadDb * random.normal()
    return bumpDb(spreadDb * random.normal(), 12, random).map((db, band) => db + ownDb + commonDb[band])
  }
  return Array.from({ length: cars }, () => [ownOf(), ownOf()])
}

/** Real bogies may be more or less alike than in these equations. This takes away a share of a sound car's difference. */
function withEndsAlike(
  colourDb: Float32Array[],
  { bogies }: ExpectedCar,
  noiseDensity: number,
  share: number,
): Float32Array[] {
  const [first, second] = bogies.map(({ densities }) => decibelsOf(densities.map((density) => density + noiseDensity)))
  return colourDb.map((own, bogie) => own.map((db, band) => db + share * (bogie - 0.5) * (first[band] - second[band])))
}

/** The turn that takes the same share of its phase away. */
function turnOf({ cross }: ExpectedCar, share: number): Float32Array {
  return cross.map((_, at) => {
    const phase = share * Math.atan2(cross[BAND_COUNT + (at % BAND_COUNT)], cross[at % BAND_COUNT])
    return at < BAND_COUNT ? Math.cos(phase) : Math.sin(phase)
  })
}

/** One look at the train, which gives an example for each bogie of one car. */
function drawScene({ design, first, later, isTurned }: Train, line: Line, random: Random): Example[] {
  const happens = (share: number): boolean => random.next() < share
  const hasSibling = !isTurned && happens(SHARES.sibling)
  const isRoleKnown = hasSibling && happens(SHARES.knownDirection)
  const peerCount = isRoleKnown ? random.pick([0, 0, 0, 1, 2, 3, 3]) : 0
  const cars = random.shuffle(Array.from({ length: CARS }, (_, car) => car)).slice(0, 1 + peerCount)
  const hasBaseline = happens(SHARES.baseline)
  const laterStates = cars.map((_, at) => (happens(at === 0 ? 0.2 : 0.88) ? 0 : 1 + random.integer(2)))
  // A damper may have been weak during the baseline, and may have been renewed since.
  const firstStates = cars.map((car, at) =>
    Number(car < 2 && happens([SHARES.renewed, SHARES.early, 0][laterStates[at]])),
  )
  // Readings in g that are sent as m/s², or the reverse.
  const unitErrorDb = happens(SHARES.wrongUnit) ? random.pick([-20, 20]) : 0
  const noiseDensity = (design.sensorNoise * 2 ** random.uniform(-1.5, 0.7)) ** 2 / (DAMPER_RATE_HZ / 2)
  const wheelErrorShare = happens(0.2) ? 0 : random.uniform(0.08, 0.3)
  const brokenShare = random.pick([0, 0, 0, random.uniform(0, 0.3), later.speedKmh < 160 ? random.uniform(0.3, 1) : 0])
  const firstLine = otherStretch(line, random.uniform(-3, 3), random)
  const laterLine = happens(0.2) ? firstLine : otherStretch(line, random.uniform(-5, 5), random)
  const carsOn = ({ speedKmh, cars: all }: Day, states: number[], stretch: Line): ExpectedCar[] => {
    const excitation = excitationOf(stretch, speedKmh)
    return cars.map((car, at) => carSpectraOf(all[car][states[at]], speedKmh)(excitation, wheelErrorShare))
  }
  const alikeShare = happens(0.15) ? random.pick([1, random.uniform(-0.5, 1.5)]) : 0
  const sound =
    alikeShare === 0
      ? undefined
      : carsOn(
          first,
          cars.map(() => 0),
          firstLine,
        )
  const colourDb = drawColours(cars.length, unitErrorDb, random).map((colours, car) =>
    sound ? withEndsAlike(colours, sound[car], noiseDensity, alikeShare) : colours,
  )
  const record = (day: Day, states: number[], stretch: Line, mostWindows: number): Recording => {
    const windows = happens(SHARES.long) ? mostWindows * random.uniform(0.7, 1) : logUniform(random, [5, mostWindows])
    const broken = Math.min(1, brokenShare * random.uniform(0.6, 1.4) + random.next() / windows)
    return {
      expected: carsOn(day, states, stretch),
      colourDb,
      noiseDensity,
      windows,
      speedKmh: day.speedKmh,
      brokenShare: broken,
    }
  }
  const [before, now] = [
    record(first, firstStates, firstLine, MOST_WINDOWS),
    record(later, laterStates, laterLine, 2 * RECENT_WINDOWS),
  ]
  const isForeign = now.expected.map(({ bogies }) =>
    bogies.map(({ densities, unshared }, bogie) => {
      if (!happens(SHARES.foreign)) return false
      bogies[bogie] = { densities: withForeignChange(densities, random), unshared }
      return true
    }),
  )
  const jitterSeconds = logUniform(random, [0.0003, 0.003])
  const turn = sound && turnOf(sound[0], alikeShare)
  const measure = (recording: Recording, carCount: number): ((bogie: number) => Spectra) => {
    const { speedKmh, windows, brokenShare: share } = recording
    const levels = levelsOf(recording, random).slice(0, carCount)
    const measured = isRoleKnown && happens(0.98) ? coherencyIn(recording, jitterSeconds, random) : null
    const coherency = measured && turn ? against(measured, turn) : measured
    return (bogie) => {
      const [own, ...peers] = levels.map((car): CarLevels => ({
        own: car[bogie],
        sibling: hasSibling ? car[1 - bogie] : undefined,
      }))
      return {
        speedKmh,
        windows,
        brokenShare: share,
        peers: peers.map((_, at) => `car${at}`),
        coherency: coherency && bogie === 1 ? mirrored(coherency) : coherency,
        ...differencesOf(own, peers),
      }
    }
  }
  const normalOf = hasBaseline ? measure(before, happens(0.05) ? 1 : CARS) : undefined
  const recentOf = measure(now, CARS)
  return [0, 1].map((bogie) => {
    const role = (isRoleKnown ? 1 - 2 * bogie : 0) as Role
    const input = inputOf({ recent: recentOf(bogie), normal: normalOf?.(isTurned ? 1 - bogie : bogie), role })
    const { dampers } = later.cars[cars[0]][laterStates[0]]
    return { ...input, target: targetOf(dampers[bogie], isForeign[0][bogie] || unitErrorDb !== 0) }
  })
}

export function examplesOf(train: Train, scenes: number, random: Random): Example[] {
  const line = lineOf(train)
  return Array.from({ length: scenes }, () => drawScene(train, line, random))
    .flat()
    .filter(({ channels }) => channels.every((channel) => channel.every(Number.isFinite)))
}
