// The tuned numbers of the brake detector. Scatters are not here: each valve's baseline gives its own.
import { SECOND_MICROS } from '../../schemas/time.ts'

// Cutting cycles. From the paper's definitions and the pace of a passenger brake.

/** Readings are averaged over ticks, so the detector is the same at any rate. A valve fills in about two. */
export const TICK_SECONDS = 0.5
/** A demand above this applies the brake. */
export const APPLIED_KPA = 20
/** The paper stops timing a release here. */
export const RELEASED_KPA = 40
/** A smaller change of demand may be noise. */
export const DEMAND_NOISE_KPA = 4
export const CYCLE_SECONDS = {
  /** Applied for less, a cylinder has hardly settled. */
  least: 3,
  /** A longer application is judged in pieces, which bounds the state. */
  most: 60,
  /** Longer than this, a brake drags. */
  release: 15,
  /** Until then the tail of a release could pass for a sensor's zero. */
  venting: 4,
  /** Two rows of a 1 Hz log may be missing. */
  missing: 2.5,
} as const
/** A release is timed until the cylinder has fallen to this share, from at least this pressure. */
export const RELEASE = { share: 0.25, fromKpa: 50 } as const
/** Two released ticks that differ by more show that air is still moving. Five times the bench sensors' noise. */
export const SETTLED_KPA = 0.6

// The response model. Priors are wide enough for any valve that we know of, since the baseline has thousands of ticks.

/** Each parameter's prior mean, prior deviation and least value. response.ts has the equations. */
export const PRIORS = {
  offsetKpa: [0, 30, -Infinity],
  slopeKpa: [0, 20, -Infinity],
  squareKpa: [0, 3, -Infinity],
  cubeKpa: [0, 2, -Infinity],
  supplyKpa: [0, 1, -Infinity],
  loadShare: [0, 0.2, -Infinity],
  bandKpa: [5, 8, 0],
  overshootKpa: [1, 4, 0],
  overshootSlopeKpa: [0, 1, -Infinity],
  overshootSupplyKpa: [0, 1, -Infinity],
  seepageKpaPerSecond: [0.15, 1, 0],
  // The rest are the timing.
  delaySeconds: [0.2, 0.5, -TICK_SECONDS],
  logApplySeconds: [-1, 1, -3],
  logReleaseSeconds: [-0.5, 1, -3],
  logFillKpaPerSecond: [6, 1, 2],
  logVentKpaPerSecond: [6, 1, 2],
} as const
/** The middle and half-width of service braking, which scale the polynomial. */
export const LEVELS_KPA = { middle: 250, halfWidth: 130 } as const
/** A step of this size opens the supply fully, and so gives the whole overshoot. From the simulated valve. */
export const FULL_OPENING_KPA = 50
/** On simulated valves the fit stops improving after this many passes. The early ones use only a few cycles. */
export const FIT = { passes: 8, fullPasses: 3, earlyCycles: 12 } as const
/** A model needs this many cycles, and so does the scatter of each measure. */
export const LEAST_CYCLES = 10
/** No recorder or model is better than this. They keep noise-free data from giving zero variance. */
export const FLOORS = { noiseKpa: 0.05, timingSeconds: 0.1 } as const
/** Beyond this many deviations, a tick or a cycle is not ordinary scatter. */
export const OUTLIER_DEVIATIONS = 5
/** A leak moves a held cylinder no faster. The internal leak of the paper's Table 4 gives 6 kPa/s. */
export const LEAK_PACE_KPA_PER_SECOND = 8
/** Wheel slide vents the cylinder within the first time, and it is refilled within the second. */
export const SLIDE_SECONDS = { vent: 1, refill: 3 } as const
/** A leak lifts the cylinder across the dead band and little further. A second pilot lifts it by more than this. */
export const SECOND_PILOT_KPA = 25
/** Falls in pressure are judged as if venting might take this many times as long as the release showed. */
export const SLOW_VENTING = 2
/** The trend is the change over this much of an application, as the paper's features cover 10 s. */
export const TREND_SECONDS = 10
/** What the external leak of the paper's Table 4 takes from a lapped cylinder. */
export const SOUGHT_LEAK_KPA_PER_SECOND = 0.4

// The tests. Shifts come from the paper's leaks and from what a depot would act on. The rest was chosen on simulated
// healthy valves, to keep their false faults within the budget.

/** The paper's error rates. */
export const ERROR_RATES = { alpha: 0.001, beta: 0.005 } as const
/** Within a cycle. The paper seeks 5 kPa, and a 6 s hold reaches a little less. One tick cannot decide. */
export const TICK_TEST = { leastKpa: 4.2, deviations: 12, mostRatio: 2.5 } as const
/** The least shift that is sought across cycles. A test takes sides halfway to its shift. */
export const LEAST_SHIFTS = {
  /** Table 4's external leak. */
  pilotKpa: 0.8,
  /** Between demand and cylinder lies a pilot valve too, with its own tolerance. */
  demandKpa: 5,
  /** Of the sound release time. Cold air and grease add up to a quarter. */
  releaseShare: 0.6,
  /** Between valves: twice a usual tolerance of 10 kPa. */
  unlikePeersKpa: 20,
} as const
/** The shift is widened to this many deviations, errors of the frozen model, steps of rounding or spreads of peers. */
export const WIDENING = { deviations: 2.5, errors: 7, steps: 2, spreads: 10 } as const
/** A baseline is too short to measure the correlation between cycles well, so two standard errors are added to it. */
export const CORRELATION = { margin: 0.3, most: 0.55 } as const
/** In log-likelihood units. It takes four cycles to open a fault, so a few odd ones cannot. */
export const CUSUM = { threshold: 20, mostRatio: 5 } as const
/** What a sequential test's verdict adds. Only a lasting rise against the pilot has no innocent cause, so the rest must come twice. */
export const VERDICT = { once: 1.25 * CUSUM.threshold, twice: 0.6 * CUSUM.threshold } as const
/** Cycles that cannot tell let old evidence fade, or a sum could stand just under its threshold for ever. */
export const FADING_RATIO = -0.1
/** A cycle that could only find a shift of over this share of its pressure is not judged. */
export const UNFAMILIAR_SHARE = 0.5

// Context: what may move a sound valve. Our own estimates.

export const CONTEXT = {
  /** Friction and seals change with temperature. A valve with no peers is allowed this much. */
  weatherKpa: 2,
  /** A full car brakes this much harder than an empty one. */
  loadShare: 0.3,
} as const
/** A baseline beyond these may have been faulty. */
export const PLAUSIBLE = {
  /** Between two valves, each with a tolerance of 10 kPa. */
  levelKpa: 20,
  /** A relay valve may lie this share further from its demand. */
  demandShare: 0.15,
  /** Between the cars' pressures at one demand in percent, from their tare and load. */
  gainRatio: 1.5,
  /** Between release times, from the sizes of cylinders and pipes. A 1 Hz log cannot time one that is prompter. */
  releaseRatio: 1.8,
  promptSeconds: 1,
  /** What a sound valve may still add or lose once it has filled the cylinder. */
  trendKpa: 5,
} as const
/** The valves of a train release within the first time of each other, and all have reported within the second. */
export const SAME_STOP_MICROS = { tolerance: 5 * SECOND_MICROS, wait: 20 * SECOND_MICROS } as const

// A valve that is still learning, against the fleet. From the spread of simulated valves.

/** A sound valve stops feeding once it has lapped, and leaves a released cylinder empty. */
export const FLEET_TEST = { excessKpa: 4, scatters: 5.5, creepKpa: 2.5, releasedKpa: 3.5 } as const

// Verdicts and sensors. Our own judgement of what a depot needs.

export const URGENT = {
  /** A released cylinder that holds this much may drag its pads. */
  releasedKpa: 10,
  /** A leak that lowers the hold by this much is more than the valve can make up. */
  leakKpa: 5,
  /** Of the stop's highest pressure, so that a small shortfall is not urgent in a light stop. */
  shortfallShare: 0.15,
} as const
/** A low cylinder is called a leak once a leak's shape has this share of the threshold, which takes two cycles. */
export const LEAK_SHAPE_STRENGTH = 0.3
/** A valve keeps its status through fewer skipped applications in a row than this. */
export const UNKNOWN_AFTER_SKIPS = 5
/** Two sensors agree if they differ by less than this, whatever their scatter. */
export const AGREE_KPA = 2
/** A zero has drifted when it has moved by about the smallest leak that is sought. */
export const DRIFTED_KPA = 0.75
/** A channel stands still or moves when its range is under or over these. The others get `looks` to follow it. */
export const MOTION = { stillKpa: 5, movedKpa: 60, looks: 12 } as const
