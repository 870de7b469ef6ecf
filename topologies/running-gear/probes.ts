// A loose temperature probe leaps about among readings that are each possible. A bearing can heat quickly, but it
// cannot cool by tens of kelvin in seconds, so falls give the probe away and a real rise is never dropped.
import { touches } from '../../operators/item.ts'
import { keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { HOUR_MICROS, MINUTE_MICROS } from '../../schemas/time.ts'
import { entryOf, forget } from './by-name.ts'
import { layoutOf, MISSING } from './channels.ts'
import type { Window } from './windows.ts'

const IMPOSSIBLE_FALL = { kelvin: 20, withinMicros: MINUTE_MICROS }
/** One fall may be the end of a spike. */
const FALLS_TO_FAIL = 2
const FORGIVEN_AFTER_MICROS = HOUR_MICROS
const COMPLAINT = { problem: 'erratic', detail: 'leaps about faster than a bearing can cool' }

const probeSchema = avro.record('Probe', {
  celsius: avro.double,
  timeMicros: avro.double,
  falls: avro.int,
  lastFallMicros: avro.double,
})
const stateSchema = avro.record('Probes', { probes: avro.map('ChannelProbe', probeSchema) })

export function checkProbes(): Step<Window, Window> {
  return keyedStep<Window, Window, avro.Infer<typeof stateSchema>>({
    name: 'probes',
    scope: 'part',
    lanes: 'separate',
    state: { schema: stateSchema, version: 1, maxBytes: 256 * 1024, initial: () => ({ probes: new Map() }) },
    onData({ probes }, window, context) {
      if (window.lengthMicros > IMPOSSIBLE_FALL.withinMicros) return context.emit(window)
      const { timeMicros } = window
      let { levels } = window
      for (const { index, name: channel, quantity } of layoutOf(window.layout).pointChannels) {
        const celsius = levels[index]
        if (quantity !== 'temperature' || celsius === MISSING) continue
        const probe = entryOf(probes, channel, () => ({ celsius, timeMicros, falls: 0, lastFallMicros: 0 }))
        const report = { ...COMPLAINT, channel, sinceMicros: probe.lastFallMicros, timeMicros }
        const isSoon = Math.abs(timeMicros - probe.timeMicros) <= IMPOSSIBLE_FALL.withinMicros
        if (isSoon) context.noteNearness('erratic', (probe.celsius - celsius) / IMPOSSIBLE_FALL.kelvin)
        if (isSoon && probe.celsius - celsius > IMPOSSIBLE_FALL.kelvin) {
          if (++probe.falls === FALLS_TO_FAIL) context.send('sensor', { ...report, change: 'failed' })
          probe.lastFallMicros = timeMicros
        } else if (timeMicros - probe.lastFallMicros > FORGIVEN_AFTER_MICROS) {
          if (probe.falls >= FALLS_TO_FAIL) context.send('sensor', { ...report, change: 'recovered' })
          probe.falls = 0
        }
        probe.celsius = celsius
        probe.timeMicros = timeMicros
        if (probe.falls >= FALLS_TO_FAIL) levels = levels.with(index, MISSING)
      }
      context.emit(levels === window.levels ? window : { ...window, levels })
    },
    onRenewal({ probes }, { component }) {
      forget(probes, (name) => touches(component, name))
    },
  })
}
