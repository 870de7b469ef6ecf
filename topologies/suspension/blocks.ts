// Gathers a bogie's windows into blocks of one speed and direction. A block's windows need not follow one another, so a
// metro that holds a speed for seconds at a time still fills them.
import { keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { blended } from './blend.ts'
import { alignedTo, REACH } from './coherency.ts'
import type { Role } from './departure.ts'
import type { Placed } from './direction.ts'
import type { Observation, Pair } from './observe.ts'
import type { SuspensionOptions } from './options.ts'
import { noteEstimate, type WindowEstimate, windowEstimateSchema } from './raw-signal/judge.ts'
import type { Estimate } from './raw-signal/model.ts'
import type { Reading } from './reading.ts'
import { hasSpectrum, reasonToRefuse, type Speeds } from './running.ts'
import {
  BAND_COUNT,
  type CarLevels,
  decibelsOf,
  differencesOf,
  hasSameCompany,
  type Spectra,
  spectraSchema,
  WINDOW_MICROS,
} from './spectra.ts'
import { BLOCK_WINDOWS, FLANGING_SHARE, RECENT_SPEEDS, RECENT_WINDOWS, SPEED_BAND_WIDTH } from './tuning.ts'

export interface Block {
  readonly role: Role
  readonly spectra: Spectra
  /** The fading mean of this block and those before it at this speed. */
  readonly recent: Spectra
  readonly sibling: string | null
  /** The highest of either bogie, in m/s². */
  readonly huntingRms: number
  /** Whether the bundle's model can take most of its windows. */
  readonly isInRange: boolean
  /** From raw-signal networks, if the bundle has those. */
  readonly estimates: readonly WindowEstimate[]
}

export interface Gathered extends Pair {
  /** Why this window says nothing of the dampers. */
  readonly refusal: string | undefined
  /** The block that this window completes. */
  readonly block: Block | undefined
}

export function speedBandOf(speedKmh: number): number {
  return Math.round(Math.log(speedKmh) / SPEED_BAND_WIDTH)
}

/** Another bogie's densities, and this one's over the same windows, so that a lost window does not skew their ratio. */
const companionSchema = avro.record('Companion', {
  part: avro.string,
  /** The peer on its car, which may be itself. Null for the sibling. */
  peer: avro.nullable(avro.string),
  windows: avro.int,
  sums: avro.float32Array,
})
type Companion = avro.Infer<typeof companionSchema>

const fillingSchema = avro.record('FillingBlock', {
  windows: avro.int,
  brokenWindows: avro.int,
  refusedWindows: avro.int,
  totalKmh: avro.double,
  huntingRms: avro.double,
  sums: avro.float32Array,
  companions: avro.array(companionSchema),
  coherentWindows: avro.int,
  coherencySums: avro.float32Array,
  estimates: avro.array(windowEstimateSchema),
})
type Filling = avro.Infer<typeof fillingSchema>

const speedSchema = avro.record('RunningAtSpeed', {
  role: avro.int,
  band: avro.int,
  endMicros: avro.double,
  filling: fillingSchema,
  recent: avro.nullable(spectraSchema),
})
type AtSpeed = avro.Infer<typeof speedSchema>
/** The latest comes first. */
const stateSchema = avro.record('Blocks', { speeds: avro.array(speedSchema) })
type State = avro.Infer<typeof stateSchema>

function emptyBlock(): Filling {
  const sums = new Float32Array(BAND_COUNT)
  return {
    windows: 0,
    brokenWindows: 0,
    refusedWindows: 0,
    totalKmh: 0,
    huntingRms: 0,
    sums,
    companions: [],
    coherentWindows: 0,
    coherencySums: new Float32Array(2 * BAND_COUNT),
    estimates: [],
  }
}

function runningAt({ speeds }: State, role: Role, band: number): AtSpeed {
  const place = speeds.findIndex((speed) => speed.role === role && speed.band === band)
  if (place !== 0) {
    speeds.unshift(
      place > 0 ? speeds.splice(place, 1)[0] : { role, band, endMicros: 0, filling: emptyBlock(), recent: null },
    )
    speeds.length = Math.min(speeds.length, RECENT_SPEEDS)
  }
  return speeds[0]
}

function addInto(sums: Float32Array, first: number, densities: Float32Array): void {
  for (let band = 0; band < densities.length; band++) sums[first + band] += densities[band]
}

function addCompanion({ companions }: Filling, own: Reading, { part, densities }: Reading, peer: string | null): void {
  if (!densities) return
  let companion = companions.find((other) => other.part === part)
  if (!companion) companions.push((companion = { part, peer, windows: 0, sums: new Float32Array(2 * BAND_COUNT) }))
  companion.windows++
  addInto(companion.sums, 0, densities)
  addInto(companion.sums, BAND_COUNT, own.densities!)
}

function addCoherency(filling: Filling, coherency: Float32Array): void {
  const { coherencySums } = filling
  addInto(
    coherencySums,
    0,
    filling.coherentWindows++ === 0 ? coherency : alignedTo(coherencySums, coherency, REACH.near),
  )
}

/** Power is summed, not decibels. Only then does the track cancel between bogies that meet it at different times. */
function spectraOf({
  windows,
  brokenWindows,
  totalKmh,
  sums,
  companions,
  coherentWindows,
  coherencySums,
}: Filling): Pick<Block, 'spectra' | 'sibling'> {
  const levelsOf = (companion: Companion): Float32Array =>
    decibelsOf(
      sums.map((total, band) => (companion.sums[band] * total) / (companion.sums[BAND_COUNT + band] * windows || 1)),
    )
  const present = companions
    .filter((companion) => 2 * companion.windows > windows)
    .sort((a, b) => (a.part < b.part ? -1 : 1))
  const sibling = present.find(({ peer }) => peer === null)
  const peers = new Map<string, CarLevels>()
  for (const same of sibling ? present.filter(({ part, peer }) => part === peer) : []) {
    const other = present.find((companion) => companion !== same && companion.peer === same.part)
    if (other) peers.set(same.part, { own: levelsOf(same), sibling: levelsOf(other) })
  }
  const car = { own: decibelsOf(sums.map((total) => total / windows)), sibling: sibling && levelsOf(sibling) }
  const running = { speedKmh: totalKmh / windows, windows, brokenShare: brokenWindows / windows }
  const coherency =
    sibling && 2 * coherentWindows > windows ? coherencySums.map((total) => total / coherentWindows) : null
  const spectra = { ...running, peers: [...peers.keys()], ...differencesOf(car, [...peers.values()]), coherency }
  return { spectra, sibling: sibling?.part ?? null }
}

function closeBlock(speed: AtSpeed, role: Role): Block {
  const { filling, recent: held } = speed
  const { windows, refusedWindows, huntingRms, estimates } = filling
  const { spectra, sibling } = spectraOf(filling)
  const recent =
    held && hasSameCompany(held, spectra)
      ? blended(held, spectra, windows / Math.min(held.windows + windows, RECENT_WINDOWS))
      : spectra
  speed.filling = emptyBlock()
  speed.recent = recent
  return { role, spectra, recent, sibling, huntingRms, isInRange: 2 * refusedWindows < windows, estimates }
}

type Window = Observation & { readonly estimate?: Estimate }

export function gatherBlocks(speedsKmh: Speeds, { huntingRms }: SuspensionOptions): Step<Placed<Window>, Gathered> {
  /** A hunting bogie shows its own motion, so its car is no reference for the track. */
  const followsTrack = (bogie: Reading): boolean => bogie.huntingRms <= FLANGING_SHARE * huntingRms

  return keyedStep<Placed<Window>, Gathered, State>({
    name: 'blocks',
    scope: 'part',
    lanes: 'separate',
    state: { schema: stateSchema, version: 1, role: 'evidence', maxBytes: 48 * 1024, initial: () => ({ speeds: [] }) },
    onData(state, { window, role, peers, coherency }, context) {
      const { own, sibling, estimate } = window
      const refusal = estimate?.kind === 'out-of-range' ? estimate.reason : reasonToRefuse(own, speedsKmh)
      if (!hasSpectrum(own)) return context.emit({ own, sibling, refusal, block: undefined })
      const speed = runningAt(state, role, speedBandOf(own.speedKmh))
      const { filling } = speed
      filling.windows++
      filling.brokenWindows += Number(own.endMicros - speed.endMicros !== WINDOW_MICROS)
      filling.refusedWindows += Number(refusal !== undefined)
      filling.totalKmh += own.speedKmh
      filling.huntingRms = Math.max(filling.huntingRms, own.huntingRms, sibling?.huntingRms ?? 0)
      speed.endMicros = own.endMicros
      addInto(filling.sums, 0, own.densities!)
      if (sibling) addCompanion(filling, own, sibling, null)
      if (sibling && coherency) addCoherency(filling, coherency)
      for (const car of peers)
        if (car.every(followsTrack)) for (const bogie of car) addCompanion(filling, own, bogie, car[0].part)
      if (estimate) noteEstimate(filling.estimates, estimate, own)
      const isLong = filling.estimates.length === 0 && (speed.recent?.windows ?? 0) > BLOCK_WINDOWS.least
      const isFull = filling.windows >= (isLong ? BLOCK_WINDOWS.most : BLOCK_WINDOWS.least)
      context.emit({ own, sibling, refusal, block: isFull ? closeBlock(speed, role) : undefined })
    },
  })
}
