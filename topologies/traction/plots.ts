// What the sensors read around a fault, in their own units and on the clock, so that the onset can be marked.
import { EVIDENCE_LIMITS, type Plot } from '../../schemas/evidence.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import { CURRENTS, FLAGS, LOGIC_THRESHOLD, SWITCHES, VCES } from './channels.ts'
import { type Channels, completeCurrents, type Excerpt } from './excerpt.ts'
import { linkVoltsOf } from './sensors/voltages.ts'
import { lineOf, spaceVectorOf } from './space-vector.ts'
import { PLOTS } from './tuning.ts'

/** `valueAt` counts samples back from the excerpt's end, where 1 is the last. */
interface Trace extends Pick<Plot['series'][number], 'name' | 'role'> {
  readonly valueAt: (back: number) => number
}

const CURRENT_TITLES = {
  running: 'Phase currents',
  faltering: 'Phase currents',
  surge: 'Phase currents through the trip',
  stopped: 'Phase currents through the stop',
  flagged: 'Phase currents up to the trip',
  unreadable: 'Phase currents',
}

/** The phase of `leg` leads, beside the sine wave that is due in it and the other two phases. */
export function plotCurrents(excerpt: Excerpt, leg?: number): Plot {
  const { activity, onsetMicros, endMicros, history } = excerpt
  const sinceOnsetSeconds = (endMicros - onsetMicros) / SECOND_MICROS
  const periodSeconds = activity.kind === 'running' ? 1 / Math.abs(activity.frequencyHz) : undefined
  const seconds = periodSeconds
    ? Math.min(sinceOnsetSeconds + periodSeconds, PLOTS.mostPeriods * periodSeconds)
    : sinceOnsetSeconds + PLOTS.currentsBeforeTripSeconds
  const traces = tracesOf(history.currents, CURRENTS, leg)
  const due = leg === undefined ? [] : dueCurrentOf(excerpt, leg)
  const count = Math.min(Math.round(seconds * excerpt.waveforms.sampleHz), lengthOf(history.currents))
  return plotOf(excerpt, count, traces.toSpliced(1, 0, ...due), { title: CURRENT_TITLES[activity.kind], yLabel: 'A' })
}

export function plotFlags(excerpt: Excerpt, raised: number): Plot {
  const { flags } = excerpt.history
  return plotOf(excerpt, lengthOf(flags), tracesOf(flags, FLAGS, raised), {
    title: 'Desaturation flags at the trip',
    yLabel: 'flag (1 is raised)',
  })
}

/** A sound switch has next to no voltage across it while its gate is on, and the link's while its partner conducts. */
export function plotVce(excerpt: Excerpt, switchIndex: number): Plot {
  const { activity, waveforms } = excerpt
  const [vce, gate] = [waveforms.vces[switchIndex]!, waveforms.gates[switchIndex]!]
  const { linkVolts } = linkVoltsOf(waveforms.vces, waveforms.link)
  const period = activity.kind === 'running' ? waveforms.sampleHz / Math.abs(activity.frequencyHz) : Infinity
  const traces: Trace[] = [
    { name: VCES[switchIndex], role: 'observed', valueAt: (back) => vce.at(-back)! },
    {
      name: 'expected from its gate',
      role: 'reference',
      valueAt: (back) => (gate.at(-back)! > LOGIC_THRESHOLD ? 0 : linkVolts),
    },
  ]
  const labels = { title: `Voltage across ${SWITCHES[switchIndex]}`, yLabel: 'V' }
  return plotOf(excerpt, Math.min(Math.round(period), vce.length), traces, labels)
}

function dueCurrentOf({ activity, waveforms: { currents, sampleHz } }: Excerpt, leg: number): Trace[] {
  const complete = completeCurrents(currents)
  if (activity.kind !== 'running' || !complete) return []
  const [real, imaginary] = lineOf(spaceVectorOf(complete, sampleHz, 1), activity.frequencyHz)
  const valueAt = (back: number): number => {
    const angle = 2 * Math.PI * ((activity.frequencyHz * (complete[0].length - back)) / sampleHz - leg / 3)
    return real * Math.cos(angle) - imaginary * Math.sin(angle)
  }
  return [{ name: `${CURRENTS[leg]} expected`, role: 'reference', valueAt }]
}

/** The channel at `subject` comes first, and the others are its peers. Those with no readings are left out. */
function tracesOf(channels: Channels, names: readonly string[], subject: number | undefined): Trace[] {
  const traces = channels.flatMap((samples, index): Trace[] => {
    if (!samples?.some(Number.isFinite)) return []
    const isPeer = subject !== undefined && index !== subject && channels[subject]?.some(Number.isFinite)
    return [{ name: names[index], role: isPeer ? 'reference' : 'observed', valueAt: (back) => samples.at(-back)! }]
  })
  return traces.sort((one, other) => Number(one.role === 'reference') - Number(other.role === 'reference'))
}

function lengthOf(channels: Channels): number {
  return Math.max(...channels.map((samples) => samples?.length ?? 0))
}

/** The last `count` samples, thinned from the end so that the newest is always shown. */
function plotOf(
  { endMicros, waveforms: { sampleHz } }: Excerpt,
  count: number,
  traces: readonly Trace[],
  labels: Pick<Plot, 'title' | 'yLabel'>,
): Plot {
  const stride = Math.max(1, Math.ceil(count / EVIDENCE_LIMITS.pointsPerSeries))
  const backs = Array.from({ length: Math.ceil(count / stride) }, (_, point) => 1 + point * stride).reverse()
  return {
    ...labels,
    xLabel: 'time',
    x: backs.map((back) => endMicros - Math.round((back * SECOND_MICROS) / sampleHz)),
    series: traces.map(({ name, role, valueAt }) => ({ name, role, y: backs.map(valueAt) })),
  }
}
