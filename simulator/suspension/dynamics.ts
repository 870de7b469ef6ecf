import type { Track } from './track.ts'
import type { DamperHealth, Vehicle } from './vehicle.ts'

// Seventeen degrees of freedom in SI units: sway and yaw of four wheelsets, and sway, roll and yaw
// of two bogies and the body. With four damper forces the state has 38 numbers.
const WHEEL_RADIUS = 0.46
const HALF_GAUGE = 0.7465
const AXLE_TO_BOGIE = 0.1
const SECONDARY_TO_BODY = 0.8
const SECONDARY_HALF_SPACING = 0.95
const YAW_DAMPER_HALF_SPACING = 1.3
const PRIMARY_ROLL_STIFFNESS = 2 * 1e6
const PRIMARY_ROLL_DAMPING = 2 * 15e3
const SECONDARY_ROLL_STIFFNESS = 2 * 0.22e6 * SECONDARY_HALF_SPACING ** 2 + 2e6
const SECONDARY_ROLL_DAMPING = 2 * 10e3 * SECONDARY_HALF_SPACING ** 2
const BLOW_OFF_FORCE = 12e3
const BLOW_OFF_DAMPING = 40e3
const LONGITUDINAL_CREEP = 10e6
const LATERAL_CREEP = 9e6
const BUMP_STOP_CLEARANCE = 0.025
const BUMP_STOP_STIFFNESS = 1e6
const FLANGE_CLEARANCE = 0.008
const FLANGE_STIFFNESS = 2e7
const REMOVED_BELOW_HEALTH = 0.05
/** Linear creep grows without bound towards standstill, so below 20 km/h it stays as it is there. */
const SLOWEST_CREEP_SPEED = 20 / 3.6

// Each coordinate is followed by its rate. A bogie's block holds its frame, its dampers and its two wheelsets.
const SWAY = 0
const YAW = 2
const ROLL = 4
const LATERAL_FORCE = 6
const YAW_FORCE = 7
const WHEELSETS = 8
const BOGIE_LENGTH = 16
const BODY = 2 * BOGIE_LENGTH
export const STATE_LENGTH = BODY + 6
/** Alignment, cross-level and its slope under each axle. */
export const RAIL_INPUTS = 12
/** Where each bogie's rates of sway, yaw and roll lie in the state. */
export const FRAME_RATES = [0, BOGIE_LENGTH].map((frame) => [SWAY, YAW, ROLL].map((at) => frame + at + 1))
/** Small enough that creep does not saturate. */
const NUDGE = 1e-10

/** How much of `deflection` lies beyond a clearance on either side. */
function beyond(deflection: number, clearance: number): number {
  return deflection > clearance ? deflection - clearance : deflection < -clearance ? deflection + clearance : 0
}

export class Dynamics {
  readonly #vehicle: Vehicle
  readonly #track: Track
  readonly #state = new Float64Array(STATE_LENGTH)
  readonly #trial = new Float64Array(STATE_LENGTH)
  readonly #rates = new Float64Array(STATE_LENGTH)
  readonly #next = new Float64Array(STATE_LENGTH)
  readonly #rails = new Float64Array(RAIL_INPUTS)
  /** For each bogie, the track's curvature and the lateral acceleration that its cant leaves unbalanced. */
  readonly #curves = new Float64Array(4)
  /** A wheelset's own error is the alignment from this far back, and further for each later axle. */
  readonly #errorLagM: number
  /** For each bogie, 1 / health of its lateral and yaw dampers, or 0 where they are removed. */
  readonly #weakness = new Float64Array(4)
  readonly #conicities: Float64Array
  /** Position and speed. In an array because a changing number in a field would be boxed. */
  readonly #motion = new Float64Array(2)
  /** For each axle, the rail that its flange last struck: 1, -1, or 0 for neither yet. */
  readonly #struck = new Int8Array(4)
  /** For each axle, how often it has crossed from one flange to the other. */
  readonly crossings = new Int32Array(4)

  constructor(vehicle: Vehicle, track: Track, positionM: number, errorLagM = 0) {
    this.#errorLagM = errorLagM
    this.#vehicle = vehicle
    this.#track = track
    this.#conicities = Float64Array.from(vehicle.bogies, ({ conicity }) => conicity)
    this.#motion[0] = positionM
    track.layUpTo(positionM + 2 * vehicle.halfBogieSpacing)
    this.#move(0)
  }

  setDampers(bogie: number, health: DamperHealth): void {
    const { damperTolerance } = this.#vehicle.bogies[bogie]
    const strengths = [health.lateral * damperTolerance.lateral, health.yaw * damperTolerance.yaw]
    for (const [kind, strength] of strengths.entries()) {
      const isAbsent = strength < REMOVED_BELOW_HEALTH || (kind === 1 && this.#vehicle.yawDamping === 0)
      this.#weakness[2 * bogie + kind] = isAbsent ? 0 : 1 / strength
      if (isAbsent) this.#state[bogie * BOGIE_LENGTH + LATERAL_FORCE + kind] = 0
    }
  }

  setConicity(bogie: number, conicity: number): void {
    this.#conicities[bogie] = conicity
  }

  /** Throws a bogie sideways, as a turnout might. It sets off hunting where hunting can last. */
  kick(bogie: number, speedMs: number): void {
    for (const body of [0, WHEELSETS, WHEELSETS + 4]) this.#state[bogie * BOGIE_LENGTH + body + SWAY + 1] += speedMs
  }

  /** The longest step at which Runge-Kutta stays well inside its stable region. */
  stableStepSeconds(speedMs: number): number {
    const { creepScale, wheelsetMass, lateralSeriesStiffness, lateralDamping, yawSeriesStiffness } = this.#vehicle
    const weakness = this.#weakness
    const creep = (4 * LONGITUDINAL_CREEP * creepScale * HALF_GAUGE ** 2) / wheelsetMass
    const fastestDecay = Math.max(
      creep / Math.max(speedMs, SLOWEST_CREEP_SPEED),
      (Math.max(weakness[0], weakness[2]) * lateralSeriesStiffness) / lateralDamping,
      (Math.max(weakness[1], weakness[3]) * yawSeriesStiffness) / BLOW_OFF_DAMPING,
    )
    return 2 / fastestDecay
  }

  /** How the state's rates depend on the state and then on the rails, for small motions: a row for each rate. */
  linearised(speedMs: number): Float64Array {
    const width = STATE_LENGTH + RAIL_INPUTS
    const slopes = new Float64Array(STATE_LENGTH * width)
    const state = this.#trial.fill(0)
    this.#rails.fill(0)
    this.#motion[1] = speedMs
    for (let column = 0; column < width; column++) {
      const [values, at] = column < STATE_LENGTH ? [state, column] : [this.#rails, column - STATE_LENGTH]
      values[at] = NUDGE
      this.#differentiate(state)
      values[at] = 0
      for (let row = 0; row < STATE_LENGTH; row++) slopes[row * width + column] = this.#rates[row] / NUDGE
    }
    return slopes
  }

  /** Fills each bogie's array with its sensor's acceleration, taking `substeps` steps of classical RK4 per sample. */
  run(speedMs: number, sampleSeconds: number, substeps: number, leading: Float64Array, trailing: Float64Array): void {
    const { halfBogieSpacing } = this.#vehicle
    const state = this.#state
    const rates = this.#rates
    const trial = this.#trial
    const next = this.#next
    const step = sampleSeconds / substeps
    this.#motion[1] = speedMs
    this.#track.layUpTo(this.#motion[0] + speedMs * sampleSeconds * leading.length + 2 * halfBogieSpacing)
    this.#track.readCurve(this.#motion[0] + halfBogieSpacing, speedMs, this.#curves, 0)
    this.#track.readCurve(this.#motion[0] - halfBogieSpacing, speedMs, this.#curves, 2)
    for (let sample = 0; sample < leading.length; sample++) {
      for (let substep = 0; substep < substeps; substep++) {
        this.#differentiate(state)
        if (substep === 0) {
          leading[sample] = this.#sensed(0)
          trailing[sample] = this.#sensed(1)
        }
        for (let index = 0; index < STATE_LENGTH; index++) {
          next[index] = rates[index]
          trial[index] = state[index] + 0.5 * step * rates[index]
        }
        this.#move(0.5 * step * speedMs)
        for (let stage = 1; stage <= 2; stage++) {
          this.#differentiate(trial)
          const reach = 0.5 * stage * step
          for (let index = 0; index < STATE_LENGTH; index++) {
            next[index] += 2 * rates[index]
            trial[index] = state[index] + reach * rates[index]
          }
        }
        this.#move(0.5 * step * speedMs)
        this.#differentiate(trial)
        const sixth = step / 6
        for (let index = 0; index < STATE_LENGTH; index++) state[index] += sixth * (next[index] + rates[index])
      }
      this.#countCrossings()
    }
  }

  #sensed(bogie: number): number {
    const { bogies, sensorHeight } = this.#vehicle
    const rates = this.#rates
    const frame = bogie * BOGIE_LENGTH
    const turning = bogies[bogie].sensorLead * rates[frame + YAW + 1] - sensorHeight * rates[frame + ROLL + 1]
    return rates[frame + SWAY + 1] + turning + this.#curves[2 * bogie + 1]
  }

  #countCrossings(): void {
    for (let axle = 0; axle < 4; axle++) {
      const wheelset = (axle >> 1) * BOGIE_LENGTH + WHEELSETS + 4 * (axle & 1)
      const offset = this.#state[wheelset + SWAY] - this.#rails[3 * axle]
      if (Math.abs(offset) <= FLANGE_CLEARANCE || offset * this.#struck[axle] > 0) continue
      if (this.#struck[axle] !== 0) this.crossings[axle]++
      this.#struck[axle] = Math.sign(offset)
    }
  }

  #move(distanceM: number): void {
    const position = (this.#motion[0] += distanceM)
    const { halfBogieSpacing, halfWheelbase, wheelErrorShare } = this.#vehicle
    for (let axle = 0; axle < 4; axle++) {
      const offset = (axle < 2 ? halfBogieSpacing : -halfBogieSpacing) + (axle & 1 ? -halfWheelbase : halfWheelbase)
      this.#track.read(position + offset, this.#rails, 3 * axle)
      if (wheelErrorShare > 0)
        this.#rails[3 * axle] += wheelErrorShare * this.#track.alignmentAt(position - this.#errorLagM * (1 + axle))
    }
  }

  #differentiate(state: Float64Array): void {
    const { bodyMass, bogieMass, wheelsetMass, halfBogieSpacing, secondaryStiffness, creepScale, friction, bogies } =
      this.#vehicle
    const { halfWheelbase, gyration, bogieToSecondary, primaryLateralDamping, primaryRollScale } = this.#vehicle
    const { lateralDamping, lateralSeriesStiffness, yawDamping, yawSeriesStiffness } = this.#vehicle
    const perLateralDamping = 1 / lateralDamping
    const perYawDamping = yawDamping > 0 ? 1 / yawDamping : 0
    const curves = this.#curves
    const rates = this.#rates
    const rails = this.#rails
    const speed = this.#motion[1]
    const perSpeed = 1 / Math.max(speed, SLOWEST_CREEP_SPEED)
    const perWheelsetMass = 1 / wheelsetMass
    const axleLoad = 9.81 * (bodyMass * 0.25 + bogieMass * 0.5 + wheelsetMass)
    const perGrip = 2 / (friction * axleLoad)
    let bodyForce = 0
    let bodyYawMoment = 0
    let bodyRollMoment = 0
    for (let bogie = 0; bogie < 2; bogie++) {
      const { primaryLateralStiffness, primaryLongitudinalStiffness } = bogies[bogie]
      const perBogieMass = 1 / (bogieMass * bogies[bogie].massScale)
      const creep = creepScale * bogies[bogie].creepScale
      const curvature = curves[2 * bogie]
      const unbalanced = curves[2 * bogie + 1]
      const conicity = this.#conicities[bogie]
      const frame = bogie * BOGIE_LENGTH
      const sway = state[frame + SWAY]
      const yaw = state[frame + YAW]
      const roll = state[frame + ROLL]
      const rollRate = state[frame + ROLL + 1]
      let force = 0
      let yawMoment = 0
      let rollMoment = 0
      for (let axle = 0; axle < 2; axle++) {
        const wheelset = frame + WHEELSETS + 4 * axle
        const rail = 6 * bogie + 3 * axle
        const lead = axle === 0 ? halfWheelbase : -halfWheelbase
        const cant = rails[rail + 1] * (0.5 / HALF_GAUGE)
        const cantRate = rails[rail + 2] * (0.5 / HALF_GAUGE) * speed
        const wheelsetYaw = state[wheelset + YAW]
        const swayRate = state[wheelset + SWAY + 1]
        const yawRate = state[wheelset + YAW + 1]
        const offset = state[wheelset + SWAY] - rails[rail]
        const rollingError = HALF_GAUGE * (yawRate * perSpeed + curvature) + conicity * offset * (1 / WHEEL_RADIUS)
        const along = -LONGITUDINAL_CREEP * creep * rollingError
        const across = -LATERAL_CREEP * creep * ((swayRate + WHEEL_RADIUS * cantRate) * perSpeed - wheelsetYaw)
        const demand = Math.sqrt(along * along + across * across) * perGrip
        const saturation = demand < 3 ? 1 - demand * (1 / 3 - demand * (1 / 27)) : 1 / demand
        const contact =
          2 * saturation * across -
          axleLoad * conicity * offset * (1 / HALF_GAUGE) -
          FLANGE_STIFFNESS * beyond(offset, FLANGE_CLEARANCE)
        const stretch = state[wheelset + SWAY] - sway - lead * yaw - AXLE_TO_BOGIE * roll
        const stretchRate =
          swayRate - state[frame + SWAY + 1] - lead * state[frame + YAW + 1] - AXLE_TO_BOGIE * rollRate
        const spring = 2 * (primaryLateralStiffness * stretch + primaryLateralDamping * stretchRate)
        const twist = 2 * primaryLongitudinalStiffness * (wheelsetYaw - yaw + lead * curvature)
        rates[wheelset + SWAY] = swayRate
        rates[wheelset + SWAY + 1] = (contact - spring) * perWheelsetMass - unbalanced
        rates[wheelset + YAW] = yawRate
        rates[wheelset + YAW + 1] = (2 * HALF_GAUGE * saturation * along - twist) * perWheelsetMass * (1800 / 900)
        force += spring
        yawMoment += lead * spring + twist
        rollMoment +=
          AXLE_TO_BOGIE * spring -
          primaryRollScale * (PRIMARY_ROLL_STIFFNESS * (roll - cant) + PRIMARY_ROLL_DAMPING * (rollRate - cantRate))
      }

      const arm = bogie === 0 ? halfBogieSpacing : -halfBogieSpacing
      const bodySway = state[BODY + SWAY] + SECONDARY_TO_BODY * state[BODY + ROLL] + arm * state[BODY + YAW]
      const bodySwayRate =
        state[BODY + SWAY + 1] + SECONDARY_TO_BODY * state[BODY + ROLL + 1] + arm * state[BODY + YAW + 1]
      const shear = sway - bogieToSecondary * roll - bodySway
      const shearRate = state[frame + SWAY + 1] - bogieToSecondary * rollRate - bodySwayRate
      const lateralForce = state[frame + LATERAL_FORCE]
      const yawForce = state[frame + YAW_FORCE]
      const secondaryForce =
        2 * (secondaryStiffness * shear + lateralForce) + BUMP_STOP_STIFFNESS * beyond(shear, BUMP_STOP_CLEARANCE)
      const secondaryYaw =
        2 *
          SECONDARY_HALF_SPACING *
          SECONDARY_HALF_SPACING *
          secondaryStiffness *
          (yaw - state[BODY + YAW] + arm * curvature) +
        2 * YAW_DAMPER_HALF_SPACING * yawForce
      const secondaryRoll =
        SECONDARY_ROLL_STIFFNESS * (roll - state[BODY + ROLL]) +
        SECONDARY_ROLL_DAMPING * (rollRate - state[BODY + ROLL + 1])
      // Inertias scale with their masses.
      rates[frame + SWAY] = state[frame + SWAY + 1]
      rates[frame + SWAY + 1] = (force - secondaryForce) * perBogieMass - unbalanced
      rates[frame + YAW] = state[frame + YAW + 1]
      rates[frame + YAW + 1] = ((yawMoment - secondaryYaw) * perBogieMass) / gyration.bogieYaw
      rates[frame + ROLL] = rollRate
      rates[frame + ROLL + 1] =
        ((rollMoment + bogieToSecondary * secondaryForce - secondaryRoll) * perBogieMass) / gyration.bogieRoll

      // Each damper is a spring and a dashpot in series. The yaw damper's valve opens past the blow-off force.
      const lateralWeakness = this.#weakness[2 * bogie]
      const yawWeakness = this.#weakness[2 * bogie + 1]
      const lateralFlow = lateralForce * lateralWeakness * perLateralDamping
      const yawFlow =
        yawForce * yawWeakness * perYawDamping +
        beyond(yawForce * yawWeakness, BLOW_OFF_FORCE) * (1 / BLOW_OFF_DAMPING - perYawDamping)
      const strokeRate = YAW_DAMPER_HALF_SPACING * (state[frame + YAW + 1] - state[BODY + YAW + 1])
      rates[frame + LATERAL_FORCE] = lateralWeakness === 0 ? 0 : lateralSeriesStiffness * (shearRate - lateralFlow)
      rates[frame + YAW_FORCE] = yawWeakness === 0 ? 0 : yawSeriesStiffness * (strokeRate - yawFlow)
      bodyForce += secondaryForce
      bodyYawMoment += arm * secondaryForce + secondaryYaw
      bodyRollMoment += SECONDARY_TO_BODY * secondaryForce + secondaryRoll
    }
    const perBodyMass = 1 / bodyMass
    rates[BODY + SWAY] = state[BODY + SWAY + 1]
    rates[BODY + SWAY + 1] = bodyForce * perBodyMass - (curves[1] + curves[3]) / 2
    rates[BODY + YAW] = state[BODY + YAW + 1]
    rates[BODY + YAW + 1] = (bodyYawMoment * perBodyMass) / gyration.bodyYaw
    rates[BODY + ROLL] = state[BODY + ROLL + 1]
    rates[BODY + ROLL + 1] = (bodyRollMoment * perBodyMass) / gyration.bodyRoll
  }
}
