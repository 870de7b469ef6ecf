// A few healthy trains, simulated once. A fleet of any size plays them back under other names and times.
import type { Frame } from '../../schemas/frame.ts'
import type { StateRecord } from '../../schemas/state.ts'
import { simulateTrain } from '../../simulator/fleet.ts'
import { loadPlant } from '../../simulator/plants.ts'
import { type Build, libraryOf, TODAY } from '../builds.ts'
import { CARS, TRAFFIC } from './traffic.ts'

/** The start of a day's service. */
const START_MICROS = Date.UTC(2025, 2, 3, 6) * 1000
const KNOWN_TRAINS = 3

export interface Tape {
  /** In order, with times counted from the tape's start. */
  readonly frames: readonly Frame[]
  readonly durationMicros: number
  /** What a worker holds for the train when the tape starts. */
  readonly state: readonly StateRecord[]
}

function* movedBy(frames: Iterable<Frame>, micros: number): Generator<Frame> {
  for (const frame of frames) yield { ...frame, start: frame.start + micros }
}

/** Trains that have been assessed until just before a playback at `startMicros`, for long enough to have their baselines. */
export async function knownTrains(topology: string, startMicros: number, build: Build = TODAY): Promise<Tape[]> {
  const untilMicros = startMicros - TRAFFIC[topology].periodMicros
  const tapes: Tape[] = []
  for (let number = 1; number <= KNOWN_TRAINS; number++)
    tapes.push(await knownTrain(build, topology, number, untilMicros))
  return tapes
}

/** The frames are today's simulator's, and the state is that build's own. */
async function knownTrain(build: Build, name: string, number: number, untilMicros: number): Promise<Tape> {
  const { historyMicros, tapeMicros } = TRAFFIC[name]
  const { EmbeddedDriver, loadTopologies } = await libraryOf(build)
  const [{ topology }] = await loadTopologies([name])
  const tapeStartMicros = START_MICROS + historyMicros
  const run = { cars: CARS, startMicros: START_MICROS, durationMicros: historyMicros + tapeMicros, seed: 1, faults: [] }
  const simulated = simulateTrain(await loadPlant(name), run, number).frames
  const rest: Frame[] = []
  function* history(): Generator<Frame> {
    for (const frame of simulated) {
      if (frame.start < tapeStartMicros) yield frame
      else rest.push(frame)
    }
  }
  const driver = new EmbeddedDriver(topology)
  await driver.run(movedBy(history(), untilMicros - tapeStartMicros))
  return { frames: [...movedBy(rest, -tapeStartMicros)], durationMicros: tapeMicros, state: driver.state() }
}
