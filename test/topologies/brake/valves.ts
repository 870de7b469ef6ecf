import { Random } from '../../../algorithms/random.ts'
import { admit } from '../../../operators/admission/admit.ts'
import { resultsOf } from '../../../runtime/embedded.ts'
import type { Fault } from '../../../schemas/fault.ts'
import type { Frame } from '../../../schemas/frame.ts'
import { cutCycles } from '../../../topologies/brake/cut-cycles.ts'
import { input } from '../../../topologies/brake/input.ts'
import { applicationAt, type Service, type ServiceFault, simulateService } from '../../../lab/brake/service.ts'

export const VALVE = 'car1/valve1'
export const PLAIN = { stepped: 0, emergency: 0, 'wheel-slide': 0 }

interface Run {
  readonly faults?: Omit<ServiceFault, 'part'>[]
  readonly settings?: Service['settings']
  readonly seed?: number
}

/** Both valves of one car. The faults are on the first. */
export function carFrames(applications: number, { faults = [], settings, seed = 1 }: Run = {}) {
  const service = {
    train: 'sim-1',
    cars: 1,
    applications,
    settings,
    faults: faults.map((f) => ({ ...f, part: VALVE })),
  }
  return [...simulateService(service, new Random(seed)).frames]
}

export const valveFrames = (applications: number, run?: Run) =>
  carFrames(applications, run).filter(({ part }) => part === VALVE)

/** Applications after the first `after`, up to and including `until`. */
export const between = (frames: Frame[], after: number, until = Infinity) =>
  frames.filter(({ start }) => applicationAt(start) > after && applicationAt(start) <= until)

/** Changes one channel's samples from a moment on. */
export function tamper(frames: Frame[], name: string, fromMicros: number, change: (kpa: number) => number): Frame[] {
  return frames.map((frame) => ({
    ...frame,
    channels: frame.channels.map((channel) => {
      if (channel.name !== name || frame.start + frame.durationMicros < fromMicros) return channel
      const first = ((fromMicros - frame.start) / frame.durationMicros) * channel.samples.length
      return { ...channel, samples: channel.samples.map((kpa, index) => (index >= first ? change(kpa) : kpa)) }
    }),
  }))
}

export async function cut(frames: Frame[]) {
  const outcomes = []
  for await (const results of resultsOf(
    admit(input).pipe(cutCycles({ followingErrorKpa: -17.1, peaksOf: [] })),
    frames,
  )) {
    outcomes.push(...results.map(({ value }) => value))
  }
  return outcomes
}

export const cyclesOf = async (frames: Frame[]) => (await cut(frames)).filter((outcome) => outcome.kind === 'cycle')

export const brief = (faults: Fault[]) =>
  faults.map(({ state, condition, component }) => [state, condition, component ?? []].flat().join(' '))
