import * as tapper from '../index.ts'
const { avro, MINUTE_MICROS } = tapper

const overheating = tapper.keyedStep<tapper.Frame, tapper.Assessment, { hotMicros: number }>({
  name: 'overheating', scope: 'part', lanes: 'separate',
  state: { schema: avro.record('Heat', { hotMicros: avro.double }), version: 1, initial: () => ({ hotMicros: 0 }) },
  onGap(state) { state.hotMicros = 0 },
  onData(state, frame, context) {
    const samples = tapper.samplesOf(frame, 'cabinet')!
    const coveredMicros = frame.durationMicros / samples.length
    for (const [index, celsius] of samples.entries()) {
      if (Number.isNaN(celsius)) continue
      state.hotMicros = celsius >= 60 ? state.hotMicros + coveredMicros : 0
      const [timeMicros, strength] = [frame.start + index * coveredMicros, state.hotMicros / (15 * MINUTE_MICROS)]
      const words = { summary: `The cabinet is at ${celsius} °C.`, advice: 'Clean its filter and check its fan.' }
      const explanation = { ...words, severity: 'plan', sinceMicros: timeMicros - state.hotMicros } as const
      const findings = [{ condition: 'overheating', component: null, strength, explanation }]
      context.emit({ timeMicros, coveredMicros, indicators: { celsius }, findings })
    }
  },
})

const sensor = { possible: [-50, 150], failAfterMicros: 5 * MINUTE_MICROS } as const
const topology = tapper.defineTopology({
  name: 'cabinet',
  input: { channels: [{ name: 'cabinet', unit: 'Cel', presence: 'required', sensor }] },
  detect: (frames) => frames.pipe(overheating),
  faults: { clearAfterMicros: 60 * MINUTE_MICROS },
  healthEveryMicros: 10 * MINUTE_MICROS,
})

const frames = Array.from({ length: 60 }, (_, minute) => ({
  train: 'unit-7', part: 'car1/cabinet', start: Date.UTC(2026, 0, 1, 8, minute) * 1000, durationMicros: MINUTE_MICROS,
  channels: [{ name: 'cabinet', unit: 'Cel', samples: Float32Array.of(30 + minute) }],
}))
await tapper.checkSteps(topology, frames)
for (const fault of (await tapper.runEmbedded(topology, frames)).faults) console.log(fault.part, fault.summary)
