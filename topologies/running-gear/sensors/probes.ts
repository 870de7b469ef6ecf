// Checks on each window's readings that need no baseline.
import { touches } from '../../../operators/item.ts'
import { alarmsSchema, hasFailed, renewAlarms, sensorAlarm } from '../../../operators/kit/sensor-alarm.ts'
import { keyedStep, type Step } from '../../../operators/step.ts'
import * as avro from '../../../schemas/avro.ts'
import { entryOf } from '../by-name.ts'
import { layoutOf, MISSING } from '../channels.ts'
import { probesFromV1 } from '../migration.ts'
import { SENSORS } from '../tuning.ts'
import type { Window } from '../windows.ts'

const { fall, frozen } = SENSORS
const DETAIL = 'leaps about faster than a bearing can cool'
const quiet = { micros: fall.forgetMicros }
/** A bearing can heat quickly but not cool quickly, so falls give a loose probe away and a real rise is never dropped. */
const erratic = sensorAlarm({ problem: 'erratic', failAfter: { count: 2 }, forgetAfter: quiet, recoverAfter: quiet })

const historySchema = avro.record('LevelHistory', {
  level: avro.double,
  timeMicros: avro.double,
  changes: avro.long,
  /** Runs of equal levels that have ended, and whether it is in one. */
  pauses: avro.long,
  isPaused: avro.boolean,
})
const stateSchema = avro.record('Probes', {
  histories: avro.map('ChannelHistory', historySchema),
  alarms: alarmsSchema,
})
export type Probes = avro.Infer<typeof stateSchema>
type History = avro.Infer<typeof historySchema>

export function checkProbes(): Step<Window, Window> {
  const newHistory = (): History => ({ level: MISSING, timeMicros: 0, changes: 0, pauses: 0, isPaused: false })
  return keyedStep<Window, Window, Probes>({
    name: 'probes',
    scope: 'part',
    lanes: 'separate',
    state: {
      schema: stateSchema,
      version: 2,
      upgrades: { 1: probesFromV1 },
      maxBytes: 256 * 1024,
      initial: () => ({ histories: new Map(), alarms: new Map() }),
    },
    onData({ histories, alarms }, window, context) {
      const { timeMicros, motion } = window
      if (motion !== 'running' && motion !== 'unmeasured') return context.emit(window)
      const { pointChannels, others } = layoutOf(window.layout)
      let { levels } = window
      for (const channel of others.length > 0 ? [...pointChannels, ...others] : pointChannels) {
        const { index, name } = channel
        const level = levels[index]
        if (level === MISSING) continue
        const history = entryOf(histories, name, newHistory)
        if (Math.abs(timeMicros - history.timeMicros) <= fall.withinMicros && name.endsWith('.temperature')) {
          const nearness = (history.level - level) / fall.kelvin
          erratic.observe(alarms, { channel: name, timeMicros, nearness, detail: DETAIL }, context)
        } else if (alarms.size > 0)
          erratic.observe(alarms, { channel: name, timeMicros, nearness: false, detail: '' }, context)
        history.timeMicros = timeMicros
        if (isFrozen(history, level) || (alarms.size > 0 && hasFailed(alarms, name)))
          levels = levels.with(index, MISSING)
      }
      context.emit(levels === window.levels ? window : { ...window, levels })
    },
    onRenewal({ histories, alarms }, renewal) {
      renewAlarms(alarms, renewal)
      for (const [name, history] of histories) if (touches(renewal.component, name)) history.timeMicros = 0
    },
  })
}

/** A noisy channel that repeats itself exactly is probably stuck. It is left out until admission's check is sure. */
function isFrozen(history: History, level: number): boolean {
  const { changes, pauses, isPaused } = history
  history.isPaused = level === history.level
  if (history.isPaused) return changes >= frozen.leastChanges && pauses < frozen.rarePauses * changes
  history.level = level
  history.changes++
  if (isPaused) history.pauses++
  return false
}
