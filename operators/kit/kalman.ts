import { type KalmanNoise, type ScalarKalman, updateScalar } from '../../algorithms/kalman.ts'
import * as avro from '../../schemas/avro.ts'
import type { Frame } from '../../schemas/frame.ts'
import { keyedStep, type Step } from '../step.ts'

const trackSchema = avro.record('KalmanTrack', {
  filter: avro.nullable(avro.record('ScalarKalman', { estimate: avro.double, variance: avro.double })),
})

export interface InnovationSettings extends KalmanNoise {
  readonly channel: string
  /** The name of the channel that is added. */
  readonly into: string
}

/**
 * Tracks a channel as a random walk, and adds its innovations to each frame. The filter starts again from the first
 * sample after a gap. That sample, like a missing one, has an innovation of NaN.
 */
export function kalmanInnovation(name: string, settings: InnovationSettings): Step<Frame, Frame> {
  return keyedStep<Frame, Frame, { filter: ScalarKalman | null }>({
    name,
    scope: 'part',
    lanes: 'separate',
    state: { schema: trackSchema, version: 1, parameters: settings, initial: () => ({ filter: null }) },
    onData(state, frame, context) {
      const channel = frame.channels.find((candidate) => candidate.name === settings.channel)
      if (!channel) return context.emit(frame)
      const samples = channel.samples.map((sample) => {
        if (!Number.isFinite(sample)) return Number.NaN
        if (state.filter) return updateScalar(state.filter, sample, settings)
        state.filter = { estimate: sample, variance: settings.measurementVariance }
        return Number.NaN
      })
      context.emit({ ...frame, channels: [...frame.channels, { name: settings.into, unit: channel.unit, samples }] })
    },
    onGap(state) {
      state.filter = null
    },
  })
}
