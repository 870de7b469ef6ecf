import { SERIOUS_LOSS_SHARE } from '../ingest/index.ts'
import { note } from './output.ts'

/** The work was done, but on too little of the input to be trusted. */
const LOST_INPUT_STATUS = 3

/** Undefined unless much was lost. */
export function lossWarning(lostShare: number): string | undefined {
  if (lostShare < SERIOUS_LOSS_SHARE) return undefined
  return `INCOMPLETE: ${Math.round(100 * lostShare)}% of the readings were rejected. The results cover only the rest.`
}

/** Says so on standard error, and sets the exit status, if much was lost. */
export function failIfMuchWasLost(lostShare: number): void {
  const warning = lossWarning(lostShare)
  if (warning === undefined) return
  note(warning)
  process.exitCode = LOST_INPUT_STATUS
}
