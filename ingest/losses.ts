// How much of the input could not be used.

export interface Losses {
  /** Rows that were read or rejected. A row counts once for each part that it holds. */
  readonly rows: number
  /** In rows: a bad cell counts as its share of its row. */
  readonly lostRows: number
  /** Rejection records, of rows and of cells. */
  readonly rejections: number
}

export const NO_LOSSES: Losses = { rows: 0, lostRows: 0, rejections: 0 }

/** From this share on, a run's results do not stand for its input. */
const SERIOUS_LOSS_SHARE = 0.2

/** Of the readings. `inputs` counts what came of the files: frames that were used, and all that was rejected. */
export function lostShareOf(
  { rows, lostRows, rejections }: Losses,
  inputs: { used: number; rejected: number },
): number {
  const rejectedFrames = Math.max(0, inputs.rejected - rejections)
  const keptOfRows = rows === 0 ? 1 : 1 - lostRows / rows
  return 1 - keptOfRows * (rejectedFrames === 0 ? 1 : inputs.used / (inputs.used + rejectedFrames))
}

/** Undefined unless much was lost. */
export function lossWarning(lostShare: number): string | undefined {
  if (lostShare < SERIOUS_LOSS_SHARE) return undefined
  return `INCOMPLETE: ${Math.round(100 * lostShare)}% of the readings were rejected. The results cover only the rest.`
}
