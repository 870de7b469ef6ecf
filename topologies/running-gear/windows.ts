// The speed gate, despiking and the mean filter, in one pass over the samples that keeps none of them.
import { perLayout } from '../../operators/admission/input-spec.ts'
import { type Context, keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { codecOf } from '../../schemas/codec.ts'
import { type Frame, sampleCountOf } from '../../schemas/frame.ts'
import { takeSamples } from '../../schemas/sample-blocks.ts'
import { entryOf, forget } from './by-name.ts'
import { type Layout, layoutKeyOf, layoutOf, MISSING } from './channels.ts'
import type { PacedFrame } from './pace.ts'
import { LEARNING, WINDOWS } from './tuning.ts'

/** `slow` is under the gate or mostly so. `unmeasured` has no speed channel, and `lost` has one that says nothing. */
const MOTIONS = ['running', 'slow', 'parked', 'unmeasured', 'lost'] as const
export type Motion = (typeof MOTIONS)[number]

export const windowFields = {
  layout: avro.string,
  lengthMicros: avro.long,
  endMicros: avro.long,
  /** Of its last sample. */
  timeMicros: avro.long,
  /** The time that its levels stand for. */
  coveredMicros: avro.double,
  motion: avro.oneOf(MOTIONS),
  /** Each channel's mean over the running samples, or over the rest if it was not running. See `logFloors`. */
  levels: avro.float32Array,
  /** The channels that were past a limit in it or just before, from which nothing may be learned. */
  pastLimit: avro.array(avro.string),
}
export type Window = { readonly [Field in keyof typeof windowFields]: avro.Infer<(typeof windowFields)[Field]> }

const openFields = {
  layout: avro.string,
  lengthMicros: avro.long,
  /** Of the open window, or of the last one if `samples` is 0. */
  endMicros: avro.long,
  timeMicros: avro.long,
  samples: avro.int,
  periodMicros: avro.double,
  /** For each channel, a tally of its running samples and then one of the rest. */
  tallies: avro.float64Array,
}
const stateSchema = avro.record('OpenWindow', {
  ...openFields,
  breaches: avro.map('ChannelBreach', avro.record('BreachSpan', { fromMicros: avro.double, toMicros: avro.double })),
})
type State = avro.Infer<typeof stateSchema>

const [COUNT, SUM, LEAST, GREATEST, TALLY] = [0, 1, 2, 3, 4]
/** From this many samples on, the mean leaves out the highest and the lowest. */
const LEAST_TO_DESPIKE = 4
const PARKED_KMH = 2
/** Keeps a sample on a window's edge on the same side, however its time was rounded. */
const NUDGE_MICROS = 10

export function averageWindows(gateKmh: number): Step<PacedFrame, Window> {
  const keyOf = perLayout(layoutKeyOf)
  return keyedStep<PacedFrame, Window, State>({
    name: 'windows',
    scope: 'part',
    lanes: 'separate',
    state: {
      schema: stateSchema,
      version: 2,
      upgrades: {
        1: (payload) => ({ ...codecOf(avro.record('OpenWindow', openFields)).decode(payload), breaches: new Map() }),
      },
      maxBytes: 256 * 1024,
      initial: () => ({
        layout: '',
        lengthMicros: 0,
        endMicros: 0,
        timeMicros: 0,
        samples: 0,
        periodMicros: 0,
        tallies: new Float64Array(0),
        breaches: new Map(),
      }),
    },
    onData(state, { frame, windowMicros }, context) {
      const key = keyOf(frame)
      if (state.layout !== key) {
        close(state, context)
        state.tallies = new Float64Array(2 * TALLY * frame.channels.length)
      }
      state.layout = key
      state.lengthMicros = windowMicros
      const layout = layoutOf(key)
      const count = sampleCountOf(frame)
      const periodMicros = frame.durationMicros / count
      for (let next = 0; next < count;) {
        const timeMicros = frame.start + next * periodMicros + NUDGE_MICROS
        if (timeMicros >= state.endMicros) close(state, context)
        // Jitter can put a sample in a window that has just closed. It then joins the next.
        if (state.samples === 0) {
          state.endMicros = (Math.floor(Math.max(timeMicros, state.endMicros) / windowMicros) + 1) * windowMicros
        }
        const share = (state.endMicros - NUDGE_MICROS - frame.start) / frame.durationMicros
        const end = Math.max(next + 1, Math.min(count, Math.ceil(share * count)))
        tally(state.tallies, frame, layout, { from: next, to: end, count }, gateKmh)
        state.samples += end - next
        state.periodMicros = Math.round(periodMicros / NUDGE_MICROS) * NUDGE_MICROS
        state.timeMicros = Math.round((frame.start + (end - 1) * periodMicros) / NUDGE_MICROS) * NUDGE_MICROS
        next = end
      }
      if (frame.start + frame.durationMicros + NUDGE_MICROS >= state.endMicros) close(state, context)
    },
    onGap(state, { timeMicros }, context) {
      // A window that the gap falls inside starts again, since siblings expect only one for each place on the grid.
      if (timeMicros > state.timeMicros && timeMicros < state.endMicros) discard(state)
      else close(state, context)
      state.endMicros = 0
    },
    onLimit({ breaches }, { change, channel, timeMicros }) {
      if (change === 'cleared') return
      entryOf(breaches, channel, () => ({ fromMicros: timeMicros, toMicros: 0 })).toMicros = timeMicros
    },
    onRenewal(state) {
      if (state.samples > 0) state.endMicros -= state.lengthMicros
      discard(state)
    },
  })
}

/** Adds every channel's samples that are taken from sample `from` of the fastest up to its sample `to`. */
function tally(
  tallies: Float64Array,
  { channels }: Frame,
  layout: Layout,
  { from, to, count }: { from: number; to: number; count: number },
  gateKmh: number,
): void {
  const speeds = layout.speed && channels[layout.speed.index].samples
  for (let channel = 0; channel < channels.length; channel++) {
    const { samples } = channels[channel]
    const { length } = samples
    const end = length === count ? to : Math.ceil((to * length) / count)
    let index = length === count ? from : Math.ceil((from * length) / count)
    // Speed stands until it is next read.
    if (index === end && channel === layout.speed?.index) index--
    const logFloor = layout.logFloors[channel]
    // Braking heats a drive as pulling does.
    const isSigned = channel !== layout.effort?.index
    for (; index < end; index++) {
      const sample = samples[index]
      if (!Number.isFinite(sample)) continue
      const speedKmh = speeds
        ? speeds[speeds.length === length ? index : Math.floor((index * speeds.length) / length)]
        : gateKmh
      const at = (2 * channel + (Math.abs(speedKmh) >= gateKmh ? 0 : 1)) * TALLY
      const value = logFloor > 0 ? Math.log(Math.max(logFloor, Math.abs(sample))) : isSigned ? sample : Math.abs(sample)
      const isFirst = tallies[at + COUNT]++ === 0
      tallies[at + SUM] += value
      if (isFirst || value < tallies[at + LEAST]) tallies[at + LEAST] = value
      if (isFirst || value > tallies[at + GREATEST]) tallies[at + GREATEST] = value
    }
  }
}

function close(state: State, context: Context<Window>): void {
  if (state.samples === 0) return
  const { layout, lengthMicros, endMicros, timeMicros, tallies, breaches } = state
  const { motion, share } = motionOf(tallies, layoutOf(layout))
  const levels = takeSamples(tallies.length / (2 * TALLY))
  const side = motion === 'running' || motion === 'unmeasured' ? 0 : 1
  for (let channel = 0; channel < levels.length; channel++) {
    const at = (2 * channel + side) * TALLY
    const count = tallies[at + COUNT]
    if (count < LEAST_TO_DESPIKE) levels[channel] = count === 0 ? MISSING : tallies[at + SUM] / count
    else levels[channel] = (tallies[at + SUM] - tallies[at + LEAST] - tallies[at + GREATEST]) / (count - 2)
  }
  const coveredMicros = share * state.samples * state.periodMicros
  forget(breaches, (_, { toMicros }) => timeMicros > toMicros + lengthMicros + LEARNING.coolingMicros)
  const pastLimit = [...breaches.keys()].filter((name) => breaches.get(name)!.fromMicros < endMicros)
  context.emit({ layout, lengthMicros, endMicros, timeMicros, coveredMicros, motion, levels, pastLimit })
  discard(state)
}

function discard(state: State): void {
  state.samples = 0
  state.tallies.fill(0)
}

function motionOf(tallies: Float64Array, { speed }: Layout): { motion: Motion; share: number } {
  if (!speed) return { motion: 'unmeasured', share: 1 }
  const at = 2 * speed.index * TALLY
  const [running, rest] = [tallies[at + COUNT], tallies[at + TALLY + COUNT]]
  if (running + rest === 0) return { motion: 'lost', share: 1 }
  const share = running / (running + rest)
  if (share >= WINDOWS.leastRunningShare) return { motion: 'running', share }
  const isParked = running === 0 && tallies[at + TALLY + GREATEST] < Math.log(PARKED_KMH)
  return { motion: isParked ? 'parked' : 'slow', share: 1 }
}
