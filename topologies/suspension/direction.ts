// Finds which bogie of each car leads, and by how far. That gives a bogie's peers, and its coherency with its sibling.
import { median } from '../../algorithms/statistics.ts'
import { carOf } from '../../operators/item.ts'
import { keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { coherencyOf, mirrored } from './coherency.ts'
import type { Role } from './departure.ts'
import { type Observation, spacingM } from './observe.ts'
import type { Reading } from './reading.ts'
import { hasSpectrum, isMoving } from './running.ts'
import { LEADER, PEER_CARS } from './tuning.ts'

export interface Placed<Window> {
  readonly window: Window
  readonly role: Role
  /** Of each peer's car: the bogie at this one's end, and then the other. */
  readonly peers: readonly (readonly [Reading, Reading])[]
  readonly coherency: Float32Array | null
}

const carSchema = avro.record('CarDirection', {
  car: avro.string,
  endMicros: avro.double,
  /** Positive for the bogie whose name sorts first. */
  votes: avro.double,
  leader: avro.nullable(avro.string),
  /** Between the sensors, by the last few delays that agreed with the leader. */
  spacingsM: avro.array(avro.double),
  /** The leading bogie's, in the last window. */
  coherency: avro.nullable(avro.float32Array),
})
type CarDirection = avro.Infer<typeof carSchema>
/** In order of name. */
const trainSchema = avro.record('TrainDirection', { cars: avro.array(carSchema) })
type Train = avro.Infer<typeof trainSchema>

function forget(car: CarDirection): void {
  car.votes = 0
  car.leader = null
}

/** A leader stays until the train stops, since a hunting bogie no longer follows the track and gives no delay. */
function vote(car: CarDirection, { own, sibling, delay }: Observation): void {
  if (!isMoving(own)) return forget(car)
  if (!sibling || !delay) return
  car.votes *= LEADER.keptShare
  const apartM = spacingM(delay, own.speedKmh)
  if (apartM < LEADER.spacingM[0] || apartM > LEADER.spacingM[1]) return
  car.votes += Math.sign(delay.delaySeconds) * Math.max(0, delay.deviations - LEADER.chanceDeviations)
  if (Math.abs(car.votes) >= LEADER.votes)
    car.leader = car.votes > 0 === own.part < sibling.part ? own.part : sibling.part
  const agrees = delay.deviations > LEADER.chanceDeviations && car.votes * delay.delaySeconds > 0
  if (agrees && car.spacingsM.push(apartM) > LEADER.keptSpacings) car.spacingsM.shift()
}

function leaderCoherencyOf({ leader, spacingsM }: CarDirection, { own, outlines }: Observation): Float32Array | null {
  if (leader === null || spacingsM.length === 0 || !outlines || !hasSpectrum(own)) return null
  const [leading, trailing] = own.part === leader ? outlines : outlines.toReversed()
  return coherencyOf(leading, trailing, (3.6 * median(spacingsM)) / own.speedKmh)
}

/** They are chosen among all the cars that have had two bogies, so that a lost window does not change them. */
function peersOf({ cars }: Train, place: number, role: Role, window: Observation): Placed<unknown>['peers'] {
  const peers: [Reading, Reading][] = []
  const first = Math.max(0, Math.min(place - 1, cars.length - 1 - PEER_CARS))
  for (let at = first; at <= first + PEER_CARS && at < cars.length; at++) {
    const { car, leader } = cars[at]
    const bogies = window.cars.get(car)
    if (at === place || leader === null || bogies?.length !== 2) continue
    const same = Number((bogies[0].part === leader) !== role > 0)
    peers.push([bogies[same], bogies[1 - same]])
  }
  return peers
}

export function findDirection<Window extends Observation>(): Step<Window, Placed<Window>> {
  return keyedStep<Window, Placed<Window>, Train>({
    name: 'direction',
    scope: 'train',
    lanes: 'separate',
    state: { schema: trainSchema, version: 1, maxBytes: 256 * 1024, initial: () => ({ cars: [] }) },
    onData(train, window, context) {
      const { cars } = train
      const { own, sibling } = window
      const name = carOf(own.part)
      let place = cars.findIndex(({ car }) => car >= name)
      if (cars[place]?.car !== name) {
        if (!sibling) return context.emit({ window, role: 0, peers: [], coherency: null })
        if (place < 0) place = cars.length
        cars.splice(place, 0, { car: name, endMicros: 0, votes: 0, leader: null, spacingsM: [], coherency: null })
      }
      const car = cars[place]
      if (car.endMicros !== own.endMicros) {
        car.endMicros = own.endMicros
        vote(car, window)
        car.coherency = leaderCoherencyOf(car, window)
      }
      const role = car.leader === null ? 0 : car.leader === own.part ? 1 : -1
      if (role === 0) return context.emit({ window, role, peers: [], coherency: null })
      const coherency = car.coherency && (role > 0 ? car.coherency : mirrored(car.coherency))
      context.emit({ window, role, peers: peersOf(train, place, role, window), coherency })
    },
    // The train may have reversed in a gap.
    onGap({ cars }, _gap, { part }) {
      for (const car of cars) if (car.car === carOf(part.name)) forget(car)
    },
    onRenewal() {},
  })
}
