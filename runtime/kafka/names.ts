import { InputError } from '../../schemas/errors.ts'

export const DEFAULT_PREFIX = 'wheeltapper'
/** Stands where a topology's name would, for the pipeline that rejects unusable events. */
export const EVENT_SCREENING = 'events'

/** Every topic and group under one prefix. A worker's transactional id is its group, a dot and its name. */
export interface Names {
  frames(topology: string): string
  state(topology: string): string
  group(topology: string): string
  readonly events: string
  readonly health: string
  readonly faults: string
  readonly rejected: string
}

export function namesUnder(prefix: string): Names {
  if (!/^[\w.-]{1,180}$/.test(prefix)) {
    throw new InputError(
      'bad-prefix',
      `"${prefix}" cannot be a prefix. Use up to 180 letters, digits, ".", "_" and "-".`,
    )
  }
  return {
    frames: (topology) => `${prefix}.frames.${topology}`,
    state: (topology) => `${prefix}.state.${topology}`,
    group: (topology) => `${prefix}.${topology}`,
    events: `${prefix}.events`,
    health: `${prefix}.health`,
    faults: `${prefix}.faults`,
    rejected: `${prefix}.rejected`,
  }
}
