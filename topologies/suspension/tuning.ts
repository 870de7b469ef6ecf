// The suspension's tuned numbers. None has been checked on a real bogie. Each says how it was chosen:
// - Simulated: on the simulator's development runs, with other seeds than those of the published figures.
// - Judgement: our own choice, with no recorded trial behind it.
// - Derived: it follows from the reason given.
// Numbers that define the networks' input, such as the rate and the bands, are in spectra.ts and departure.ts.
import { HOUR_MICROS, MINUTE_MICROS, SECOND_MICROS } from '../../schemas/time.ts'

// Running

/** Judgement. */
export const MOVING_ABOVE_KMH = 20
/** The most that speed may change within a window, as a share. Derived: about one speed band. */
export const MOST_SPEED_CHANGE = 0.12
/** How long a window waits for the train's others. Judgement: three windows. */
export const SIBLING_WAIT_MICROS = 15 * SECOND_MICROS

// Direction

/** The bands in which the delay between a car's bogies is sought. Derived: track excites waves longer than about 2 m. */
export const DELAY_BANDS = { slowHz: [0.8, 7], fastHz: [2, 16], fastFromKmh: 100 } as const
/** In the fast band, one window in this many has its delay measured. Derived: a train slows before it reverses. */
export const DELAY_EVERY_WINDOWS = 3
export const LEADER = {
  /** Between a car's bogies. Judgement: any passenger car. */
  spacingM: [6, 30],
  /** A delay votes by its standard deviations beyond this. Derived: unrelated signals reach it at some lag. */
  chanceDeviations: 2.5,
  /** The votes that name the leading bogie, and the share of them that is kept after each delay. Judgement. */
  votes: 1.5,
  keptShare: 0.8,
  /** The spacing is the median of this many. Judgement: a false peak or two does not move it. */
  keptSpacings: 9,
} as const
/** Cars that serve as peers. Derived: the fewest of which a median ignores one that has failed. */
export const PEER_CARS = 3

// Averaging

/** The natural logarithm of the ratio between a speed band's edges. Derived: training moves the speed this far. */
export const SPEED_BAND_WIDTH = 0.1
/** Windows in a block. Judgement: one judgement a minute costs little. The first come sooner, as do those of raw-signal networks. */
export const BLOCK_WINDOWS = { least: 6, most: 12 } as const
/** The memory of the recent spectra. Judgement: three minutes. */
export const RECENT_WINDOWS = 36
/** Speeds at which a bogie keeps recent spectra. Judgement: a metro's top speeds between stops. */
export const RECENT_SPEEDS = 6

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
  /** In standard deviations of unrelated signals' correlation. Derived: chance does not reach it. */
  leastDelayDeviations: 4.5,
} as const

// Baseline

/** Of steady running at each speed. Judgement. */
export const DEFAULT_BASELINE_MICROS = 10 * MINUTE_MICROS

// Dampers

/**
 * The default network's log odds of a weak damper: under `sound` it is healthy, and `fault` opens one.
 * Simulated: on held-out designs, about one sound bogie in 1,000 is over `fault`.
 */
export const WEAK_LOG_ODDS = { sound: -2.5, fault: 3.5 } as const
/** The doubt at log odds of -1. Judgement: with nothing to go on, the network answers a little under that. */
export const UNINFORMED_DOUBT = 0.25
/** From these log odds of a change that no suspension explains, nothing is judged. Simulated: sound bogies have about -7. */
export const FOREIGN_LOG_ODDS = -2
/** A bogie whose level has moved further in neighbouring bands is not healthy. Simulated: over 95% of sound ones pass. */
export const MOST_SOUND_CHANGE = { db: 3, bands: 3 } as const
/** Log odds of either sign from which an answer counts in full. Judgement. */
export const CERTAIN_LOG_ODDS = 3
/** Judgement: no one block can open a fault. Those that raw-signal networks judge are shorter. */
export const DAMPER_MEMORY_SECONDS = { usual: 160, rawSignal: 90 } as const
/** In limits: the most that one block counts for, so that a short disturbance opens no fault. Judgement. */
export const MOST_SCORE = 3
/** How long a judgement stands while the train stops, or runs where dampers cannot be judged. Judgement: a station call. */
export const JUDGEMENT_STANDS_MICROS = 5 * MINUTE_MICROS
/** A damper with a smaller share of its strength is faulty, and one with more is degraded. Judgement. */
export const FAULTY_BELOW_HEALTH = 0.3

// Hunting

/** The default of `huntingRms`, in m/s². Judgement: users should set it from their own rules. */
export const HUNTING_RMS = 4
/** The default of `huntingSeconds`. Judgement. */
export const HUNTING_SECONDS = 30
/** The default band. Simulated: bogies hunt from under 2 Hz on a metro to over 8 Hz at 350 km/h. */
export const HUNTING_BAND_HZ = [1, 10] as const
/** From 0 to 1. Vibration with less counts in proportion. Simulated: hunting has this much even on rough track. */
export const HUNTING_TONALITY = 0.35
/** Under this share of the hunting limit, tonality is not measured. Derived: even a sine would be healthy evidence. */
export const TONALITY_FROM_SHARE = 0.4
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
/** Simulated: higher bands depend on speed, or hold only sensor noise. */
export const ANOMALY_BELOW_HZ = 20
/** Multiplies `anomalyDb` where no sibling cancels the track. Simulated. */
export const LONE_ANOMALY_WIDENING = 4
/** Judgement: longer than the dampers' memory, so that a cause with a name is found first. */
export const ANOMALY_MEMORY_SECONDS = 300
/** Neighbouring bands are averaged in groups of this many. Judgement: at least 2.5 Hz. */
export const BANDS_PER_GROUP = 5

// Faults

/** The healthy evidence that closes a fault. Judgement. */
export const CLEAR_AFTER_MICROS = HOUR_MICROS
