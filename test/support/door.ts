// A user's own topology, with a baseline, an option and a limit, and a recording for it.
import { writeFileSync } from 'node:fs'

const SOURCE = `
import { avro, defineTopology, HOUR_MICROS, keyedStep, MINUTE_MICROS, samplesOf, z } from 'wheeltapper'

const drag = (baselineMicros: number, toleranceA: number) => keyedStep({
  name: 'drag', scope: 'part', lanes: 'shared',
  state: {
    schema: avro.record('Drag', { sum: avro.double, micros: avro.double }),
    version: 1, role: 'baseline',
    initial: () => ({ sum: 0, micros: 0 }),
  },
  onData(state, frame, context) {
    const samples = samplesOf(frame, 'current')
    const coveredMicros = frame.durationMicros / samples.length
    for (const [index, amperes] of samples.entries()) {
      const timeMicros = frame.start + index * coveredMicros
      if (state.micros < baselineMicros) {
        state.sum += amperes * coveredMicros
        state.micros += coveredMicros
        context.unknown(timeMicros, 'It is learning.')
        continue
      }
      const strength = Math.max(0, amperes - state.sum / state.micros) / toleranceA
      const explanation = { severity: 'plan', sinceMicros: timeMicros, summary: 'The door is stiff.', advice: 'Grease it.' }
      const findings = [{ condition: 'stiff', component: null, strength, explanation }]
      context.emit({ timeMicros, coveredMicros, indicators: { amperes }, findings })
    }
  },
})

export default defineTopology({
  name: 'door',
  input: { channels: [{ name: 'current', unit: 'A', presence: 'required' }], components: ['motor', 'rail'] },
  baselineMicros: HOUR_MICROS,
  options: z.strictObject({ toleranceA: z.number().positive().default(2) }),
  limits: { stalled: { channel: 'current', above: 20 } },
  detect: (frames, { baselineMicros, options }) => frames.pipe(drag(baselineMicros, options.toleranceA)),
  faults: { clearAfterMicros: HOUR_MICROS },
  healthEveryMicros: 10 * MINUTE_MICROS,
})
`

/** Ten hours of three trains, in door.csv. In the last hour, which is also late.csv, the door of t1 draws 3 A more. */
export function writeDoorProject(pathOf: (name: string) => string) {
  const rows = Array.from({ length: 600 }, (_, minute) =>
    ['t1', 't2', 't3'].map((train) => {
      const amperes = 5 + 0.1 * Math.sin(minute) + (train === 't1' && minute >= 540 ? 3 : 0)
      return `${new Date(Date.UTC(2026, 0, 1, 0, minute)).toISOString()},${train},car1/door1,${amperes.toFixed(3)}\n`
    }),
  )
  const table = (minutes: string[][]) => `time,train,part,current [A]\n${minutes.flat().join('')}`
  writeFileSync(pathOf('door.ts'), SOURCE)
  writeFileSync(pathOf('door.csv'), table(rows))
  writeFileSync(pathOf('early.csv'), table(rows.slice(0, 540)))
  writeFileSync(pathOf('late.csv'), table(rows.slice(540)))
  writeFileSync(pathOf('wheeltapper.yaml'), 'topologies: [./door.ts]\n')
}
