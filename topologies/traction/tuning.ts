// The tuned numbers of the traction detector. Levels are relative to the drive's own currents or link voltage, so no
// rating is needed. "Fitted" means chosen on simulated drives, on other seeds than those of the published figures.

/** How captures are cut. These follow from the input: captures of 0.2 s, records of five periods, drives of 10 to 400 Hz. */
export const WINDOW = {
  /** A capture is looked at this often as it grows. */
  hopSeconds: 0.0025,
  seconds: 0.1,
  /** Two periods, less an allowance for the error in the frequency. */
  leastPeriods: 1.85,
  /** The first window ends this early, so that a record of five periods is judged. */
  firstPeriods: 4,
  /** Ten, less the same allowance. */
  leastSamplesPerPeriod: 9.5,
  /** A channel that lacks more of a window's samples is not used. By judgement. */
  mostMissingShare: 0.05,
}

export const FREQUENCY = {
  highestHz: 400,
  /** Averaging down to about this rate removes most of the switching ripple. */
  reducedHz: 2000,
  /** Of the alternating power. A running drive has over a third of it in one line, even at no load. */
  leastShare: 0.2,
  /** In multiples of the power that white noise gives each line. Noise passes this less than once in 10,000 windows. */
  leastOverNoise: 14,
}

/** When each switch last carried current. From the shape of a sine wave, which is away for 0.6 of a period at this level. */
export const CARRYING = {
  shareOfPeak: 0.3,
  peakMemoryPeriods: 1.5,
  /** A switch that stops is judged over each of these spans, which begin once the tail of its last half-wave is over. */
  judgedAfterPeriods: [1.5, 3, 6],
  tailPeriods: 0.25,
}

/**
 * Under current control a braking drive gets much of a missing half-wave through the diode, so no switch is seen to
 * stop. The last periods of a window are therefore judged as an onset too, if they are this unbalanced. By judgement.
 */
export const LATE_ONSET = { periods: 3, leastUnbalance: 0.08 }

/**
 * A record may end at any moment, so `healthy` is withdrawn as soon as a switch loses this share of its charge against
 * the first of so many periods. Fitted: a lower share also withdraws it for more of a sound drive's torque steps.
 */
export const FALTERING = { lostShare: 0.4, periods: 4, looksPerPeriod: 4 }

/** What a half-wave's measures mean. The widths are by judgement, and half-waves.ts has the equations. */
export const HALF_WAVE = {
  /** Faster recordings are averaged down to no fewer than this. */
  pointsPerPeriod: 32,
  /** A current is held while it is within this share of the RMS from zero, and moves by under this share of the RMS step. */
  heldLevel: 0.3,
  heldStep: 0.5,
  /** The RMS of a window's first and last period must each reach this share of the whole window's. */
  leastSteadiness: 0.7,
}

/** The score of a missing half-wave, in which 0 is the threshold. All fitted. */
export const SCORE = {
  /** The noise in `delivered`, and in `unbalance`. */
  floor: 0.01,
  held: 6,
  fundamental: 4.8,
  unbalance: 1.3,
  /** More says nothing new, and an unbalanced winding gives it too. */
  mostUnbalance: 0.3,
  offset: -5.5,
  /** Taken off an onset, over the square of its periods, since a torque step can imitate one missed turn. */
  onset: 5.5,
  /** The share of the ripple that is taken off the unbalance, with fewer than `pointsPerPeriod` samples to a period. */
  foldedShare: 0.5,
  /** What a half-wave must score more where one on the other rail scores as high, to within `tie`. */
  neighbour: { evenHarmonics: 11, secondHarmonic: -6.5, tie: 0.4 },
  /** What a sound sine wave scores, roughly. Nearness to a fault is measured from here. */
  sound: -3,
}

/** All fitted. */
export const DOUBT = {
  /** A half-wave is not called sound while its score is this near the threshold, or while it delivers less than this. */
  score: 0.5,
  delivered: 0.1,
  /** A switch that is held for longer, and delivers less than a sine wave, may be what blocks another's current. */
  held: 0.15,
}

/** No switch is named unless the second and third harmonics reach this share of the fundamental. Fitted. */
export const LEAST_DISTORTION = 0.025

/** The currents after a trip. Times follow from a trip record, which holds 50 ms after the trip. Ratios are fitted. */
export const SURGE = {
  /** A torque step can imitate a surge for this many periods, within these bounds. */
  lasts: { periods: 1.5, leastSeconds: 0.03, mostSeconds: 0.04 },
  recordSeconds: 0.05,
  /** A surge is sought for this long after the currents stop alternating, and compared with as long before. */
  searchSeconds: 0.075,
  /** Below this the currents of a sound drive keep their signs for as long as a surge does. */
  leastRunningHz: 12,
  /** The record must show the drive running for one period before the trip, less the error in the frequency. */
  leastRunningPeriods: 0.9,
  /** How far the fundamental jumps, in multiples of its earlier size. Between the two, nothing is named. */
  jump: { stop: 0.6, short: 0.8 },
  /** Of the peak current. */
  leastRise: 1.7,
  /** Within this share of the surge's RMS a current counts as zero. */
  deadBand: 0.1,
  /** A diode passes nothing the wrong way, whereas the offset from a hard torque step leaves a tenth or more. */
  mostWrongWayShare: 0.004,
  /** A phase with less than this share of the faulty leg's charge has not conducted yet. */
  quietShare: 0.006,
  /** The currents' sum over the largest of them. Loose, because a surge often passes the range of its sensor. */
  mostImbalance: 0.6,
}

/** By judgement, from how protection works. */
export const TRIP = {
  /** After a flag the gates are blocked within the first time, and the currents fall to this share within the second. */
  blocksWithinSeconds: 0.001,
  collapsesWithinSeconds: 0.04,
  collapsedShare: 0.25,
  /** A recorder that never pauses sends no gap after a trip, so the drive is taken to run again after this long. */
  stoppedSeconds: 0.3,
}

/** By judgement, and checked on simulated drives. */
export const CONDUCTION = {
  /** Of the link voltage: well above the noise on a conducting switch, and well below the half at which an idle leg floats. */
  blockingShare: 0.2,
  /** Of the currents' RMS. */
  carryingShare: 0.3,
  /** Of all samples. A recorder that samples the gate and Vce slightly apart gets a few wrong at each edge. */
  leastShare: 0.01,
}

/** Less than this is the sensors' own noise and hum. A magnetised motor draws a fifth of its rated current or more. */
export const LEAST_CURRENT = {
  amps: 0.3,
  ofHighest: 0.05,
  /** In each window, so that one wild reading does not blind the detector for ever. */
  highestFadesBy: 0.001,
}

/** The limit of insulation class F. */
export const HOT_CELSIUS = 155

/** Shares of the currents' RMS unless stated. Each is set well clear of simulated sound sensors. */
export const CURRENT_SENSORS = {
  /** A sum of the three currents beyond these makes them unusable. */
  mostSum: { offset: 0.6, alternating: 0.35 },
  /** An offset is a drift once it passes all three: shares of the present and the highest RMS, and a multiple of the noise. */
  drift: { ofPresent: 0.25, ofHighest: 0.2, ofNoise: 9 },
  mostGainError: 0.15,
  /** What may be left of the sum, as a share of it, once a reversed current is turned round. */
  leftWhenTurned: 0.15,
  /** The share of the samples at one extreme, and how much further the other phases say that the current went. */
  clipping: { piledUp: 0.05, lost: 0.05 },
  /** A sensor that stands still is stuck if its phase carries this much. */
  stuck: 0.2,
  /** The sine of the angle by which the currents lead the voltages, and the share of the link that the voltages need. */
  leading: { sine: 0.25, ofLink: 0.04 },
}

/** Shares of the link voltage unless stated. Each is set well clear of simulated sound sensors. */
export const VOLTAGE_SENSORS = {
  /** Kirchhoff's law holds at every instant, so about this many samples of a window are enough to test it. */
  samples: 128,
  /** A leg's two Vce are set aside past the first. Two poor but sound channels can come near that, so a fault takes more. */
  mostLegError: { used: 0.15, sound: 0.25 },
  /** Of the samples. Fewer may be the switching edges. */
  leastBreachingShare: 0.2,
  mostLinkError: 0.2,
}

/** In windows, of which a capture has two or three. By judgement. */
export const ALARM = {
  failAfter: 4,
  /** Clipping and drift show only at some loads, so a quiet spell proves little. */
  recoverAfter: { stuck: 30, reversed: 30, saturated: 3000, drifting: 3000 },
}

/** By judgement. */
export const BELIEF = {
  /** A fault opens at the first probability, and health is `degraded` from the second. */
  opening: 0.9,
  degraded: 0.3,
  /**
   * The share of its log odds that a belief takes to the next window. Windows at one operating point repeat each
   * other's errors, so at 1 any weak sign would add up to a fault. At 0.5 its likelihood ratio is at most squared.
   */
  carriedShare: 0.5,
  mostCarriedLogOdds: 12,
  /**
   * How many times likelier a switch is to be open once another is: they share driver supplies, and the first
   * overloads the rest. It makes about one open in twenty a double one.
   */
  commonCause: 40,
  /**
   * The least probability of any signature, whatever its cause. Training sees too few windows to vouch for less, and
   * without it one misread sign is explained by any number of failures.
   */
  misread: 2e-6,
  /** A transient spoils a window or two. Health turns `unknown` only after this many in a row. */
  unreadToUnknown: 4,
}

/** How much a fault's plots show. By judgement. */
export const PLOTS = { mostPeriods: 8, currentsBeforeTripSeconds: 0.02, flagsBeforeTripSeconds: 0.005 }
