import type { Frame } from '../../schemas/frame.ts'
import { Chain } from '../chain.ts'
import type { InputSpec } from './input-spec.ts'
import { watchRejections } from './rejections.ts'
import { keepRoster } from './roster.ts'
import { checkSensors } from './sensors.ts'
import { sequenceFrames } from './sequence.ts'
import { watchSilence } from './silence.ts'
import { validateFrames } from './validate.ts'

/**
 * The start of every topology. Within a lane its frames are in order, in the declared units, and without repeats.
 * Each sample is a possible reading or NaN, and every required channel is there.
 */
export function admit(input: InputSpec): Chain<Frame> {
  const checked = Chain.ofFrames()
    .pipe(validateFrames(input))
    .pipe(keepRoster())
    .pipe(sequenceFrames(input))
    .pipe(watchRejections())
    .pipe(checkSensors(input))
  return input.silence ? checked.pipe(watchSilence(input.silence)) : checked
}
