import { clamp } from '../../algorithms/statistics.ts'
import { type Controller, HALF_ROOT_3, STEP_SECONDS } from './controller.ts'
import type { Drive, SteadyState } from './drive.ts'

/** Bit k of a switch mask is the upper switch of leg k, and bit k + 3 its lower. */
export const SWITCHES = ['a.upper', 'b.upper', 'c.upper', 'a.lower', 'b.lower', 'c.lower'] as const
export type SwitchName = (typeof SWITCHES)[number]

const POLE_PAIRS = 2
const STEPS_FROM_FLAG_TO_BLOCK = 2
/** The diodes hand over within this share of rated current, which keeps Euler's method stable. */
const DIODE_KNEE_SHARE = 5 / 165

/** The bridge, its protection and the motor, in stationary-frame fluxes at a constant rotor speed. */
export class Circuit {
  /** Switch masks. */
  open = 0
  shorted = 0
  gates = 0
  desaturated = 0
  /** All gates are held off: by the driver when coasting, or by the protection. */
  blocked = false
  readonly legVolts = new Float64Array(3)
  readonly phaseAmps = new Float64Array(3)
  /** Stator α and β, then rotor α and β. */
  readonly #webers = new Float64Array(4)
  readonly #drive: Drive
  readonly #controller: Controller
  readonly #rotorOmega: number
  /** Inverse of the inductance matrix. */
  readonly #perHenry: { readonly stator: number; readonly rotor: number; readonly mutual: number }
  readonly #deadStepsLeft = new Int32Array(3)
  #rails = 0
  #stepsSinceFlag = 0

  constructor(drive: Drive, controller: Controller, rotorHz: number) {
    this.#drive = drive
    this.#controller = controller
    this.#rotorOmega = 2 * Math.PI * rotorHz
    const { magnetisingHenries: mutual, statorLeakageHenries, rotorLeakageHenries } = drive.motor
    const stator = mutual + statorLeakageHenries
    const rotor = mutual + rotorLeakageHenries
    const determinant = stator * rotor - mutual * mutual
    this.#perHenry = { stator: rotor / determinant, rotor: stator / determinant, mutual: mutual / determinant }
  }

  /** Starting from the sinusoidal steady state saves a second of settling for each capture. */
  magnetise({ statorDWebers: d, statorQWebers: q, rotorWebers }: SteadyState, angle: number): void {
    const cos = Math.cos(angle)
    const sin = Math.sin(angle)
    this.#webers.set([d * cos - q * sin, d * sin + q * cos, rotorWebers * cos, rotorWebers * sin])
  }

  get statorWebers(): number {
    return Math.sqrt(this.#webers[0] ** 2 + this.#webers[1] ** 2)
  }

  get rotorWebers(): number {
    return Math.sqrt(this.#webers[2] ** 2 + this.#webers[3] ** 2)
  }

  get statorLossWatts(): number {
    return this.#drive.motor.statorOhms * (this.phaseAmps[0] ** 2 + this.phaseAmps[1] ** 2 + this.phaseAmps[2] ** 2)
  }

  get rotorLossWatts(): number {
    const webers = this.#webers
    const { rotor, mutual } = this.#perHenry
    const alpha = rotor * webers[2] - mutual * webers[0]
    const beta = rotor * webers[3] - mutual * webers[1]
    return 1.5 * this.#drive.motor.rotorOhms * (alpha * alpha + beta * beta)
  }

  get torqueNewtonMetres(): number {
    const webers = this.#webers
    return 1.5 * POLE_PAIRS * this.#perHenry.mutual * (webers[1] * webers[2] - webers[0] * webers[3])
  }

  advance(steps: number): void {
    const { linkVolts, ratedAmps, motor } = this.#drive
    const { stator, rotor, mutual } = this.#perHenry
    const turnCos = Math.cos(this.#rotorOmega * STEP_SECONDS)
    const turnSin = Math.sin(this.#rotorOmega * STEP_SECONDS)
    const perKneeAmp = 1 / (DIODE_KNEE_SHARE * ratedAmps)
    const volts = this.legVolts
    const amps = this.phaseAmps
    const webers = this.#webers
    let statorAlpha = webers[0]
    let statorBeta = webers[1]
    let rotorAlpha = webers[2]
    let rotorBeta = webers[3]
    for (let step = 0; step < steps; step++) {
      const alphaAmps = stator * statorAlpha - mutual * rotorAlpha
      const betaAmps = stator * statorBeta - mutual * rotorBeta
      amps[0] = alphaAmps
      amps[1] = HALF_ROOT_3 * betaAmps - alphaAmps / 2
      amps[2] = -amps[0] - amps[1]
      this.gates = this.blocked ? 0 : this.#gatesFor(this.#controller.step(alphaAmps, betaAmps))
      const conducting = this.shorted === 0 ? this.gates & ~this.open : this.#conductingWithShort()
      for (let leg = 0; leg < 3; leg++) {
        if (conducting & (9 << leg)) volts[leg] = ((conducting >> leg) & 1) * linkVolts
        else volts[leg] = (linkVolts / 2) * (1 - clamp(amps[leg] * perKneeAmp, -1, 1))
      }
      const alpha = rotorAlpha - STEP_SECONDS * motor.rotorOhms * (rotor * rotorAlpha - mutual * statorAlpha)
      const beta = rotorBeta - STEP_SECONDS * motor.rotorOhms * (rotor * rotorBeta - mutual * statorBeta)
      statorAlpha += STEP_SECONDS * ((2 * volts[0] - volts[1] - volts[2]) * (1 / 3) - motor.statorOhms * alphaAmps)
      statorBeta += STEP_SECONDS * ((volts[1] - volts[2]) * (HALF_ROOT_3 / 1.5) - motor.statorOhms * betaAmps)
      rotorAlpha = alpha * turnCos - beta * turnSin
      rotorBeta = alpha * turnSin + beta * turnCos
    }
    webers[0] = statorAlpha
    webers[1] = statorBeta
    webers[2] = rotorAlpha
    webers[3] = rotorBeta
  }

  /** Delays each turn-on by the dead time. */
  #gatesFor(rails: number): number {
    const changed = rails ^ this.#rails
    const wanted = rails | ((~rails & 7) << 3)
    if (changed === 0 && this.gates === wanted) return wanted
    this.#rails = rails
    let gates = wanted
    for (let leg = 0; leg < 3; leg++) {
      if (changed & (1 << leg)) this.#deadStepsLeft[leg] = Math.round(this.#drive.deadTimeMicros / 1e6 / STEP_SECONDS)
      if (this.#deadStepsLeft[leg] === 0) continue
      this.#deadStepsLeft[leg]--
      gates &= ~(9 << leg)
    }
    return gates
  }

  /** The leg stays on the shorted switch's rail. Its partner desaturates when it fires, and that trips the drive. */
  #conductingWithShort(): number {
    const partners = ((this.shorted & 7) << 3) | (this.shorted >> 3)
    this.desaturated |= this.gates & ~this.open & partners
    if (this.desaturated !== 0 && ++this.#stepsSinceFlag >= STEPS_FROM_FLAG_TO_BLOCK) this.blocked = true
    return (this.gates & ~this.open & ~partners) | this.shorted
  }
}
