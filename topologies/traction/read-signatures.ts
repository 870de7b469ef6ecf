import {
  type Alarms,
  alarmsSchema,
  hasFailed,
  newAlarm,
  renewAlarms,
  type SensorAlarm,
  sensorAlarm,
} from '../../operators/kit/sensor-alarm.ts'
import { type Context, keyedStep, type Step } from '../../operators/step.ts'
import * as avro from '../../schemas/avro.ts'
import { codecOf } from '../../schemas/codec.ts'
import { CURRENTS, FLAGS, GATES, LEGS, LOGIC_THRESHOLD, TEMPERATURE, VCES } from './channels.ts'
import { conductionOf } from './conduction.ts'
import {
  completeCurrents,
  type Currents,
  type Excerpt,
  isConstant,
  NO_CURRENT,
  rmsOf,
  type Waveforms,
} from './excerpt.ts'
import { isSteady, shapesOf } from './half-waves.ts'
import {
  areAllReversed,
  isThirdFromReversed,
  checkCurrents,
  checkFlags,
  checkGates,
  checkVoltages,
  linkVoltsOf,
  type Standings,
} from './sensors/kirchhoff.ts'
import { peakOf, surgeSignatures } from './surge.ts'
import { HIGHEST_FADES_BY, HOT_CELSIUS, LEAST_CURRENT, PASSES_TO_RECOVER, STRIKES_TO_FAIL } from './tuning.ts'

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

const DETAILS = {
  stuck: 'stands still while the drive runs',
  saturated: 'is clipping at the end of its range',
  drifting: "disagrees with the other sensors, by Kirchhoff's laws",
  reversed: 'has the opposite sign to what the other sensors imply (positive is into the motor)',
}

/** They share one map, so a channel has one problem at a time. */
const ALARMS: Readonly<Record<string, SensorAlarm>> = Object.fromEntries(
  Object.entries(PASSES_TO_RECOVER).map(([problem, count]) => [
    problem,
    sensorAlarm({ problem, failAfter: { count: STRIKES_TO_FAIL }, recoverAfter: { count } }),
  ]),
)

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
  for (const [channel, { problem, sinceMicros, strikes, passes }] of old.suspects) {
    suspects.set(channel, { ...newAlarm(problem, sinceMicros), hasFailed: strikes >= STRIKES_TO_FAIL, strikes, passes })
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
      const standings: Standings = new Map()
      let observation: Observation
      if (activity.kind === 'running')
        observation = readRunning(state, excerpt, activity.frequencyHz, standings, context)
      else if (activity.kind !== 'unreadable') observation = readTrip(state, excerpt)
      else {
        findFrozenCurrents(state, excerpt.waveforms, standings)
        observation = unread(excerpt, activity.reason)
      }
      reportSensors(state, standings, excerpt, context)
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
  frequencyHz: number,
  standings: Standings,
  context: Context<never>,
): Observation {
  const { waveforms, statorCelsius } = excerpt
  const cyclesPerSample = frequencyHz / waveforms.sampleHz
  const complete = completeCurrents(waveforms.currents)
  state.highestRmsAmps *= 1 - HIGHEST_FADES_BY
  if (!complete || rmsOf(complete) < Math.max(LEAST_CURRENT.amps, LEAST_CURRENT.ofHighest * state.highestRmsAmps)) {
    return unread(excerpt, NO_CURRENT)
  }
  const currents = checkCurrents(waveforms.currents, cyclesPerSample, state.highestRmsAmps, standings, context)
  if (!currents) return unread(excerpt, 'The three phase currents do not sum to zero.')
  if (isThirdFromReversed(currents)) return unread(excerpt, THIRD_FROM_REVERSED)
  if (!isSteady(currents, cyclesPerSample)) {
    standings.clear()
    return unread(excerpt, 'The current changes too fast to judge its shape.')
  }
  const rmsAmps = rmsOf(currents)
  state.highestRmsAmps = Math.max(state.highestRmsAmps, rmsAmps)
  const { vces, linkVolts } = checkVoltages(waveforms.vces, waveforms.link, standings, context)
  if (areAllReversed(currents, vces, linkVolts, cyclesPerSample, context)) {
    for (const name of CURRENTS) standings.set(name, 'reversed')
    return unread(excerpt, 'The phase currents lead the voltages, so their signs are reversed.')
  }
  const believed = {
    ...waveforms,
    vces,
    gates: checkGates(waveforms.gates, standings),
    flags: checkFlags(waveforms.flags, standings),
  }
  const signatures = switchSignatures(state, believed, currents, linkVolts)
  const values: Record<string, number> = { frequencyHz, currentRmsAmps: rmsAmps }
  shapesOf(currents, cyclesPerSample, signatures).forEach(({ signature, onesidedness, dwell }, leg) => {
    signatures.set(CURRENTS[leg], signature)
    values[`${LEGS[leg]}.onesidedness`] = onesidedness
    values[`${LEGS[leg]}.dwell`] = dwell
  })
  if (!Number.isNaN(statorCelsius)) signatures.set(TEMPERATURE, statorCelsius > HOT_CELSIUS ? 'hot' : 'normal')
  return { excerpt, signatures, values }
}

/** After a trip gates and Vce stand still by right, so only the sensors' earlier standing counts. */
function readTrip(state: State, excerpt: Excerpt): Observation {
  const { activity, waveforms } = excerpt
  const isReversed = CURRENTS.some((name) => state.suspects.get(name)?.problem === 'reversed')
  const currents = activity.kind === 'surge' && !isReversed ? completeCurrents(waveforms.currents) : undefined
  const signatures = switchSignatures(state, waveforms, currents, linkVoltsOf(waveforms.vces, waveforms.link).linkVolts)
  if (!currents) return { excerpt, signatures, values: {} }
  surgeSignatures(currents)?.forEach((signature, leg) => signatures.set(CURRENTS[leg], signature))
  return { excerpt, signatures, values: { peakAmps: peakOf(currents) } }
}

function switchSignatures(
  { suspects }: State,
  waveforms: Waveforms,
  currents: Currents | undefined,
  linkVolts: number,
): Map<string, string> {
  const signatures = new Map<string, string>()
  const rmsAmps = currents ? rmsOf(currents) : 0
  for (let index = 0; index < VCES.length; index++) {
    const [vce, gate, flag] = [waveforms.vces[index], waveforms.gates[index], waveforms.flags[index]]
    if (flag && !suspects.has(FLAGS[index]))
      signatures.set(FLAGS[index], flag[flag.length - 1] > LOGIC_THRESHOLD ? 'raised' : 'clear')
    if (!vce || !gate || !currents || !(linkVolts > 0) || suspects.has(VCES[index]) || suspects.has(GATES[index]))
      continue
    signatures.set(VCES[index], conductionOf(index, { vce, gate, amps: currents[index % 3], linkVolts, rmsAmps }))
  }
  return signatures
}

/** With two or three sensors frozen there is no period to find. A coasting drive would read about zero. */
function findFrozenCurrents({ highestRmsAmps }: State, { currents }: Waveforms, standings: Standings): void {
  currents.forEach((samples, leg) => {
    const isFrozen = samples && highestRmsAmps > 0 && Math.abs(samples[0]) > 0.2 * highestRmsAmps && isConstant(samples)
    if (isFrozen) standings.set(CURRENTS[leg], 'stuck')
  })
}

function reportSensors(
  { suspects }: State,
  standings: Standings,
  { startMicros, endMicros }: Excerpt,
  context: Context<Observation>,
): void {
  for (const [channel, standing] of standings) {
    const suspect = suspects.get(channel)
    // One bad current sensor spoils the sum for all three, and the blame for it may wander.
    const isExplained =
      standing === 'drifting' && CURRENTS.includes(channel) && CURRENTS.some((name) => hasFailed(suspects, name))
    if (!suspect && (standing === 'sound' || isExplained)) continue
    // The other standings have measures of their own.
    if (standing === 'stuck') context.noteNearness('standing still', ((suspect?.strikes ?? 0) + 1) / STRIKES_TO_FAIL)
    const [problem, detail] = standing === 'sound' ? [suspect!.problem, ''] : [standing, DETAILS[standing]]
    const check = { channel, fromMicros: startMicros, timeMicros: endMicros, nearness: standing !== 'sound', detail }
    ALARMS[problem].observe(suspects, check, context)
  }
}
