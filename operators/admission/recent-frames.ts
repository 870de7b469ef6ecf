// Digests of a part's newest frames. They tell a frame that came twice from another that claims the same span.
import * as avro from '../../schemas/avro.ts'
import type { Frame } from '../../schemas/frame.ts'

const MAX_FRAMES = 16
/** Of each channel, evenly spread. Two recordings differ in nearly every sample. */
const SAMPLES_READ = 8
/** Readings that are closer than its inverse may count as equal. */
const STEPS_PER_UNIT = 4096

/** Two numbers for each frame, oldest first: one from its span, and one from its readings. */
export const recentFramesSchema = avro.array(avro.int)

const mixed = (hash: number, value: number): number => Math.imul((hash >>> 15) ^ hash ^ value, 0x2c1b3c6d)

function spanDigestOf({ start, durationMicros }: Frame): number {
  return mixed(mixed(mixed(1, start / 2 ** 32), start), durationMicros)
}

/** It is the same for any order of the channels. */
function readingsDigestOf({ channels }: Frame): number {
  let sum = 0
  for (const { name, samples } of channels) {
    let hash = name.length
    const stride = Math.ceil(samples.length / SAMPLES_READ)
    for (let at = 0; at < samples.length; at += stride) hash = mixed(hash, samples[at] * STEPS_PER_UNIT)
    sum = (sum + mixed(hash, 0)) | 0
  }
  return sum
}

export function rememberFrame(digests: number[], frame: Frame): void {
  if (digests.length < 2 * MAX_FRAMES) digests.push(0, 0)
  else for (let at = 2; at < digests.length; at++) digests[at - 2] = digests[at]
  digests[digests.length - 2] = spanDigestOf(frame)
  digests[digests.length - 1] = readingsDigestOf(frame)
}

/** False also where no remembered frame has exactly this span, since nothing is then known. */
export function contradictsRecentFrame(digests: readonly number[], frame: Frame): boolean {
  const span = spanDigestOf(frame)
  const at = digests.findIndex((digest, index) => index % 2 === 0 && digest === span)
  return at >= 0 && digests[at + 1] !== readingsDigestOf(frame)
}
