// Simulated captures with what was true of them, for training and evaluation.
import type { Random } from '../../algorithms/random.ts'
import type { Frame } from '../../schemas/frame.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import { type MotorTruth, type Scenario, type Signals, simulateCapture } from '../../simulator/traction/capture.ts'
import { SWITCHES } from '../../simulator/traction/circuit.ts'
import { type Drive, foreignDrive, scatteredDrive } from '../../simulator/traction/drive.ts'
import { heatAfter, relativeLosses, statorCelsiusOf, WARM } from '../../simulator/traction/heat.ts'
import { CAPTURE_MICROS } from '../../simulator/traction/index.ts'
import { randomManoeuvre, steadyScenario } from '../../simulator/traction/scenarios.ts'
import { CURRENTS, LEGS, TEMPERATURE } from '../../topologies/traction/channels.ts'
import type { NamedCase } from '../../topologies/traction/learn.ts'

export const START_MICROS = Date.UTC(2026, 0, 1) * 1000
export const PART = 'car2/inverter1'

export type CaseKind = 'healthy' | 'open' | 'two-opens' | 'short'
export type DriveClass = 'reference' | 'foreign'

export interface SimulatedCase {
  readonly scenario: Scenario
  readonly frame: Frame
  /** The states of the components and quantities. */
  readonly truth: NamedCase
}

/** Overheating is a lagged loss that passes the rated one within this time, if the capture's losses go on. */
const HELD_SECONDS = 900
const EXCESSIVE_ROTOR_LOSS = 1.1
const FLUX_ERROR = { stator: 0.1, rotor: 0.05 }

export function driveOf(driveClass: DriveClass, random: Random): Drive {
  return driveClass === 'reference' ? scatteredDrive(random) : foreignDrive(random)
}

export function scenarioOf(kind: CaseKind, drive: Drive, random: Random): Scenario {
  const steady = steadyScenario(drive, random)
  const [first, second] = random.shuffle([...SWITCHES])
  if (kind === 'healthy') return { ...steady, manoeuvre: randomManoeuvre(random) }
  return kind === 'short'
    ? { ...steady, shorted: first }
    : { ...steady, open: kind === 'open' ? [first] : [first, second] }
}

/** `inverter` stands for one recorder, whose offsets stay the same. */
export function simulateCase(
  drive: Drive,
  scenario: Scenario,
  signals: Signals,
  inverter: Random,
  place: Pick<Frame, 'train' | 'start'>,
): SimulatedCase {
  const random = inverter.fork(place.start)
  const { channels, truth } = simulateCapture(drive, scenario, signals, random, inverter.fork('offsets'))
  if (signals === 'all') {
    const heat = heatAfter(WARM, relativeLosses(drive, truth), scenario.shorted ? 0 : random.uniform(0, HELD_SECONDS))
    channels.push({
      name: TEMPERATURE,
      unit: 'Cel',
      samples: Float32Array.of(statorCelsiusOf(heat) + 0.2 * random.normal()),
    })
  }
  const frame = { ...place, part: PART, durationMicros: CAPTURE_MICROS, channels }
  return {
    scenario,
    frame,
    truth: new Map([
      ...bridgeStatesOf(scenario.open, scenario.shorted ? [scenario.shorted] : []),
      ...motorStatesOf(drive, scenario, truth),
    ]),
  }
}

/** One capture of a drive of its own. */
export function loneCase(
  kind: CaseKind,
  driveClass: DriveClass,
  signals: Signals,
  random: Random,
  train: string,
): SimulatedCase {
  const drive = driveOf(driveClass, random)
  return simulateCase(drive, scenarioOf(kind, drive, random), signals, random, {
    train,
    start: START_MICROS + SECOND_MICROS,
  })
}

export function currentsOnly(frame: Frame): Frame {
  return { ...frame, channels: frame.channels.filter(({ name }) => CURRENTS.includes(name)) }
}

/** The switches, and what they do to the leg voltages and phase currents. */
export function bridgeStatesOf(open: readonly string[], shorted: readonly string[]): NamedCase {
  const states = new Map<string, string>(
    SWITCHES.map((name) => [name, shorted.includes(name) ? 'short' : open.includes(name) ? 'open' : 'ok']),
  )
  for (const leg of LEGS) {
    const [cannotRise, cannotFall] = ['upper', 'lower'].map((side) => open.includes(`${leg}.${side}`))
    const ownShort = shorted.find((name) => name.startsWith(`${leg}.`))
    const voltage = cannotRise ? (cannotFall ? 'floating' : 'cannot-rise') : cannotFall ? 'cannot-fall' : 'normal'
    states.set(`${leg}.voltage`, ownShort ? (ownShort.endsWith('upper') ? 'stuck-high' : 'stuck-low') : voltage)

    // A phase also loses a half-wave when neither of the other phases can carry the return current.
    const lacks = (own: string, returning: string): boolean =>
      open.includes(`${leg}.${own}`) || LEGS.every((other) => other === leg || open.includes(`${other}.${returning}`))
    const [noPositive, noNegative] = [lacks('upper', 'lower'), lacks('lower', 'upper')]
    const unharmed = open.length > 0 ? 'displaced' : 'normal'
    const current = noPositive ? (noNegative ? 'none' : 'no-positive') : noNegative ? 'no-negative' : unharmed
    const surge = (ownShort ? ownShort.endsWith('upper') : shorted[0]?.endsWith('lower'))
      ? 'surge-positive'
      : 'surge-negative'
    states.set(`${leg}.current`, shorted.length === 0 ? current : surge)
  }
  return states
}

function motorStatesOf(drive: Drive, { manoeuvre }: Scenario, truth: MotorTruth): NamedCase {
  const losses = relativeLosses(drive, truth)
  const heat = heatAfter(WARM, losses, HELD_SECONDS)
  const isFluxMeantToHold = manoeuvre.kind === 'steady' || manoeuvre.kind === 'torque-step'
  return new Map([
    ['stator.heat', heat.stator > 1 ? 'overheating' : 'normal'],
    ['rotor.current', losses.rotor > EXCESSIVE_ROTOR_LOSS ? 'excessive' : 'normal'],
    ['rotor.heat', heat.rotor > 1 ? 'overheating' : 'normal'],
    ['stator.flux', isFluxMeantToHold && truth.statorFluxError > FLUX_ERROR.stator ? 'fault' : 'normal'],
    ['rotor.flux', isFluxMeantToHold && truth.rotorFluxError > FLUX_ERROR.rotor ? 'fault' : 'normal'],
  ])
}
