// Opens a fault when an equipment cabinet has stayed hot for a quarter of an hour.
import * as tapper from '../index.ts'

const { avro, MINUTE_MICROS } = tapper
const HOT_CELSIUS = 60
const HOT_FOR_MICROS = 15 * MINUTE_MICROS

const overheating = tapper.keyedStep<tapper.Frame, tapper.Assessment, { hotMicros: number }>({
  name: 'overheating',
  scope: 'part',
  lanes: 'separate',
  state: {
    schema: avro.record('Heat', { hotMicros: avro.double }),
    version: 1,
    initial: () => ({ hotMicros: 0 }),
  },
  onGap(state) {
    state.hotMicros = 0
  },
  onData(state, frame, context) {
    const samples = tapper.samplesOf(frame, 'cabinet')!
    const coveredMicros = frame.durationMicros / samples.length
    for (const [index, celsius] of samples.entries()) {
      // Admission has turned missing and impossible readings into NaN.
      if (Number.isNaN(celsius)) continue
      state.hotMicros = celsius >= HOT_CELSIUS ? state.hotMicros + coveredMicros : 0
      const timeMicros = frame.start + index * coveredMicros
      const finding: tapper.Finding = {
        condition: 'overheating',
        component: null,
        // A fault opens at a strength of 1.
        strength: state.hotMicros / HOT_FOR_MICROS,
        explanation: {
          severity: 'plan',
          sinceMicros: timeMicros - state.hotMicros,
          summary: `The cabinet is at ${celsius} °C.`,
          advice: 'Clean its filter and check its fan.',
        },
      }
      context.emit({ timeMicros, coveredMicros, indicators: { celsius }, findings: [finding] })
    }
  },
})

const sensor: tapper.SensorRules = { possible: [-50, 150], failAfterMicros: 5 * MINUTE_MICROS }

const topology = tapper.defineTopology({
  name: 'cabinet',
  input: { channels: [{ name: 'cabinet', unit: 'Cel', presence: 'required', sensor }] },
  detect: (frames) => frames.pipe(overheating),
  faults: { clearAfterMicros: 60 * MINUTE_MICROS },
  healthEveryMicros: 10 * MINUTE_MICROS,
})

// The commands use this export, once wheeltapper.yaml lists the file under `topologies`.
export default topology

// An hour in which the cabinet warms by one kelvin a minute.
const frames: tapper.Frame[] = Array.from({ length: 60 }, (_, minute) => ({
  train: 'unit-7',
  part: 'car1/cabinet',
  start: Date.UTC(2026, 0, 1, 8, minute) * 1000,
  durationMicros: MINUTE_MICROS,
  channels: [{ name: 'cabinet', unit: 'Cel', samples: Float32Array.of(30 + minute) }],
}))

// True only when the file itself is run, and not when a command loads it.
if (import.meta.main) {
  await tapper.checkSteps(topology, frames)
  const { faults } = await tapper.runEmbedded(topology, frames)
  for (const fault of faults) console.log(fault.part, fault.summary)
}
