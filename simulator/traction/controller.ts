import { type Drive, type SteadyState, steadyState, transientHenries } from './drive.ts'

export const STEP_SECONDS = 5e-6
export const HALF_ROOT_3 = Math.sqrt(3) / 2

/**
 * `open-loop` compares constant volts per hertz with the carrier continuously. `field-oriented` runs PI current loops in
 * the rotor flux's frame, sampled at the carrier's peaks. `hysteresis` holds each phase current in a band, without a carrier.
 */
export const CONTROLS = ['open-loop', 'field-oriented', 'hysteresis'] as const
export type Control = (typeof CONTROLS)[number]

const START_RAMP_SECONDS = 0.3
const HYSTERESIS_SHARE = 0.12

/** Decides which rail each leg should be on. */
export class Controller {
  readonly #drive: Drive
  readonly #control: Control
  readonly #rotorHz: number
  #target!: SteadyState
  #omega = 0
  #cos: number
  #sin: number
  #stepCos = 1
  #stepSin = 0
  #ramp = 1
  /** Rises from -1 to 1 over each carrier period. */
  #carrierPhase: number
  #integralD = 0
  #integralQ = 0
  /** Phase references, where ±1 is a rail. */
  readonly #references = new Float64Array(3)
  #rails = 0

  constructor(drive: Drive, control: Control, rotorHz: number, slipHz: number, angle: number, carrierPhase: number) {
    this.#drive = drive
    this.#control = control
    this.#rotorHz = rotorHz
    this.#cos = Math.cos(angle)
    this.#sin = Math.sin(angle)
    this.#carrierPhase = carrierPhase
    this.setSlip(slipHz)
    this.#modulate(this.#target.dVolts, this.#target.qVolts, this.#cos, this.#sin)
  }

  /** The torque demand. The rotor's speed stays, so the stator frequency moves. */
  setSlip(slipHz: number): void {
    this.#target = steadyState(this.#drive, this.#rotorHz + slipHz, slipHz)
    this.#omega = 2 * Math.PI * (this.#rotorHz + slipHz)
    this.#stepCos = Math.cos(this.#omega * STEP_SECONDS)
    this.#stepSin = Math.sin(this.#omega * STEP_SECONDS)
  }

  startFromRest(): void {
    this.#ramp = 0
    this.#references.fill(0)
  }

  /** Advances one step. Bit k of the result asks for the upper switch of leg k, and otherwise the lower. */
  step(alphaAmps: number, betaAmps: number): number {
    const cos = this.#cos * this.#stepCos - this.#sin * this.#stepSin
    const sin = this.#sin * this.#stepCos + this.#cos * this.#stepSin
    this.#cos = cos
    this.#sin = sin
    if (this.#ramp < 1) this.#ramp += STEP_SECONDS / START_RAMP_SECONDS
    if (this.#control === 'hysteresis') return this.#followBand(alphaAmps, betaAmps)

    const before = this.#carrierPhase
    let phase = before + 2 * this.#drive.carrierHz * STEP_SECONDS
    if (phase >= 1) phase -= 2
    this.#carrierPhase = phase
    if (this.#control === 'open-loop') {
      this.#modulate(this.#ramp * this.#target.dVolts, this.#ramp * this.#target.qVolts, cos, sin)
    } else if (before < 0 !== phase < 0) this.#regulate(alphaAmps, betaAmps)
    const carrier = 2 * Math.abs(phase) - 1
    const references = this.#references
    return +(references[0] > carrier) | (+(references[1] > carrier) << 1) | (+(references[2] > carrier) << 2)
  }

  #regulate(alphaAmps: number, betaAmps: number): void {
    const { carrierHz, linkVolts, motor } = this.#drive
    const target = this.#target
    const holdSeconds = 0.5 / carrierHz
    const bandwidth = (2 * Math.PI * carrierHz) / 10
    const gainOhms = bandwidth * transientHenries(motor)
    const errorD = this.#ramp * target.dAmps - (alphaAmps * this.#cos + betaAmps * this.#sin)
    const errorQ = this.#ramp * target.qAmps - (betaAmps * this.#cos - alphaAmps * this.#sin)
    const dVolts = this.#ramp * target.dVolts + gainOhms * errorD + this.#integralD
    const qVolts = this.#ramp * target.qVolts + gainOhms * errorQ + this.#integralQ
    const kept = Math.min(1, linkVolts / Math.sqrt(3) / Math.hypot(dVolts, qVolts))
    // Anti-windup: the voltage that the link cannot supply is subtracted from the integrators.
    const integralStep = (holdSeconds * bandwidth) / 6
    this.#integralD += integralStep * (gainOhms * errorD - (1 - kept) * dVolts)
    this.#integralQ += integralStep * (gainOhms * errorQ - (1 - kept) * qVolts)
    const midHold = Math.atan2(this.#sin, this.#cos) + (this.#omega * holdSeconds) / 2
    this.#modulate(kept * dVolts, kept * qVolts, Math.cos(midHold), Math.sin(midHold))
  }

  /** Sinusoidal references with min-max injection. */
  #modulate(dVolts: number, qVolts: number, cos: number, sin: number): void {
    const perVolt = 2 / this.#drive.linkVolts
    const a = perVolt * (dVolts * cos - qVolts * sin)
    const quadrature = perVolt * HALF_ROOT_3 * (dVolts * sin + qVolts * cos)
    const b = quadrature - a / 2
    const c = -a - b
    // The three sum to zero, so minus the mean of the largest and smallest is half the middle one.
    const injected = (a > b === b > c ? b : b > a === a > c ? a : c) / 2
    this.#references[0] = a + injected
    this.#references[1] = b + injected
    this.#references[2] = c + injected
  }

  #followBand(alphaAmps: number, betaAmps: number): number {
    const { dAmps, qAmps } = this.#target
    const alpha = this.#ramp * (dAmps * this.#cos - qAmps * this.#sin) - alphaAmps
    const quadrature = HALF_ROOT_3 * (this.#ramp * (dAmps * this.#sin + qAmps * this.#cos) - betaAmps)
    const bandAmps = HYSTERESIS_SHARE * this.#drive.ratedAmps
    for (let leg = 0; leg < 3; leg++) {
      const error = leg === 0 ? alpha : (leg === 1 ? quadrature : -quadrature) - alpha / 2
      if (error > bandAmps) this.#rails |= 1 << leg
      else if (error < -bandAmps) this.#rails &= ~(1 << leg)
    }
    return this.#rails
  }
}
