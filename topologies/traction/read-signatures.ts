import { type Alarms, alarmsSchema, newAlarm, renewAlarms } from '../../operators/kit/sensor-alarm.ts'
import { keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { codecOf } from '../../schemas/codec.ts'
import { CURRENTS, FLAGS, GATES, LEGS, TEMPERATURE, VCES } from './channels.ts'
import { conductionOf } from './conduction.ts'
import {
  type Activity,
  completeCurrents,
  type Currents,
  type Excerpt,
  FALTERING_SWITCH,
  NO_CURRENT,
  rmsOf,
  type Waveforms,
} from './excerpt.ts'
import { isSteady, rotationOf, shapeOf } from './half-waves.ts'
import { type Results, soundAlarms } from './sensors/alarms.ts'
import {
  areAllReversed,
  checkCurrents,
  checkFrozenCurrents,
  isThirdFromReversed,
  momentsOf,
} from './sensors/currents.ts'
import { checkFlags, checkSwitching, isRaised } from './sensors/switching.ts'
import { checkVoltages, linkVoltsOf } from './sensors/voltages.ts'
import { peakOf, surgeSignatures } from './surge.ts'
import { HOT_CELSIUS, LEAST_CURRENT } from './tuning.ts'

/** What the sensors say of one excerpt. */
export interface Observation {
  readonly excerpt: Excerpt
  /** The state of each sensor node that could be read. All others are unobserved. */
  readonly signatures: ReadonlyMap<string, string>
  readonly values: Readonly<Record<string, number>>
  /** Why there are no signatures. */
  readonly reason?: string
}

export const SIGNATURES_STEP = 'signatures'

const THIRD_FROM_REVERSED =
  'One phase current is far larger than the others. If it is worked out from them, one of their sensors is reversed.'

const STOPPED =
  'The currents flow only one way, and the inverter seems to have stopped. The record is too short or unclear to say why.'
const ONESIDEDNESS = LEGS.map((leg) => `${leg}.onesidedness`)
const DWELL = LEGS.map((leg) => `${leg}.dwell`)

const stateSchema = avro.record('Signatures', { highestRmsAmps: avro.double, suspects: alarmsSchema })
const stateSchemaV1 = avro.record('Signatures', {
  highestRmsAmps: avro.double,
  suspects: avro.map(
    'SuspectChannel',
    avro.record('Suspect', {
      problem: avro.oneOf(['stuck', 'saturated', 'drifting', 'reversed']),
      sinceMicros: avro.long,
      strikes: avro.int,
      passes: avro.int,
    }),
  ),
})
type State = avro.Infer<typeof stateSchema>

function upgradeV1(payload: Buffer): State {
  const old = codecOf(stateSchemaV1).decode(payload)
  const suspects: Alarms = new Map()
  // Version 1 failed a sensor at four strikes.
  for (const [channel, { problem, sinceMicros, strikes, passes }] of old.suspects) {
    suspects.set(channel, { ...newAlarm(problem, sinceMicros), hasFailed: strikes >= 4, strikes, passes })
  }
  return { highestRmsAmps: old.highestRmsAmps, suspects }
}

/** Turns waveforms into the states of the network's sensor nodes, and reports sensors that break Kirchhoff's laws. */
export function readSignatures(): Step<Excerpt, Observation> {
  return keyedStep<Excerpt, Observation, State>({
    name: SIGNATURES_STEP,
    scope: 'part',
    lanes: 'separate',
    state: {
      schema: stateSchema,
      version: 2,
      upgrades: { 1: upgradeV1 },
      initial: () => ({ highestRmsAmps: 0, suspects: new Map() }),
    },
    onData(state, excerpt, context) {
      const { activity } = excerpt
      const results: Results = new Map()
      let observation: Observation
      if (activity.kind === 'running') observation = readRunning(state, excerpt, activity, results)
      else if (activity.kind === 'stopped') observation = unread(excerpt, STOPPED)
      else if (activity.kind === 'faltering') observation = unread(excerpt, FALTERING_SWITCH)
      else if (activity.kind !== 'unreadable') observation = readTrip(state, excerpt)
      else {
        checkFrozenCurrents(excerpt.waveforms.currents, state.highestRmsAmps, results)
        observation = unread(excerpt, activity.reason)
      }
      // An onset overlaps the windows, so its results would count twice.
      if (activity.kind !== 'running' || activity.span === 'window')
        soundAlarms(state.suspects, results, excerpt, context)
      context.emit(observation)
    },
    onRenewal(state, renewal) {
      if (renewal.component === null) state.highestRmsAmps = 0
      renewAlarms(state.suspects, renewal)
    },
  })
}

function unread(excerpt: Excerpt, reason: string): Observation {
  return { excerpt, signatures: new Map(), values: {}, reason }
}

function readRunning(
  state: State,
  excerpt: Excerpt,
  { frequencyHz, span }: Extract<Activity, { kind: 'running' }>,
  results: Results,
): Observation {
  const { waveforms, statorCelsius } = excerpt
  const complete = completeCurrents(waveforms.currents)
  const moments = complete && momentsOf(complete)
  state.highestRmsAmps *= 1 - LEAST_CURRENT.highestFadesBy
  if (!moments || moments.rmsAmps < Math.max(LEAST_CURRENT.amps, LEAST_CURRENT.ofHighest * state.highestRmsAmps))
    return unread(excerpt, NO_CURRENT)
  const currents = checkCurrents(waveforms.currents, complete, moments, state.highestRmsAmps, results)
  if (!currents) return unread(excerpt, 'The three phase currents do not sum to zero.')
  if (currents === complete && isThirdFromReversed(moments)) return unread(excerpt, THIRD_FROM_REVERSED)
  const rotation = rotationOf(currents, waveforms.sampleHz, frequencyHz)
  if (!isSteady(rotation)) {
    results.clear()
    return unread(excerpt, 'The current changes too fast to judge its shape.')
  }
  const rmsAmps = currents === complete ? moments.rmsAmps : rmsOf(currents)
  state.highestRmsAmps = Math.max(state.highestRmsAmps, rmsAmps)
  const { vces, linkVolts } = checkVoltages(waveforms.vces, waveforms.link, results)
  if (areAllReversed(rotation, vces, linkVolts, waveforms.sampleHz, results))
    return unread(excerpt, 'The phase currents lead the voltages, so their signs are reversed.')

  const gates = checkSwitching(waveforms.gates, GATES, results)
  const flags = checkFlags(waveforms.flags, results)
  const signatures = switchSignatures(state, { vces, gates, flags }, { currents, rmsAmps, linkVolts })
  const shape = shapeOf(rotation, span)
  const values: Record<string, number> = {
    frequencyHz: Math.abs(frequencyHz),
    currentRmsAmps: rmsAmps,
    unbalance: shape.unbalance,
  }
  for (let leg = 0; leg < 3; leg++) {
    const signature = shape.signatures[leg]
    if (signature) signatures.set(CURRENTS[leg], signature)
    values[ONESIDEDNESS[leg]] = shape.onesidedness[leg]
    values[DWELL[leg]] = Math.max(shape.halfWaves[leg].held, shape.halfWaves[leg + 3].held)
  }
  if (!Number.isNaN(statorCelsius)) signatures.set(TEMPERATURE, statorCelsius > HOT_CELSIUS ? 'hot' : 'normal')
  return { excerpt, signatures, values }
}

/** After a trip gates and Vce stand still by right, so only the sensors' earlier standing counts. */
function readTrip(state: State, excerpt: Excerpt): Observation {
  const { activity, waveforms } = excerpt
  const isReversed = CURRENTS.some((name) => state.suspects.get(name)?.problem === 'reversed')
  const currents = activity.kind === 'surge' && !isReversed ? completeCurrents(waveforms.currents) : undefined
  if (!currents) return { excerpt, signatures: switchSignatures(state, waveforms), values: {} }
  const { linkVolts } = linkVoltsOf(waveforms.vces, waveforms.link)
  const signatures = switchSignatures(state, waveforms, { currents, rmsAmps: rmsOf(currents), linkVolts })
  surgeSignatures(currents)?.forEach((signature, leg) => signatures.set(CURRENTS[leg], signature))
  return { excerpt, signatures, values: { peakAmps: peakOf(currents) } }
}

/** Without the currents, only the flags can be read. */
function switchSignatures(
  { suspects }: State,
  { vces, gates, flags }: Pick<Waveforms, 'vces' | 'gates' | 'flags'>,
  load?: { readonly currents: Currents; readonly rmsAmps: number; readonly linkVolts: number },
): Map<string, string> {
  const signatures = new Map<string, string>()
  for (let index = 0; index < VCES.length; index++) {
    const [vce, gate, flag] = [vces[index], gates[index], flags[index]]
    if (flag && !suspects.has(FLAGS[index])) signatures.set(FLAGS[index], isRaised(flag) ? 'raised' : 'clear')
    if (!vce || !gate || !load || !(load.linkVolts > 0) || suspects.has(VCES[index]) || suspects.has(GATES[index]))
      continue
    const { currents, rmsAmps, linkVolts } = load
    signatures.set(VCES[index], conductionOf(index, { vce, gate, amps: currents[index % 3], linkVolts, rmsAmps }))
  }
  return signatures
}
