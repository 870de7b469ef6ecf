import { fade } from '../../../algorithms/fading-mean.ts'
import { touches } from '../../../operators/item.ts'
import { alarmsSchema, newAlarm, sensorAlarm } from '../../../operators/kit/sensor-alarm.ts'
import { type Context, keyedStep, type Step } from '../../../operators/step.ts'
import * as avro from '../../../schemas/avro.ts'
import { codecOf } from '../../../schemas/codec.ts'
import { type Observation, spacingM } from '../observe.ts'
import type { Reading } from '../reading.ts'
import { WINDOW_MICROS } from '../spectra.ts'
import { SPEED_SENSOR } from '../tuning.ts'

const disagreeing = sensorAlarm({
  problem: 'disagreeing',
  failAfter: { count: SPEED_SENSOR.windowsToDecide },
  recoverAfter: { count: SPEED_SENSOR.windowsToDecide },
})

const spacingFields = {
  /** Between the bogies, as measured while their speeds agreed. */
  spacingM: avro.double,
  suspect: avro.oneOf(['neither', 'either', 'own', 'sibling']),
}
const speedFields = {
  lastKmh: avro.array(avro.double),
  /** In how many windows of this disagreement the own and the sibling's speed have changed. */
  changes: avro.array(avro.int),
  failure: avro.nullable(avro.record('SpeedFailure', { readKmh: avro.double, trueKmh: avro.double })),
}
const checkSchema = avro.record('SpeedCheck', { ...spacingFields, ...speedFields, alarms: alarmsSchema })
const checkSchemaV1 = avro.record('SpeedCheck', { ...spacingFields, windows: avro.int, ...speedFields })
type Check = avro.Infer<typeof checkSchema>

function initialCheck(): Check {
  return {
    spacingM: SPEED_SENSOR.usualSpacingM,
    suspect: 'neither',
    lastKmh: [0, 0],
    changes: [0, 0],
    failure: null,
    alarms: new Map(),
  }
}

/** Version 1 kept no time for its strikes, so a count that has not yet failed the sensor starts again. */
function upgradeV1(payload: Buffer): Check {
  const { windows, ...check } = codecOf(checkSchemaV1).decode(payload)
  const alarm = { ...newAlarm('disagreeing', 0), hasFailed: true, passes: windows }
  return { ...check, alarms: new Map(check.failure ? [['speed', alarm]] : []) }
}

function agree(firstKmh: number, secondKmh: number): boolean {
  const { kmh, share } = SPEED_SENSOR.tolerance
  return Math.abs(firstKmh - secondKmh) <= kmh + share * Math.max(firstKmh, secondKmh)
}

/**
 * A car's two bogies travel at one speed. When their readings differ, the delay between their vibrations says which is
 * wrong. Without a delay, the wrong one is the one that stays constant while the other changes.
 */
export function checkSpeed<Window extends Observation>(): Step<Window, Window> {
  return keyedStep<Window, Window, Check>({
    name: 'speed-check',
    scope: 'part',
    lanes: 'separate',
    state: { schema: checkSchema, version: 2, upgrades: { 1: upgradeV1 }, initial: initialCheck },
    onData(check, observation, context) {
      const { own, sibling } = observation
      if (sibling) {
        check.suspect = suspectOf(check, observation, sibling)
        report(check, own, sibling, context)
      }
      if (check.failure || (sibling && (check.suspect === 'own' || check.suspect === 'either'))) {
        context.unknown(own.endMicros, "Its speed reading disagrees with the other bogie's.")
      } else context.emit(observation)
    },
    onRenewal(check, { cause, component }) {
      if (cause === 'part-replaced' && touches(component, 'speed')) Object.assign(check, initialCheck())
    },
  })
}

function suspectOf(check: Check, { own, delay }: Observation, sibling: Reading): Check['suspect'] {
  const aligned = delay && delay.deviations >= SPEED_SENSOR.leastDelayDeviations ? delay : null
  const speedsKmh = [own.speedKmh, sibling.speedKmh]
  const { changes, lastKmh } = check
  for (let side = 0; side < speedsKmh.length; side++) {
    const count = changes[side] + Number(speedsKmh[side] !== lastKmh[side])
    changes[side] = check.suspect === 'neither' ? 0 : Math.min(SPEED_SENSOR.changesToDecide, count)
    lastKmh[side] = speedsKmh[side]
  }
  if (agree(own.speedKmh, sibling.speedKmh)) {
    // The spacing is learned only from equal readings, or a slowly drifting speed would shift it too.
    const { withinKmh, gain } = SPEED_SENSOR.spacingLearning
    if (aligned && Math.abs(own.speedKmh - sibling.speedKmh) < withinKmh) {
      check.spacingM = fade(check.spacingM, spacingM(aligned, own.speedKmh), gain)
    }
    return 'neither'
  }
  if (aligned) {
    const [ownError, siblingError] = speedsKmh.map((kmh) => Math.abs(spacingM(aligned, kmh) - check.spacingM))
    if (ownError > SPEED_SENSOR.blameRatio * siblingError) return 'own'
    if (siblingError > SPEED_SENSOR.blameRatio * ownError) return 'sibling'
  }
  if (check.suspect === 'own' || check.suspect === 'sibling') return check.suspect
  const [ownChanges, siblingChanges] = changes
  if (ownChanges === 0 && siblingChanges === SPEED_SENSOR.changesToDecide) return 'own'
  return siblingChanges === 0 && ownChanges === SPEED_SENSOR.changesToDecide ? 'sibling' : 'either'
}

function report(check: Check, own: Reading, sibling: Reading, context: Context<never>): void {
  const { failure, suspect } = check
  // A stuck reading is right whenever the train passes through it, and a clipped one at every lower speed.
  const isBad = failure
    ? suspect !== 'neither' ||
      agree(own.speedKmh, failure.readKmh) ||
      (own.speedKmh <= failure.trueKmh && !agree(own.speedKmh, failure.trueKmh))
    : suspect === 'own'
  if (!isBad && check.alarms.size === 0) return
  const detail = `reads ${Math.round(own.speedKmh)} km/h while ${sibling.part} runs at ${Math.round(sibling.speedKmh)} km/h`
  const times = { fromMicros: own.endMicros - WINDOW_MICROS, timeMicros: own.endMicros }
  const hasFailed = disagreeing.observe(check.alarms, { channel: 'speed', ...times, nearness: isBad, detail }, context)
  check.failure = hasFailed ? (failure ?? { readKmh: own.speedKmh, trueKmh: sibling.speedKmh }) : null
}
