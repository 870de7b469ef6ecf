import { LRUCache } from 'lru-cache'
import { parseBif } from '../../algorithms/bayes/bif.ts'
import { type Finding, likelihoodsOf, type Posterior } from '../../algorithms/bayes/evidence.ts'
import { JunctionTree } from '../../algorithms/bayes/junction-tree.ts'
import type { BayesNetwork } from '../../algorithms/bayes/network.ts'
import { deriveNetwork } from '../../algorithms/bond-graph/derive-network.ts'
import type { Circuit } from '../../algorithms/bond-graph/model.ts'
import { clamp, sum } from '../../algorithms/statistics.ts'
import { type Bundle, fileOf } from '../../schemas/bundle.ts'
import { InputError } from '../../schemas/errors.ts'
import { SWITCHES } from './channels.ts'
import { parseCircuit } from './circuit-file.ts'
import { BELIEF } from './tuning.ts'

export const CIRCUIT_FILE = 'circuit.yaml'
export const NETWORK_FILE = 'network.bif'

/** One way in which one component fails: a state of a root node. */
export interface FailureMode {
  readonly component: string
  readonly mode: string
  readonly node: number
  readonly state: number
  /** Of failing so within the horizon. */
  readonly prior: number
}

export interface Diagnosis {
  /** For each failure mode. */
  readonly beliefs: readonly number[]
  readonly logOdds: readonly number[]
  /** The log odds that the evidence added to the prior, with what was carried from earlier excerpts. */
  readonly gains: readonly number[]
}

const MAX_REMEMBERED = 4096

export function loadModel(bundle: Bundle): InverterModel {
  const circuit = parseCircuit(fileOf(bundle, CIRCUIT_FILE).toString(), CIRCUIT_FILE)
  const network = parseBif(fileOf(bundle, NETWORK_FILE).toString())
  const structureOf = ({ nodes }: BayesNetwork): string =>
    JSON.stringify(nodes.map(({ name, states, parents }) => [name, states, parents]))
  if (structureOf(network) !== structureOf(deriveNetwork(circuit).network)) {
    throw new InputError(
      'bad-bundle',
      `${NETWORK_FILE} was not learned for this ${CIRCUIT_FILE}. Run: wheeltapper train traction --circuit ${CIRCUIT_FILE} --out DIR`,
    )
  }
  return new InverterModel(circuit, network)
}

/** The network of one class of drive, compiled once. A fleet asks it the same few questions, so answers are remembered. */
export class InverterModel {
  readonly network: BayesNetwork
  readonly modes: readonly FailureMode[]
  /** The quantities that affect no other, whose probabilities are the prognosis. */
  readonly consequences: readonly number[]
  /** Components and quantities come before sensors. */
  readonly physicalCount: number
  readonly horizonHours: number
  readonly #tree: JunctionTree
  readonly #diagnoses = new LRUCache<string, Diagnosis>({ max: MAX_REMEMBERED })
  readonly #prognoses = new LRUCache<string, readonly number[]>({ max: MAX_REMEMBERED })

  constructor(circuit: Circuit, network: BayesNetwork) {
    this.network = network
    this.horizonHours = circuit.horizonHours
    this.#tree = new JunctionTree(network)
    this.physicalCount = network.nodes.length - circuit.sensors.length
    const physical = network.nodes.slice(0, this.physicalCount)
    const componentCount = this.physicalCount - circuit.quantities.length
    this.modes = physical
      .slice(0, componentCount)
      .flatMap(({ name, states, table }, node) =>
        states.map((mode, state) => ({ component: name, mode, node, state, prior: table[state] })),
      )
      .filter(({ state }) => state > 0)
    this.consequences = [...physical.keys()]
      .slice(componentCount)
      .filter((node) => !physical.some(({ parents }) => parents.includes(node)))
    const lacking = SWITCHES.find(
      (name) =>
        !['open', 'short'].every((mode) => this.modes.some((known) => known.component === name && known.mode === mode)),
    )
    if (lacking)
      throw new InputError(
        'bad-circuit',
        `The bond graph needs an element ${lacking} whose failures are open and short.`,
      )
  }

  /** `lifts` raise the log odds of each failure mode above its prior. Signatures that the network lacks are left out. */
  diagnose(signatures: ReadonlyMap<string, string>, lifts: ArrayLike<number>): Diagnosis {
    return remembered(
      this.#diagnoses,
      `${[...signatures.keys()].join()} ${[...signatures.values()].join()} ${Array.from(lifts).join()}`,
      () => {
        const known = [...signatures].flatMap(([name, seen]): Finding[] => {
          const states = this.network.nodes.find((node) => node.name === name)?.states
          return states?.includes(seen) ? [[name, states.map((state) => (state === seen ? 1 : BELIEF.misread))]] : []
        })
        return this.#weigh(known, lifts)
      },
    )
  }

  /**
   * The probability that each physical node is abnormal within the horizon: a component has failed already, with its
   * belief, or else fails at its prior rate.
   */
  prognose(beliefs: ArrayLike<number>): readonly number[] {
    const rounded = Array.from(beliefs, (belief) => Math.round(belief * 1000) / 1000)
    return remembered(this.#prognoses, rounded.join(), () => {
      const soundOf = (node: number): number =>
        Math.max(
          1e-6,
          this.modes.reduce((left, mode, index) => (mode.node === node ? left - rounded[index] : left), 1),
        )
      const { marginals } = this.#infer([], (index) => {
        const { node, prior } = this.modes[index]
        return 1 + rounded[index] / (soundOf(node) * prior)
      })
      return marginals.slice(0, this.physicalCount).map((marginal) => 1 - marginal[0])
    })
  }

  /**
   * The network takes failures as independent, which makes a second open far too unlikely. Multiplying the prior of
   * every open by c, and that of a bridge with none by c too, leaves one open as likely as before and two c times likelier.
   * That prior is the sum of two that the network can hold: every open times c, and (c − 1) times no open.
   */
  #weigh(findings: readonly Finding[], lifts: ArrayLike<number>): Diagnosis {
    const { commonCause } = BELIEF
    const [some, none] = [commonCause, 0].map((factor) =>
      this.#infer(findings, (index) => Math.exp(lifts[index]) * (isOpenSwitch(this.modes[index]) ? factor : 1)),
    )
    const noneOdds = (commonCause - 1) * Math.exp(none.logProbability - some.logProbability)
    const marginals = some.marginals.map((marginal, node) =>
      marginal.map((share, state) => (share + noneOdds * none.marginals[node][state]) / (1 + noneOdds)),
    )
    // Summed rather than taken from 1, which would round to 0 beside a near-certain fault.
    const against = ({ node, state }: FailureMode): number =>
      marginals[node].reduce((total, share, other) => (other === state ? total : total + share), 0)
    const logOdds = this.modes.map((mode) => Math.log(marginals[mode.node][mode.state] / against(mode)))
    const beliefs = this.modes.map(({ node, state }) => marginals[node][state])
    const opens = sum(beliefs.filter((_, index) => isOpenSwitch(this.modes[index])))
    const gains = this.modes.map((mode, index) => {
      const anotherIsOpen = isOpenSwitch(mode) ? clamp(opens - beliefs[index], 0, 1) : 0
      return logOdds[index] - logOddsOf(mode.prior) - Math.log1p((commonCause - 1) * anotherIsOpen)
    })
    return { beliefs, logOdds, gains }
  }

  #infer(findings: readonly Finding[], weightOf: (modeIndex: number) => number): Posterior {
    const weights = this.modes.map(({ component, node, state }, index): Finding => [
      component,
      this.network.nodes[node].states.map((_, other) => (other === state ? weightOf(index) : 1)),
    ])
    return this.#tree.infer(likelihoodsOf(this.network, [...findings, ...weights]))
  }
}

function remembered<T extends object>(answers: LRUCache<string, T>, question: string, answer: () => T): T {
  if (!answers.has(question)) answers.set(question, answer())
  return answers.get(question)!
}

function isOpenSwitch({ component, mode }: FailureMode): boolean {
  return mode === 'open' && SWITCHES.includes(component)
}

export function logOddsOf(probability: number): number {
  return Math.log(probability / (1 - probability))
}
