/** Five wasted inspections a week on 300 trains, over all topologies. */
export const BUDGET_PER_TRAIN_DAY = 1 / 420
/** Each of the five topologies, and the sensor checks, get an equal share. */
export const SHARE_PER_TRAIN_DAY = BUDGET_PER_TRAIN_DAY / 6
