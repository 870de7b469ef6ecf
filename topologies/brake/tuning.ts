// The tuned numbers of the brake detector.
import { SECOND_MICROS } from '../../schemas/time.ts'

// Cutting applications. Chosen on the simulated bench, from the pace of a sound valve.

export const MOST_MISSING_SAMPLES = 3
export const DEMAND_TOLERANCE_KPA = 4
/** A demand that moves again sooner than this is ramping. One that stands for longer has set a level. */
export const RAMP_PAUSE_MICROS = 0.25 * SECOND_MICROS
/** The valve has lapped once the cylinder gains less than this in a tick. */
export const LAPPED_KPA = 1
/** The emergency pilot is in charge when it exceeds the service pilot by more than their sensors differ. */
export const SECOND_PILOT_KPA = 2
/** Both pressures must fall by this much on release, which shows that neither sensor froze in the hold. */
export const PROVEN_FALL_KPA = 20
export const LONGEST_RELEASE_MICROS = 15 * SECOND_MICROS
/** Until then the tail of a release could pass for a sensor's zero. */
export const VENTING_MICROS = 4 * SECOND_MICROS
/** A leak moves a held cylinder slower than this, in kPa a tick. Wheel slide and a second pilot move it far faster. */
export const LEAK_PACE_KPA = { falling: 0.6, rising: 1.5 } as const
export const DISTURBED_KPA = 5
/** Just after lapping, a valve may swing across its dead band. */
export const SWING = { ticks: 5, kpa: 15 } as const
/** The valve passes a smaller change of demand on as a change of following error, which would look like a leak. */
export const STEADY_DEMAND_KPA = 0.8
/** A gross internal leak can hold a released cylinder this high. More is a brake applied by another pilot. */
export const MOST_DRAGGING_KPA = 200
export const TICKS = { least: 4, most: 10 } as const
/** A greater change between the halves of the window means that air is still moving. */
export const SETTLED_KPA = 0.4

// The baseline. Chosen from the spread of simulated valves.

/** The fleet's scatter counts as this many cycles, which keeps a short baseline from being too sure. */
export const PRIOR_CYCLES = 2
export const OUTLIER = { deviations: 4.5, leastKpa: 1, passes: 3 } as const
export const DEMAND_MARGIN_KPA = 15
export const EXCESS = { leastKpa: 4, scatters: 5.5 } as const
/** A sound valve stops feeding once it has lapped, and leaves a released cylinder empty. */
export const LEAK_SIGNS = { creepKpa: 2.5, releasedKpa: 3.5, unexplainedKpa: 2 } as const

// The tests. Shifts come from the paper's leaks, and the rest from the false faults of simulated healthy valves.

/**
 * The shifts that are tested for. Each test takes sides halfway to its shift, so the shift is widened until that
 * point lies safely beyond the valve's scatter and the model's error.
 */
export const HOLD_SHIFT = { leastKpa: 4.2, scatters: 12, errors: 10 } as const
export const CYCLE_SHIFT = { leastKpa: 0.8, scatters: 2, errors: 7 } as const
/** Where the model's error is greater than this, the cycle is not judged. */
export const UNFAMILIAR_ERROR = { leastKpa: 1, scatters: 2 } as const
/** A baseline is too short to measure the correlation between cycles well, so two standard errors are added to it. */
export const CORRELATION = { margin: 0.3, most: 0.55 } as const
/** No leak that leaves the released cylinder empty lifts a held one this far at once. A second pilot does. */
export const SECOND_PILOT = { shiftKpa: 20, releasedKpa: 5 } as const
/** A hold that follows the sensors' zeros to within this is explained by them. */
export const EXPLAINED_KPA = 2
/** A smaller change in the zeros is mostly their noise. */
export const NOTICED_DRIFT_KPA = 0.3
/** Of the zero in the baseline. Noise keeps a clamped reading's mean just above 0. */
export const FLOOR_SHARE = 0.1
/** How much faster the overshoot drains: with the leak of the paper's Table 4, and with a much larger one. */
export const SPEED_UPS = [4, 16] as const
/** A smaller overshoot, or a smaller gap between two decays, may be no more than the model's own error. */
export const LEAST = { overshootKpa: 0.3, deviations: 2.5 } as const
/** Nearer hypotheses are pushed this far apart, so that a frozen model's error stays on the healthy side. */
export const LEAST_TESTED_DEVIATIONS = 4.2
/** No one cycle counts for more than this, so a few odd ones cannot open a fault or close one. */
export const MOST_RATIO = { level: 5, decay: 3.6 } as const

// Verdicts and sensors. Our own judgement of what a depot needs.

/** A released cylinder that holds this much may drag its pads. */
export const DRAGGING_KPA = 10
/** A leak that lowers the hold by this much is more than the valve can quietly make up. */
export const GROSS_LEAK_KPA = 5
/** A valve keeps its status through fewer skipped applications in a row than this. */
export const UNKNOWN_AFTER_SKIPS = 5
/** About the size of the smallest leak that is sought. */
export const DRIFTED = { leastKpa: 0.75, scatters: 5 } as const
export const RANGE_KPA = { still: 5, moved: 60 } as const
/** The third channel gets this many looks to follow the other two. */
export const FOLLOWING_LOOKS = 12
