// The tuned numbers of the traction detector.

// Windows and trips. Times are in seconds or in hops of 5 ms, and follow from the 0.2 s capture and its 50 ms after a trip.

export const HOP_SECONDS = 0.005
export const HOPS = {
  window: 20,
  /** A window is doubled when it holds under two periods, so the lowest frequency is about 10 Hz. */
  longestWindow: 40,
  /** The stretches in which a surge is sought. The longest is what a trip record holds after the trip. */
  tails: [6, 7, 8, 9, 10],
  /** A tail this long is enough at any speed, and leaves a trip record some room. */
  slowTail: 8,
  /** A surge is compared with the currents from `history` back to `beforeEnds` back. */
  history: 30,
  beforeEnds: 11,
  leastBefore: 4,
  /** How long a surge waits for its third phase, and a flag for the currents to collapse. */
  thirdPhase: 4,
  collapse: 8,
  stopped: 60,
}
export const LEAST_PERIODS = 1.85
/** A period that lacks this share still counts, so that an error in the frequency does not lose one of only two. */
export const PERIOD_SLACK = 0.15
/** Protection blocks the gates within microseconds of a flag. */
export const BLOCKS_WITHIN_SECONDS = 0.001
export const COLLAPSED_SHARE = 0.25
export const LEAST_SURGE_PERIODS = 1.5

// Missing samples, as a share of a window. Chosen by judgement.

export const MOST_MISSING_SHARE = 0.05

// The electrical frequency. Chosen from the range of traction drives.

/** Averaging down to about this rate removes most of the switching ripple. 0.2 s of it fits the transform. */
export const REDUCED_HZ = 2000
export const HIGHEST_HZ = 400
/** A running drive has over a third of its power in one line even at no load, and sensor noise has a few percent. */
export const LEAST_COHERENCE = 0.2

// Missing half-waves. Levels are shares of the currents' RMS and times are shares of the window. Chosen on simulated drives.

/** A band about zero may sit a little off centre, since sensors have offsets. Its widths are 0.2 and 0.1 RMS. */
export const BINS = { perRms: 40, reach: 11, dwell: 8, rest: 4 }
/** Even harmonics above this share of the RMS show an even pulse ratio, at which the modulator itself makes DC. */
export const EVEN_RATIO_SHARE = 0.11
export const EVEN_HARMONICS = [4, 6, 8]
/** A logistic regression, rounded, on simulated drives at even pulse ratios. */
export const AT_EVEN_RATIO = { nines: 1, rest: 15, dwellOverOthers: 4, evenShare: -2.7, threshold: 1.7 }
/** The modulator's DC moves a current without changing its fundamental. An open switch takes part of that away. */
export const LEAST_UNBALANCE = { always: 0.045, withoutVce: 0.08, againstVce: 0.15 }
/** With dead time, that DC does unbalance the fundamental a little, in proportion to the even harmonics that come with it. */
export const UNBALANCE_PER_EVEN_SHARE = 0.55
/** Dead time at no load and a torque step each give a little of one sign or two. An open gives much of at least one. */
export const SIGNS_TOGETHER = { rest: 0.45, nines: 0.07, least: 0.2 }
/** A regenerating drive under current control gets much of the half-wave through the diode, but still rests at zero. */
export const RESTING = { lean: 0.15, overBoth: 0.12, farLean: 0.5, overEither: 0.15, still: 0.07 }
export const LEAN = { missing: 0.92, far: 0.8, farAtEvenRatio: 0.9, kept: 0.6 }
export const LEAST_STEADINESS = 0.75
export const NO_CURRENT = { dwell: 0.5, share: 0.3 }

// The surge after a trip. Numbers without a unit are ratios of currents. Chosen on simulated drives.

/** Within this share of the surge's RMS, a current counts as zero: sensors have offsets and noise. */
export const DEAD_BAND = 0.1
/** A diode passes nothing the wrong way, whereas the offset from a hard torque step leaves a tenth or more. */
export const MOST_WRONG_WAY_SHARE = 0.004
/** A phase whose mean is below this share of the faulty leg's has not conducted yet. */
export const QUIET_SHARE = 0.006
/** Loose, because a surge often passes the range of its sensor. */
export const MOST_IMBALANCE = 0.6
/** The RMS or the peak must rise this much. The surge has started once it passes the running peak by the third. */
export const RISE = { rms: 1.45, peak: 1.7, started: 1.05 }
/** Below this the currents of a healthy drive keep their signs for as long as a surge does. */
export const LEAST_RUNNING_HZ = 12
export const LEAST_SURGE_SECONDS = 0.005
export const LEAST_LASTING_SHARE = 0.5

// Conduction of a switch: shares of the link voltage, of the currents' RMS and of the samples. Chosen on simulated drives.

/** Well clear of the noise on a conducting switch, and well below the half link at which an idle leg floats. */
export const BLOCKING_SHARE = 0.2
export const CARRYING_SHARE = 0.3
/** Of all samples. A recorder that samples the gate and Vce slightly apart gets a few wrong at each edge. */
export const LEAST_SHARE = 0.01

// Sensor checks: shares of the currents' RMS or of the link voltage. Chosen to clear simulated sound sensors.

/** Shares of the currents' RMS, beyond which their sum makes them unusable. */
export const MOST_RESIDUAL = { offset: 0.6, alternating: 0.35 }
/** An offset is a drift once it passes all three: shares of the present and the highest RMS, and a multiple of the noise. */
export const DRIFT = { ofPresent: 0.25, ofHighest: 0.2, ofNoise: 9 }
export const MOST_GAIN_ERROR = 0.15
export const PILED_UP_SHARE = 0.05
/** A leg's two Vce are set aside past the first. Two poor but sound channels can come near that, so a fault takes more. */
export const MOST_VOLTAGE_ERROR = { used: 0.15, sound: 0.25 }
/** Of an excerpt's samples. Fewer may be the switching edges. */
export const LEAST_BREACHING_SHARE = 0.2
/** Wider, since the legs outvote a wrong `udc` whether or not it is reported. */
export const MOST_LINK_ERROR = 0.2
/** What may be left of the currents' sum, as a share of it, once a reversed one is turned round. */
export const LEFT_WHEN_TURNED = 0.15
/** The sine of the angle by which the currents lead the voltages, and the share of the link that the voltages need. */
export const LEADING = { sine: 0.25, ofLink: 0.03 }

// Sensor alarms, counted in windows, and the range of a running drive. Chosen by judgement.

/** In excerpts: four are two captures. */
export const STRIKES_TO_FAIL = 4
/** Clipping and drift show only at some loads, so a quiet spell proves little. */
export const PASSES_TO_RECOVER = { stuck: 30, reversed: 30, saturated: 3000, drifting: 3000 }
/** Less than this is the sensors' own noise and hum. A magnetised motor draws a fifth of its rated current or more. */
export const LEAST_CURRENT = { amps: 0.3, ofHighest: 0.05 }
/** Lets the highest current fade, so that one wild reading does not blind the detector for ever. */
export const HIGHEST_FADES_BY = 0.001
/** The limit of insulation class F. */
export const HOT_CELSIUS = 155

// Beliefs: probabilities, log odds and counts of windows. Chosen by judgement.

/** A fault opens at this belief, and health is `degraded` from the lower one. */
export const OPENING_BELIEF = 0.9
export const DEGRADED_BELIEF = 0.3
export const MOST_STRENGTH = 3
export const MOST_LIFT = 12
/** A transient spoils a window or two. Health turns `unknown` only after this many in a row. */
export const UNREAD_TO_UNKNOWN = 4
