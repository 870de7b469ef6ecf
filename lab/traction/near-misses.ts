// Signatures are discrete, so beliefs on healthy drives have no tail. The measures behind the signatures do. A window's
// nearness is the share to which all thresholds would have to be lowered for the network to open a fault on it.
import type { Bundle } from '../../schemas/bundle.ts'
import { type Frame, samplesOf } from '../../schemas/frame.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import { CURRENTS, VCES } from '../../topologies/traction/channels.ts'
import { conductionNearnessOf } from '../../topologies/traction/conduction.ts'
import { completeCurrents, type Currents, rmsOf } from '../../topologies/traction/excerpt.ts'
import { rotationOf, shapeOf } from '../../topologies/traction/half-waves.ts'
import { type InverterModel, loadModel } from '../../topologies/traction/model.ts'
import type { Observation } from '../../topologies/traction/read-signatures.ts'
import { linkVoltsOf } from '../../topologies/traction/sensors/voltages.ts'
import { frequencyOf } from '../../topologies/traction/space-vector.ts'
import { changeOf, signsNearnessOf, surgeSecondsOf } from '../../topologies/traction/surge.ts'
import { BELIEF, SURGE, WINDOW } from '../../topologies/traction/tuning.ts'
import { type BeliefSettings, beliefSettingsOf, liftsAfter } from '../../topologies/traction/weigh-beliefs.ts'

/** A signature that a sensor node nearly showed. */
export interface NearMiss {
  readonly node: string
  readonly state: string
  readonly nearness: number
}

/** A phase without current and its two idle switches are the most that a fault needs. */
const MOST_CHANGES = 3
/** Carried log odds close half their distance to their limit with each window. */
const HELD_WINDOWS = 7

/** Each method returns the greater of its own answer and `soFar`, so it can skip what cannot exceed `soFar`. */
export class FaultNearness {
  readonly #model: InverterModel
  readonly #settings: BeliefSettings
  readonly #verdicts = new Map<string, boolean>()

  constructor(bundle: Bundle) {
    this.#model = loadModel(bundle)
    this.#settings = beliefSettingsOf(bundle.manifest.method)
  }

  ofWindow(observation: Observation, soFar: number): number {
    return this.ofMisses(observation.signatures, nearMissesOf(observation, soFar), soFar)
  }

  /** A set of misses is as near as its least near member. Gives the highest nearness of any set that would open a fault. */
  ofMisses(signatures: ReadonlyMap<string, string>, misses: readonly NearMiss[], soFar: number): number {
    const sets: NearMiss[][] = [[]]
    const candidates = misses.filter(({ nearness }) => nearness > soFar)
    for (const miss of candidates.sort((one, other) => other.nearness - one.nearness)) {
      const grown = sets
        .filter((set) => set.length < MOST_CHANGES && set.every(({ node }) => node !== miss.node))
        .map((set) => [...set, miss])
      const changed = grown.map(
        (set) => new Map([...signatures, ...set.map(({ node, state }) => [node, state] as const)]),
      )
      if (changed.some((evidence) => this.opensIfHeld(evidence))) return miss.nearness
      sets.push(...grown)
    }
    return soFar
  }

  /** Windows at one operating point repeat each other, so the evidence is taken to come again and again. */
  opensIfHeld(signatures: ReadonlyMap<string, string>): boolean {
    const question = [...signatures].join()
    const known = this.#verdicts.get(question)
    if (known !== undefined) return known
    let opens = false
    let lifts = this.#model.modes.map(() => 0)
    for (let window = 0; window < HELD_WINDOWS && !opens; window++) {
      const diagnosis = this.#model.diagnose(signatures, lifts)
      opens = Math.max(...diagnosis.beliefs) >= BELIEF.opening
      lifts = liftsAfter(diagnosis, signatures, lifts, this.#settings)
    }
    this.#verdicts.set(question, opens)
    return opens
  }
}

function nearMissesOf({ excerpt: { activity, waveforms }, signatures }: Observation, exactFrom: number): NearMiss[] {
  if (activity.kind !== 'running' || signatures.size === 0) return []
  const currents = completeCurrents(waveforms.currents)!
  const { nearness: missing } = shapeOf(rotationOf(currents, waveforms.sampleHz, activity.frequencyHz), activity.span)
  const ofCurrents = CURRENTS.flatMap((node, leg) => [
    { node, state: 'no-positive', nearness: missing[leg] },
    { node, state: 'no-negative', nearness: missing[leg + 3] },
    { node, state: 'none', nearness: Math.min(missing[leg], missing[leg + 3]) },
  ])
  const scale = { linkVolts: linkVoltsOf(waveforms.vces, waveforms.link).linkVolts, rmsAmps: rmsOf(currents) }
  const ofSwitches = VCES.flatMap((node, index) => {
    if (!signatures.has(node)) return []
    const measured = { vce: waveforms.vces[index]!, gate: waveforms.gates[index]!, amps: currents[index % 3], ...scale }
    return Object.entries(conductionNearnessOf(index, measured, exactFrom)).map(([state, nearness]) => ({
      node,
      state,
      nearness,
    }))
  })
  return [...ofCurrents, ...ofSwitches]
}

/** A surge opens a short whatever the other sensors say. The tests that are left out here could only lower this. */
export function surgeNearnessOf(frame: Frame, soFar: number): number {
  const currents = CURRENTS.map((name) => samplesOf(frame, name)!)
  const { length } = currents[0]
  const sampleHz = (length * SECOND_MICROS) / frame.durationMicros
  const samplesIn = (seconds: number): number => Math.round(seconds * sampleHz)
  const between = (from: number, to: number): Currents =>
    currents.map((samples) => samples.subarray(Math.max(0, from), to))
  const frequencyHz = frequencyOf(between(0, samplesIn(SURGE.searchSeconds)), sampleHz)
  const tail = samplesIn(surgeSecondsOf(1 / Math.abs(frequencyHz ?? 0)))
  let nearest = soFar
  for (let end = length; end > tail; end -= samplesIn(2 * WINDOW.hopSeconds)) {
    const signs = signsNearnessOf(between(end - tail, end))
    if (!(signs > nearest)) continue
    // The currents may have begun to flow one way at any time in the search.
    for (let since = end - tail; since > 0 && end - since <= samplesIn(SURGE.searchSeconds); since -= tail >> 2) {
      const first = Math.max(0, since - samplesIn(SURGE.searchSeconds))
      const change = changeOf(between(first, end), since - first, sampleHz)
      if (change) nearest = Math.max(nearest, Math.min(signs, change.shortNearness))
    }
  }
  return nearest
}
