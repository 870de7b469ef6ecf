import type { Random } from '../../algorithms/random.ts'

export interface Motor {
  readonly statorOhms: number
  readonly rotorOhms: number
  readonly statorLeakageHenries: number
  readonly rotorLeakageHenries: number
  readonly magnetisingHenries: number
}

/** A two-level inverter, its induction motor and its recorder. */
export interface Drive {
  readonly linkVolts: number
  readonly carrierHz: number
  /** A multiple of the 5 µs step. */
  readonly deadTimeMicros: number
  /** Divides 200 kHz. */
  readonly sampleHz: number
  /** Peak of the rated phase current. */
  readonly ratedAmps: number
  /** Of the recorder's noise, and of its fixed offsets, as a share of rated current or link voltage. */
  readonly noiseShare: number
  readonly motor: Motor
}

export const RATED_HZ = 140
export const RATED_SLIP_HZ = 2
/** Peak phase voltage at the rated frequency, over the link voltage. */
export const RATED_MODULATION = 1633 / 3000

/** About 300 kW on a 3,000 V link. */
export const REFERENCE_DRIVE: Drive = {
  linkVolts: 3000,
  carrierHz: 1000,
  deadTimeMicros: 10,
  sampleHz: 10_000,
  ratedAmps: 165,
  noiseShare: 0.01,
  motor: {
    statorOhms: 0.144,
    rotorOhms: 0.146,
    statorLeakageHenries: 0.0014,
    rotorLeakageHenries: 0.0013,
    magnetisingHenries: 0.0328,
  },
}

/** One motor of the reference class: each parameter within 5%. */
export function scatteredDrive(random: Random): Drive {
  return { ...REFERENCE_DRIVE, motor: scatteredMotor(random, 1, 0.05) }
}

/** A drive of another class altogether, so that a detector cannot lean on the reference's scale or rates. */
export function foreignDrive(random: Random): Drive {
  const linkVolts = random.pick([600, 750, 1500, 1800, 2700, 3600])
  const ratedAmps = random.uniform(20, 600)
  const impedanceRatio = linkVolts / ratedAmps / (REFERENCE_DRIVE.linkVolts / REFERENCE_DRIVE.ratedAmps)
  return {
    linkVolts,
    ratedAmps,
    carrierHz: random.pick([750, 900, 1050, 1250, 1500, 2000, 3000]),
    deadTimeMicros: random.pick([5, 10, 15]),
    sampleHz: random.pick([5000, 8000, 10_000, 12_500, 20_000]),
    noiseShare: random.uniform(0.002, 0.02),
    motor: scatteredMotor(random, impedanceRatio, 0.3),
  }
}

/** The leakages are scattered, not the stator and rotor inductances, whose scatter could make a leakage negative. */
function scatteredMotor(random: Random, impedanceRatio: number, spread: number): Motor {
  const { motor } = REFERENCE_DRIVE
  const scatter = (value: number): number => value * impedanceRatio * random.uniform(1 - spread, 1 + spread)
  return {
    statorOhms: scatter(motor.statorOhms),
    rotorOhms: scatter(motor.rotorOhms),
    statorLeakageHenries: scatter(motor.statorLeakageHenries),
    rotorLeakageHenries: scatter(motor.rotorLeakageHenries),
    magnetisingHenries: scatter(motor.magnetisingHenries),
  }
}

/** The motor's sinusoidal steady state in the frame of its rotor flux, as peak values. */
export interface SteadyState {
  readonly dAmps: number
  readonly qAmps: number
  readonly dVolts: number
  readonly qVolts: number
  readonly statorDWebers: number
  readonly statorQWebers: number
  readonly rotorWebers: number
  readonly statorLossWatts: number
  readonly rotorLossWatts: number
}

/** At constant volts per hertz. Negative slip regenerates. */
export function steadyState({ motor, linkVolts }: Drive, frequencyHz: number, slipHz: number): SteadyState {
  const stator = motor.magnetisingHenries + motor.statorLeakageHenries
  const rotor = motor.magnetisingHenries + motor.rotorLeakageHenries
  const omega = 2 * Math.PI * frequencyHz
  const qPerD = (2 * Math.PI * slipHz * rotor) / motor.rotorOhms
  const dOhms = motor.statorOhms - omega * transientHenries(motor) * qPerD
  const qOhms = motor.statorOhms * qPerD + omega * stator
  const dAmps = (linkVolts * RATED_MODULATION * Math.abs(frequencyHz)) / RATED_HZ / Math.hypot(dOhms, qOhms)
  const qAmps = dAmps * qPerD
  return {
    dAmps,
    qAmps,
    dVolts: dOhms * dAmps,
    qVolts: qOhms * dAmps,
    statorDWebers: stator * dAmps,
    statorQWebers: transientHenries(motor) * qAmps,
    rotorWebers: motor.magnetisingHenries * dAmps,
    statorLossWatts: 1.5 * motor.statorOhms * (dAmps ** 2 + qAmps ** 2),
    rotorLossWatts: 1.5 * motor.rotorOhms * ((qAmps * motor.magnetisingHenries) / rotor) ** 2,
  }
}

export function transientHenries({ statorLeakageHenries, rotorLeakageHenries, magnetisingHenries }: Motor): number {
  return statorLeakageHenries + (magnetisingHenries * rotorLeakageHenries) / (magnetisingHenries + rotorLeakageHenries)
}
