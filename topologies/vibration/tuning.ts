// The tuned numbers of the vibration detector. "The recordings" are the public ones that bench/vibration scores.
import type { EnvelopeSettings } from '../../algorithms/signal/band-envelopes.ts'
import { patternOf } from '../../algorithms/signal/order-spectrum.ts'
import { MINUTE_MICROS } from '../../schemas/time.ts'

// Windows. Chosen by judgement.

/** The shaft's speed is read this often in a second. */
export const SPEED_READINGS = 32
/** More missing samples than this share spoil a second. Fewer repeat the sample before them. */
export const MOST_MISSING_SHARE = 0.02
export const WINDOW = {
  /** Fewer cannot tell a defect's lines from the shaft's. */
  leastRevolutions: 6,
  /** Slip blurs the lines of more, so a window of 1 or 2 s that holds this many is complete. */
  enoughRevolutions: 40,
  mostSeconds: 4,
}
/** The spectrum reaches half this order, which holds three harmonics of any defect. */
export const SAMPLES_PER_REVOLUTION = 128

// Bands. Each is about as wide as a resonance of a housing. Chosen on the recordings.

export const ENVELOPES: EnvelopeSettings = {
  edgesHz: [250, 1000, 1750, 2500, 3500, 4500, 6500, 9000, 12_500, 16_500, 24_500],
  floorWidthHz: 200,
  mostOverFloor: 8,
}

// Track events. A defect strikes in every turn of the cage, about 2.5 revolutions. A joint or a switch strikes less often.

export const TRACK_EVENT = { spanRevolutions: 2.5, overUsualPeak: 2 }
/** Peaks of the envelope above this many times its usual level are compressed. Chosen on the simulator. */
export const KNEE_OVER_MEAN = 1.5

// Families of lines, in orders of the shaft.

export const HARMONICS = patternOf([1, 2, 3, 4, 5, 6, 7])
export const CARRIERS = [1, 2, 3]
/** Higher harmonics lie among a defect's sidebands, which a search for the shaft would lock on to. */
export const SHAFT_HARMONICS = patternOf([1, 2, 3, 4, 5, 6])
/** How far the shaft's true speed may be from the stated one, as a share. A worn wheel is up to 6% smaller. */
export const SPEED_TOLERANCE = { shaft: 0.03, wheel: 0.06 }
/** The wheels of trams to locomotives, for where no diameter is given. */
export const WHEEL_MM = { least: 650, most: 1250 }
/** Joints from 4.1 to 14 m apart under the usual wheel, and the share of a band's power from which they are set aside. */
export const JOINT_ORDERS = [0.2, 0.7] as const
export const LEAST_JOINT_SHARE = 0.1
/** How far a defect's order may lie below and above its place. Slip slows the cage, which raises only the inner race's. */
export const SLIP = { 'outer-race': [0.03, 0.02], 'inner-race': [0.02, 0.03], roller: [0.03, 0.02] } as const
/** Where a defect is sought without geometry. Bearings have 7 to 35 rolling elements. */
export const SEARCHED_ORDERS = [2.5, 20] as const
/** An axle bearing has 14 rollers or more. Slower families on an axle box come from sleepers or from the motor's pinion. */
export const LEAST_AXLE_ORDER = 5.6
/** The surprise, in nats, from which a family is taken to be there, and is set aside if something else explains it. */
export const PRESENT = 4
/** From this surprise the shaft's harmonics may move its speed beyond the tolerance. Sleepers and noise give about 5. */
export const SURE = 20
/** A family is given the name of a race that shows this share of its surprise. */
export const NAMED_SHARE = 0.5
/** A family is no defect's if one line has this many times the amplitude of any other. Deep corrugation gives 6. */
export const SMOOTH_RATIO = 3
/** Sidebands with this share of their carriers' amplitude mean that the defect turns with the shaft. Chosen on the recordings. */
export const SIDEBAND_SHARE = 0.45
/** A flat is sharp, so it reaches these harmonics. Unbalance and a load that turns with the shaft give the lower ones. */
export const FLAT_HARMONICS = patternOf([4, 5, 6, 7])
/** By those, a flat's impacts carry at least this share of a band's power. Sound rigs in the recordings stay under it. */
export const LEAST_FLAT_SHARE = 0.2
/** A defect that turns with the shaft gives the shaft's harmonics too, so a flat's share must be this many times its own. */
export const FLAT_OVER_DEFECT = 1.5
/** A flat's impacts differ, which leaves a ripple between its harmonics. A family must have this share of their amplitude. */
export const LEAST_BESIDE_SHAFT = 0.1

// Siblings. Chosen by judgement, and tried on the simulator.

/** Points are siblings if their shafts' speeds differ by less than this share. */
export const SIBLING_SPEED_SHARE = 0.1
/** How far the order of one family may differ between siblings, as a share. */
export const WHEEL_SPREAD = 0.005
/** A family is the track's if most siblings show this share of its surprise and of its level. */
export const SHARED_SHARE = 0.25
/** A family has come through the axle if a sibling has it at this many times the power. */
export const ECHO_RATIO = 1.6

// Sensors. Chosen by judgement.

export const QUIET = {
  /** A sensor this far under its siblings, its past or a quiet bearing has come loose or lost its supply. */
  underDb: 20,
  /** A quiet bearing's RMS in m/s2 for each turn a second: 2 m/s2 on an axle at 100 km/h, and a tenth of that on a rig. */
  rmsPerHz: { wheel: 0.2, shaft: 0.02 },
}
/** Points this much louder than they would be at the least speed that is judged are running, whatever the speed says. */
export const MOVING_DB = 10

// Evidence, in nats. Noise gives a window a surprise of about 1. Chosen for the false-fault budget on the simulator.

export const EVIDENCE = { threshold: 60, drift: 2 }
/**
 * A lone recording is one chance of a false fault, and has no later capture to wait for. So less evidence will do when a
 * point is first heard, unless it has the siblings of a bogie in service. Chosen on the recordings.
 */
export const FIRST_LOOK = { micros: MINUTE_MICROS, threshold: 20 }
/** The evidence of two windows adds up if their families' orders differ by less than this share. */
export const SAME_ORDER_SHARE = 0.03

// Loudness and severity. Chosen by judgement, and so that sound rigs in the recordings stay at `watch`.

export const LOUD = {
  overSiblingsDb: 8,
  /** Wider, because the track's roughness does not cancel. */
  overPastDb: 12,
  /** An RMS in m/s2 that is loud on any track. */
  rms: 200,
  /** Evidence for each dB beyond those, the most for each second, and how much opens a fault. */
  natsPerDb: 2,
  mostNatsPerSecond: 6,
  /** One stretch of rough track is loud against the past too, so that takes four captures. */
  mostNatsPerSecondOverPast: 1.5,
  threshold: 20,
}
export const PAST = {
  /** A point's usual level is the mean of its first sound readings in each half octave of speed. A capture gives three. */
  readings: 24,
  bandsPerOctave: 2,
  /** From one speed to another, the level is taken to grow with no less than the power 0 of speed, and no more than this. */
  steepestPower: 2,
}
export const SEVERITY = {
  /** A defect's share of the power in its band. */
  planShare: 0.25,
  /** Growth of the defect's level since it was first seen, between medians of this many windows. */
  grownDb: 10,
  growthWindows: 5,
  /** This far beyond loud counts twice. */
  veryLoudDb: 10,
}
export const TREND_LENGTH = 64
