import { touches } from '../../operators/item.ts'
import { type Context, keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { WINDOW_MICROS } from './features.ts'
import { type Observation, type Reading, spacingM } from './observe.ts'

const WINDOWS_TO_DECIDE = 12
const USUAL_SPACING_M = 17.5
const CHANGES_TO_DECIDE = 3

const checkSchema = avro.record('SpeedCheck', {
  /** Between the bogies, as measured while their speeds agreed. */
  spacingM: avro.double,
  suspect: avro.oneOf(['neither', 'either', 'own', 'sibling']),
  /** Windows in a row that speak for a failure or, once failed, for a recovery. */
  windows: avro.int,
  lastKmh: avro.array(avro.double),
  /** In how many windows of this disagreement the own and the sibling's speed have changed. */
  changes: avro.array(avro.int),
  failure: avro.nullable(avro.record('SpeedFailure', { readKmh: avro.double, trueKmh: avro.double })),
})
type Check = avro.Infer<typeof checkSchema>

function initialCheck(): Check {
  return { spacingM: USUAL_SPACING_M, suspect: 'neither', windows: 0, lastKmh: [0, 0], changes: [0, 0], failure: null }
}

function agree(firstKmh: number, secondKmh: number): boolean {
  return Math.abs(firstKmh - secondKmh) <= 5 + 0.03 * Math.max(firstKmh, secondKmh)
}

/**
 * A car's two bogies travel at one speed. When their readings differ, the delay between their vibrations says which is
 * wrong; failing that, it is the one that stands still while the other moves.
 */
export function checkSpeed(): Step<Observation, Observation> {
  return keyedStep<Observation, Observation, Check>({
    name: 'speed-check',
    scope: 'part',
    lanes: 'separate',
    state: { schema: checkSchema, version: 1, initial: initialCheck },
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

function suspectOf(check: Check, { own, aligned }: Observation, sibling: Reading): Check['suspect'] {
  const speedsKmh = [own.speedKmh, sibling.speedKmh]
  const { changes, lastKmh } = check
  for (let side = 0; side < speedsKmh.length; side++) {
    const count = changes[side] + Number(speedsKmh[side] !== lastKmh[side])
    changes[side] = check.suspect === 'neither' ? 0 : Math.min(CHANGES_TO_DECIDE, count)
    lastKmh[side] = speedsKmh[side]
  }
  if (agree(own.speedKmh, sibling.speedKmh)) {
    // Only from equal readings, or a slow drift would drag the referee along.
    if (aligned && Math.abs(own.speedKmh - sibling.speedKmh) < 2) {
      check.spacingM += 0.1 * (spacingM(aligned, own.speedKmh) - check.spacingM)
    }
    return 'neither'
  }
  if (aligned) {
    const [ownError, siblingError] = speedsKmh.map((kmh) => Math.abs(spacingM(aligned, kmh) - check.spacingM))
    if (ownError > 2 * siblingError) return 'own'
    if (siblingError > 2 * ownError) return 'sibling'
  }
  if (check.suspect === 'own' || check.suspect === 'sibling') return check.suspect
  const [ownChanges, siblingChanges] = changes
  if (ownChanges === 0 && siblingChanges === CHANGES_TO_DECIDE) return 'own'
  return siblingChanges === 0 && ownChanges === CHANGES_TO_DECIDE ? 'sibling' : 'either'
}

function report(check: Check, own: Reading, sibling: Reading, context: Context<Observation>): void {
  const { failure, suspect } = check
  // A stuck reading is right whenever the train passes through it, and a clipped one at every lower speed.
  const speaks = failure
    ? suspect === 'neither' &&
      !agree(own.speedKmh, failure.readKmh) &&
      (own.speedKmh > failure.trueKmh || agree(own.speedKmh, failure.trueKmh))
    : suspect === 'own'
  check.windows = speaks ? check.windows + 1 : 0
  if (check.windows < WINDOWS_TO_DECIDE) return
  check.windows = 0
  check.failure = failure ? null : { readKmh: own.speedKmh, trueKmh: sibling.speedKmh }
  context.send('sensor', {
    change: failure ? 'recovered' : 'failed',
    channel: 'speed',
    problem: 'disagreeing',
    detail: `reads ${Math.round(own.speedKmh)} km/h while ${sibling.part} runs at ${Math.round(sibling.speedKmh)} km/h`,
    sinceMicros: own.endMicros - WINDOWS_TO_DECIDE * WINDOW_MICROS,
    timeMicros: own.endMicros,
  })
}
