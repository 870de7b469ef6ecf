// Signatures are discrete, so beliefs on healthy drives have no tail. The measures behind the signatures do. A window's
// nearness is the share to which all thresholds would have to be lowered for the network to open a fault on it.
import type { Bundle } from '../../schemas/bundle.ts'
import { type Frame, samplesOf } from '../../schemas/frame.ts'
import { SECOND_MICROS } from '../../schemas/time.ts'
import { CURRENTS, VCES } from '../../topologies/traction/channels.ts'
import { conductionNearnessOf } from '../../topologies/traction/conduction.ts'
import { hopOf, outlastsTorqueStep } from '../../topologies/traction/cut-excerpts.ts'
import { completeCurrents, type Currents, rmsOf } from '../../topologies/traction/excerpt.ts'
import { shapesOf } from '../../topologies/traction/half-waves.ts'
import { linkVoltsOf } from '../../topologies/traction/sensors/kirchhoff.ts'
import { type InverterModel, loadModel } from '../../topologies/traction/model.ts'
import type { Observation } from '../../topologies/traction/read-signatures.ts'
import { riseNearnessOf, signsNearnessOf } from '../../topologies/traction/surge.ts'
import { type BeliefSettings, beliefSettingsOf, liftsAfter } from '../../topologies/traction/weigh-beliefs.ts'
import { HOPS, OPENING_BELIEF } from '../../topologies/traction/tuning.ts'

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
      opens = Math.max(...diagnosis.beliefs) >= OPENING_BELIEF
      lifts = liftsAfter(this.#model, diagnosis, signatures, lifts, this.#settings)
    }
    this.#verdicts.set(question, opens)
    return opens
  }
}

function nearMissesOf({ excerpt: { activity, waveforms }, signatures }: Observation, exactFrom: number): NearMiss[] {
  if (activity.kind !== 'running' || signatures.size === 0) return []
  const currents = completeCurrents(waveforms.currents)!
  const shapes = shapesOf(currents, activity.frequencyHz / waveforms.sampleHz, signatures, exactFrom)
  const ofCurrents = shapes.flatMap(({ onesidedness, nearness }, leg) => [
    { node: CURRENTS[leg], state: onesidedness < 0 ? 'no-positive' : 'no-negative', nearness: nearness.missing },
    { node: CURRENTS[leg], state: 'none', nearness: nearness.none },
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
  const hop = hopOf(sampleHz)
  let nearest = soFar
  for (let end = (HOPS.beforeEnds + HOPS.leastBefore) * hop; end <= length; end += hop) {
    const back = (fromHops: number, toHops = 0): Currents =>
      currents.map((samples) => samples.subarray(Math.max(0, end - fromHops * hop), end - toHops * hop))
    for (const hops of HOPS.tails) {
      const signs = signsNearnessOf(back(hops))
      if (!(signs > nearest)) break
      const before = back(HOPS.history, HOPS.beforeEnds)
      if (outlastsTorqueStep(hops, before, sampleHz))
        nearest = Math.max(nearest, Math.min(signs, riseNearnessOf(before, back(hops), sampleHz)))
    }
  }
  return nearest
}
