// A topology small enough to reason about: each sample of `level` is its own evidence, and 1 opens a fault.
import * as tapper from '../../index.ts'

const { avro, SECOND_MICROS } = tapper
export const START = Date.UTC(2026, 0, 1) * 1000
export const at = (seconds: number) => START + Math.round(seconds * SECOND_MICROS)
export const secondsOf = (micros: number) => (micros - START) / SECOND_MICROS

const sensor: tapper.SensorRules = {
  possible: [-100, 100],
  failAfterMicros: 5 * SECOND_MICROS,
  recoverAfterMicros: 20 * SECOND_MICROS,
  stuck: {
    afterMicros: 30 * SECOND_MICROS,
    leastSamples: 10,
    expectChange: 'if-it-varied',
    while: { channel: 'speed', magnitudeAbove: 5 },
  },
}

export const gaugeInput: tapper.InputSpec = {
  channels: [
    { name: /^[A-Z]\d+\.level$/, unit: 'kPa', presence: 'optional', sensor },
    { name: 'speed', unit: 'km/h', presence: 'optional' },
  ],
  silence: { afterMicros: 60 * SECOND_MICROS, while: { channel: 'speed', magnitudeAbove: 5 }, channel: null },
  reprofiling: 'renews',
}

const assess = tapper.keyedStep<tapper.Frame, tapper.Assessment, { samples: number }>({
  name: 'assess',
  scope: 'part',
  lanes: 'separate',
  state: { schema: avro.record('Count', { samples: avro.int }), version: 1, initial: () => ({ samples: 0 }) },
  onData(state, frame, context) {
    const levels = frame.channels.filter(({ name }) => name.endsWith('.level'))
    const count = levels[0].samples.length
    for (let index = 0; index < count; index++) {
      const timeMicros = frame.start + Math.round((index * frame.durationMicros) / count)
      const findings = levels
        .filter(({ samples }) => !Number.isNaN(samples[index]))
        .map(({ name, samples }) => ({
          condition: 'wear',
          component: name.split('.')[0],
          strength: samples[index],
          explanation: {
            severity: samples[index] >= 3 ? 'urgent' : 'plan',
            sinceMicros: timeMicros,
            summary: 'High.',
            advice: 'Look.',
          } as const,
        }))
      const coveredMicros = frame.durationMicros / count
      if (findings.length === 0) context.unknown(timeMicros, 'No level.')
      else context.emit({ timeMicros, coveredMicros, indicators: { samples: ++state.samples }, findings })
    }
  },
})

export const gauge = (bundle?: Parameters<typeof tapper.defineTopology>[0]['bundle'], limits?: tapper.Limits) =>
  tapper.defineTopology({
    name: 'gauge',
    bundle,
    input: gaugeInput,
    limits,
    detect: (frames) => frames.pipe(assess),
    faults: { clearAfterMicros: 10 * SECOND_MICROS },
    healthEveryMicros: 30 * SECOND_MICROS,
  })

/** One frame at 1 Hz. A plain list is the channel `A1.level`. */
export function frameAt(
  seconds: number,
  readings: number[] | Record<string, number[]>,
  overrides: Partial<tapper.Frame> = {},
): tapper.Frame {
  const channels = Object.entries(Array.isArray(readings) ? { 'A1.level': readings } : readings).map(
    ([name, values]) => ({
      name,
      unit: name === 'speed' ? 'km/h' : 'kPa',
      samples: Float32Array.from(values),
    }),
  )
  return {
    train: 'T1',
    part: 'car1/bogie1',
    start: at(seconds),
    durationMicros: channels[0].samples.length * SECOND_MICROS,
    channels,
    ...overrides,
  }
}

/** Readings near `level` that never repeat, so that they do not look stuck. */
export const around = (level: number, count: number) =>
  Array.from({ length: count }, (_, index) => level + 0.01 * ((index % 7) + 1))

export function eventAt(
  seconds: number,
  fields: Partial<tapper.MaintenanceEvent> & Pick<tapper.MaintenanceEvent, 'kind'>,
): tapper.MaintenanceEvent {
  const none = { component: null, fault: null, note: null, until: null, finding: null }
  const where = { train: 'T1', part: 'car1/bogie1', topology: 'gauge' }
  return {
    id: `${fields.kind}-${seconds}`,
    ...none,
    ...where,
    effective: at(seconds),
    recorded: at(seconds),
    by: 'ana',
    ...fields,
  }
}

/** Fault records as `seconds state condition component`. */
export const brief = (faults: tapper.Fault[]) =>
  faults.map(({ time, state, condition, component }) => `${secondsOf(time)} ${state} ${condition} ${component}`)

export function withStepsAfterAssess(
  topology: tapper.Topology,
  ...added: tapper.Step<tapper.Assessment, tapper.Assessment>[]
) {
  const after = topology.steps.findIndex(({ name }) => name === 'assess') + 1
  return { ...topology, steps: topology.steps.toSpliced(after, 0, ...(added as typeof topology.steps)) }
}
