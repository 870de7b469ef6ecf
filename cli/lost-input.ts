import { lossWarning } from '../ingest/index.ts'
import { note } from './output.ts'

/** The work was done, but on too little of the input to be trusted. */
const LOST_INPUT_STATUS = 3

/** Says so on standard error, and sets the exit status, if much was lost. */
export function failIfMuchWasLost(lostShare: number): void {
  const warning = lossWarning(lostShare)
  if (warning === undefined) return
  note(warning)
  process.exitCode = LOST_INPUT_STATUS
}
