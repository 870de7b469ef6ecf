import type { Random } from '../../algorithms/random.ts'
import type { Channel } from '../../schemas/frame.ts'
import { Circuit, SWITCHES, type SwitchName } from './circuit.ts'
import { type Control, Controller, STEP_SECONDS } from './controller.ts'
import { type Drive, steadyState } from './drive.ts'

export const CAPTURE_SECONDS = 0.2
export const SECONDS_AFTER_TRIP = 0.05
const SETTLE_SECONDS = { healthy: 0.08, open: 0.25 }
/** The partner of a shorted switch fires within half an electrical period at the latest. */
const LONGEST_WAIT_FOR_TRIP_SECONDS = 0.05

export type Manoeuvre =
  | { readonly kind: 'steady' | 'coast' }
  | { readonly kind: 'torque-step'; readonly atSeconds: number; readonly slipHz: number }
  /** `release` blocks the gates to coast, and `engage` starts from coasting. */
  | { readonly kind: 'release' | 'engage'; readonly atSeconds: number }

export interface Scenario {
  readonly frequencyHz: number
  /** Negative regenerates. */
  readonly slipHz: number
  readonly control: Control
  readonly manoeuvre: Manoeuvre
  readonly open: readonly SwitchName[]
  /** When the opens appear. Absent, they were there long before the capture. */
  readonly openAtSeconds?: number
  /** Makes the capture a trip record. */
  readonly shorted: SwitchName | null
}

/** The true state of the motor: means over the capture, or over the time after the trip. */
export interface MotorTruth {
  readonly statorLossWatts: number
  readonly rotorLossWatts: number
  readonly torqueNewtonMetres: number
  /** RMS departure of the flux's magnitude from its value before the fault, as a share of that. */
  readonly statorFluxError: number
  readonly rotorFluxError: number
}

export interface Capture {
  readonly channels: Channel[]
  readonly truth: MotorTruth
}

/** The recorder's channels. */
export type Signals = 'all' | 'currents'

/** Rows of a recording: three currents, three leg voltages, two switch masks, then the truth. */
const ROW = {
  amps: 0,
  volts: 3,
  gates: 6,
  flags: 7,
  statorLoss: 8,
  rotorLoss: 9,
  torque: 10,
  statorFlux: 11,
  rotorFlux: 12,
}

/** `offsets` gives the recorder's fixed errors: pass the same seed for each capture of one inverter. */
export function simulateCapture(
  drive: Drive,
  scenario: Scenario,
  signals: Signals,
  random: Random,
  offsets: Random,
): Capture {
  const { frequencyHz, slipHz, manoeuvre } = scenario
  const angle = random.uniform(0, 2 * Math.PI)
  const controller = new Controller(drive, scenario.control, frequencyHz - slipHz, slipHz, angle, random.uniform(-1, 1))
  const circuit = new Circuit(drive, controller, frequencyHz - slipHz)
  if (manoeuvre.kind === 'coast' || manoeuvre.kind === 'engage') circuit.blocked = true
  else {
    circuit.magnetise(steadyState(drive, frequencyHz, slipHz), angle)
    circuit.advance(SETTLE_SECONDS.healthy / STEP_SECONDS)
  }
  // The rotor's flux is smooth. The stator's carries ripple, so its reference is the steady state, scaled alike.
  const ideal = steadyState(drive, frequencyHz, slipHz)
  const rotorReference = circuit.rotorWebers
  const statorReference = (Math.hypot(ideal.statorDWebers, ideal.statorQWebers) * rotorReference) / ideal.rotorWebers
  if (scenario.open.length > 0 && scenario.openAtSeconds === undefined) {
    circuit.open = maskOf(scenario.open)
    circuit.advance(SETTLE_SECONDS.open / STEP_SECONDS)
  }

  const { rows, judgedFrom } = record(drive, scenario, circuit, controller)
  const meanOf = (row: number, of: (value: number) => number = (value) => value): number => {
    let total = 0
    for (let index = judgedFrom; index < rows[row].length; index++) total += of(rows[row][index])
    return total / (rows[row].length - judgedFrom)
  }
  const fluxError = (row: number, reference: number): number =>
    reference === 0 ? 0 : Math.sqrt(meanOf(row, (webers) => (webers / reference - 1) ** 2))
  return {
    channels: measure(drive, rows, signals, random, offsets),
    truth: {
      statorLossWatts: meanOf(ROW.statorLoss),
      rotorLossWatts: meanOf(ROW.rotorLoss),
      torqueNewtonMetres: meanOf(ROW.torque),
      statorFluxError: fluxError(ROW.statorFlux, statorReference),
      rotorFluxError: fluxError(ROW.rotorFlux, rotorReference),
    },
  }
}

function record(
  drive: Drive,
  scenario: Scenario,
  circuit: Circuit,
  controller: Controller,
): { rows: Float32Array[]; judgedFrom: number } {
  const { manoeuvre, shorted, openAtSeconds } = scenario
  const sampleAt = (seconds: number): number => Math.round(seconds * drive.sampleHz)
  const length = sampleAt(CAPTURE_SECONDS)
  const beforeTrip = length - sampleAt(SECONDS_AFTER_TRIP)
  const capacity = shorted ? length + sampleAt(LONGEST_WAIT_FOR_TRIP_SECONDS) : length
  const rows = Array.from({ length: ROW.rotorFlux + 1 }, () => new Float32Array(capacity))
  const manoeuvreSample = 'atSeconds' in manoeuvre ? sampleAt(manoeuvre.atSeconds) : -1
  const openSample = openAtSeconds === undefined ? -1 : sampleAt(openAtSeconds)
  const stepsPerSample = Math.round(1 / drive.sampleHz / STEP_SECONDS)
  let end = capacity
  for (let sample = 0; sample < end; sample++) {
    if (sample === openSample) circuit.open = maskOf(scenario.open)
    if (sample === beforeTrip && shorted) circuit.shorted = maskOf([shorted])
    if (sample === manoeuvreSample) {
      if (manoeuvre.kind === 'torque-step') controller.setSlip(manoeuvre.slipHz)
      else circuit.blocked = manoeuvre.kind === 'release' || circuit.desaturated !== 0
      if (manoeuvre.kind === 'engage') controller.startFromRest()
    }
    circuit.advance(stepsPerSample)
    for (let leg = 0; leg < 3; leg++) {
      rows[ROW.amps + leg][sample] = circuit.phaseAmps[leg]
      rows[ROW.volts + leg][sample] = circuit.legVolts[leg]
    }
    rows[ROW.gates][sample] = circuit.gates
    rows[ROW.flags][sample] = circuit.desaturated
    rows[ROW.statorLoss][sample] = circuit.statorLossWatts
    rows[ROW.rotorLoss][sample] = circuit.rotorLossWatts
    rows[ROW.torque][sample] = circuit.torqueNewtonMetres
    rows[ROW.statorFlux][sample] = circuit.statorWebers
    rows[ROW.rotorFlux][sample] = circuit.rotorWebers
    if (circuit.desaturated !== 0) end = Math.min(end, sample + length - beforeTrip)
  }
  return { rows: rows.map((row) => row.subarray(end - length, end)), judgedFrom: shorted ? beforeTrip : 0 }
}

function measure(
  drive: Drive,
  rows: readonly Float32Array[],
  signals: Signals,
  random: Random,
  offsets: Random,
): Channel[] {
  const { length } = rows[0]
  const analogue = (name: string, unit: 'A' | 'V', row: number, gain: number, level: number): Channel => {
    const sigma = drive.noiseShare * (unit === 'A' ? drive.ratedAmps : drive.linkVolts)
    const offset = level + sigma * offsets.fork(name).normal()
    const samples = new Float32Array(length)
    const values = rows[row]
    for (let index = 0; index < length; index++)
      samples[index] = offset + gain * values[index] + sigma * random.normal()
    return { name, unit, samples }
  }
  const binary = (name: string, row: number, bit: number): Channel => {
    const samples = new Float32Array(length)
    const masks = rows[row]
    for (let index = 0; index < length; index++) samples[index] = (masks[index] >> bit) & 1
    return { name, unit: '1', samples }
  }
  const currents = ['ia', 'ib', 'ic'].map((name, leg) => analogue(name, 'A', ROW.amps + leg, 1, 0))
  if (signals === 'currents') return currents
  return [
    ...currents,
    analogue('udc', 'V', ROW.volts, 0, drive.linkVolts),
    ...SWITCHES.flatMap((name, bit) => [
      analogue(`${name}.vce`, 'V', ROW.volts + (bit % 3), bit < 3 ? -1 : 1, bit < 3 ? drive.linkVolts : 0),
      binary(`${name}.gate`, ROW.gates, bit),
      binary(`${name}.desaturation`, ROW.flags, bit),
    ]),
  ]
}

function maskOf(names: readonly SwitchName[]): number {
  return names.reduce((mask, name) => mask | (1 << SWITCHES.indexOf(name)), 0)
}
