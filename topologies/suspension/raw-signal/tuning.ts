// The tuned numbers of the raw-signal networks. ../tuning.ts explains how each kind was chosen.

/** The most that speed may change within a window. Judgement. */
export const STEADY_WITHIN_KMH = 4
/** The standard deviation of unrelated signals' correlation. Derived. */
export const CHANCE_AGREEMENT = 0.07
/** Correlation between the bogies, from 0 to 1. Derived: over five of those. */
export const LEAST_AGREEMENT = 0.4
/** A lone bogie's window is marginal beyond this share of the greatest familiar squared distance. Simulated. */
export const TYPICAL_SHARE = 0.65
/** Judgement: bands are centred on multiples of this, where line speeds tend to lie. */
export const SPEED_BAND_KMH = 25
/** By network: a damper with a smaller share of its strength is not learned as normal. Simulated. */
export const LEAST_SOUND_HEALTH = { hunting: 0.75, paired: 0.75, lone: 0.65, paper: 0.75 }
/** Beyond this difference in overall level, the track is unlike that of the baseline. Simulated. */
export const LIKE_TRACK_DB = 4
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
/** A damper is judged only if this share of a block's windows is familiar. Simulated. */
export const LEAST_FAMILIAR_SHARE = 0.7
/** A loss counts as far as this share of a block's windows shows it. Simulated. */
export const CONFIRMING_SHARE = 0.75
