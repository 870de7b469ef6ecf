// The suspension's tuned numbers. None has been checked on a real bogie. Each says how it was chosen:
// - Simulated: on the simulator's development runs, with other seeds than those of the published figures.
// - Judgement: our own choice, with no recorded trial behind it.
// - Derived: it follows from the reason given.
// Numbers that define the networks' input, such as the rate and the bands, are in features.ts and networks.ts.
import { HOUR_MICROS, MINUTE_MICROS, SECOND_MICROS } from '../../schemas/time.ts'

// Running

/** Judgement. */
export const MOVING_ABOVE_KMH = 20
/** The most that speed may change within a window. Judgement. */
export const STEADY_WITHIN_KMH = 4
/** How long a window waits for its sibling's. Judgement: three windows. */
export const SIBLING_WAIT_MICROS = 15 * SECOND_MICROS
/** Correlation between the bogies, from 0 to 1. Derived: over five standard deviations of unrelated signals' 0.07. */
export const LEAST_AGREEMENT = 0.4

// Sensors

export const LATERAL_SENSOR = {
  /** In m/s². Judgement: wide, so that violent hunting is not taken for a broken sensor. */
  mostMagnitude: 500,
  /** Judgement. */
  failAfterMicros: 10 * SECOND_MICROS,
  /** Judgement: a running bogie is never still for so long. */
  stuckAfterMicros: 3 * SECOND_MICROS,
  /** In m/s², and in samples. Judgement: a smaller extreme that repeats may be rounding. */
  saturation: { leastMagnitude: 0.2, blockSamples: 2000 },
  /** In m/s². Derived: the default hunting limit, which is under the range of a 0.5 g sensor. */
  huntingClipMagnitude: 4,
  /** Judgement. */
  silentAfterMicros: 5 * MINUTE_MICROS,
} as const

export const SPEED_SENSOR = {
  /** Judgement: faster than any train. */
  mostKmh: 600,
  /** Judgement. */
  failAfterMicros: 30 * SECOND_MICROS,
  /** Two speeds agree within this many km/h, plus this share of the faster. Judgement: wheels differ in diameter. */
  tolerance: { kmh: 5, share: 0.03 },
  /** Windows in a row that fail the sensor, or recover it. Judgement: one minute. */
  windowsToDecide: 12,
  /** Windows in which only one speed changes, before the other is taken to be stuck. Judgement. */
  changesToDecide: 3,
  /** The distance between a car's bogies, until it has been measured. Judgement: usual for a high-speed car. */
  usualSpacingM: 17.5,
  /** The spacing is learned only from speeds this close, and by this share of each window. Judgement. */
  spacingLearning: { withinKmh: 2, gain: 0.1 },
  /** A speed is blamed when the spacing that it implies is this many times as wrong as the other's. Judgement. */
  blameRatio: 2,
} as const

// What the networks may judge

/** A lone bogie's window is marginal beyond this share of the greatest familiar squared distance. Simulated. */
export const TYPICAL_SHARE = 0.65
/** With this share of recent windows unfamiliar or marginal, the others are not trusted either. Simulated. */
export const MOST_UNFAMILIAR_SHARE = 0.3
/** The memory of that share. Judgement: two minutes. */
export const FAMILIARITY_WINDOWS = 24

// Baseline

/** Of steady running at each speed. Judgement. */
export const DEFAULT_BASELINE_MICROS = 10 * MINUTE_MICROS
/** Judgement: bands are centred on multiples of this, where line speeds tend to lie. */
export const SPEED_BAND_KMH = 25
/** A baseline that the user's time limit cuts short still counts if it has this many windows. Judgement. */
export const LEAST_WINDOWS = 6
/** By network: a damper with a smaller share of its strength is not learned as normal. Simulated. */
export const LEAST_SOUND_HEALTH = { hunting: 0.75, paired: 0.75, lone: 0.65, paper: 0.75 }
/** Beyond this difference in overall level, the track is unlike that of the baseline. Simulated. */
export const LIKE_TRACK_DB = 4
/** Learning stops while a damper's share of strength is this far below its baseline. Judgement: under every limit. */
export const MOST_DOUBT = 0.15
/** The memory of that loss. Judgement: two minutes. */
export const DOUBT_WINDOWS = 24

// Dampers

/**
 * By network: the loss of strength, as a share, that opens a fault without a baseline and with one. Training writes
 * them into the bundle. Simulated: well clear of the worst healthy bogie.
 */
export const DAMPER_LIMITS = {
  hunting: { lateral: { absolute: 0.6, relative: 0.6 }, yaw: { absolute: 0.38, relative: 0.38 } },
  paired: { lateral: { absolute: 0.75, relative: 0.24 }, yaw: { absolute: 0.45, relative: 0.3 } },
  lone: { lateral: { absolute: 0.75, relative: 0.2 }, yaw: { absolute: 0.35, relative: 0.28 } },
  paper: { lateral: { absolute: 0.8, relative: 0.6 }, yaw: { absolute: 0.8, relative: 0.6 } },
} as const
/** The level below 2.5 Hz over which `lone` reads sound lateral dampers as half gone. Simulated: between lines B and D. */
export const LONE_ROUGHEST_DB = -23
/** Multiplies a limit in running where a sound bogie's estimate is known to stray. Simulated. */
export const WIDENING = 1.75
/** A loss counts as far as ten of the last thirteen windows show it. Simulated. */
export const CONFIRMATION = { windows: 13, quantile: 0.25 }
/** Simulated. */
export const DAMPER_MEMORY_KM = 8
/** Of what is shown to people, and of the track's roughness. Judgement. */
export const RECENT_MEMORY_KM = 2
/** No damper is called healthy on less running. Judgement. */
export const LEAST_DISTANCE_KM = 2
/** In limits: the most that one window counts for, so that a short disturbance opens no fault. Judgement. */
export const MOST_SCORE = 3
/** A damper with a smaller share of its strength is faulty, and one with more is degraded. Judgement. */
export const FAULTY_BELOW_HEALTH = 0.3

// Hunting

/** The default of `huntingRms`, in m/s². Judgement: users should set it from their own rules. */
export const HUNTING_RMS = 4
/** The default of `huntingSeconds`. Judgement. */
export const HUNTING_SECONDS = 30
/** The default band. Simulated: bogies hunt from under 4 Hz at 200 km/h to over 8 Hz at 350. */
export const HUNTING_BAND_HZ = [3, 10] as const
/** From 0 to 1. Vibration with less counts in proportion. Simulated: hunting has this much even on rough track. */
export const HUNTING_TONALITY = 0.35
/** At this many times the sibling's RMS, half the limit is enough. Simulated, with hollow-worn wheels. */
export const HUNTING_RATIO = 3
/** In m/s². A sibling that is calmer at speed may have lost its sensor. Judgement. */
export const LEAST_LIVE_RMS = 0.1
/** From this share of the hunting limit the flanges strike, and the response no longer follows the track. Simulated. */
export const FLANGING_SHARE = 0.5
/** Calm running counts against hunting from this share of the speed at which the bogie hunted. Judgement. */
export const RETEST_SPEED_SHARE = 0.97

// Anomaly

/** The default of `anomalyDb`. Simulated: ordinary wheel wear gives about 1 dB. */
export const ANOMALY_DB = 4
/** Multiples of `anomalyDb`, for comparisons that track and tolerances disturb more. Simulated. */
export const ANOMALY_WIDENING = { unlikeTrack: 2.2, noBaseline: 2.5, noSibling: 4 }
/** Judgement: longer than the dampers' memory, so that a cause with a name is found first. */
export const ANOMALY_MEMORY_KM = 20
/** Simulated: higher bands depend on speed, or hold only sensor noise. */
export const ANOMALY_BELOW_HZ = 20
/** Neighbouring bands are averaged in groups of this many. Judgement. */
export const BANDS_PER_GROUP = 3

// Faults

/** The healthy evidence that closes a fault. Judgement. */
export const CLEAR_AFTER_MICROS = HOUR_MICROS
/** The onset is put this share of the memory before the evidence came half-way to its limit. Judgement. */
export const ONSET_MEMORY_SHARE = 0.4
