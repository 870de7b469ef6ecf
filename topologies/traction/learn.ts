import { type CaseRecord, estimateFromVisibleFamilies, HIDDEN, learnByEm } from '../../algorithms/bayes/learning.ts'
import { type BayesNetwork, childrenOf, withTables } from '../../algorithms/bayes/network.ts'
import { LEGS } from './channels.ts'

/** A node's state by its name. What is left out is hidden. */
export type NamedCase = ReadonlyMap<string, string>

const OPPOSITES = [
  ['upper', 'lower'],
  ['positive', 'negative'],
  ['rise', 'fall'],
  ['high', 'low'],
]
const OPPOSITE_OF = new Map(OPPOSITES.flatMap(([one, other]) => [[one, other] as const, [other, one] as const]))

/** The bridge looks the same from each leg, and upside down. So one fault teaches all six switches, and none is favoured. */
export function symmetricCases(named: NamedCase): NamedCase[] {
  return [0, 1, 2].flatMap((turn) => {
    const turned = (name: string): string =>
      name.replace(/^[abc](?=\.)|(?<=^i)[abc]$/, (leg) => LEGS[(LEGS.findIndex((known) => known === leg) + turn) % 3])
    const mirrored = (text: string): string => text.replaceAll(/[a-z]+/g, (word) => OPPOSITE_OF.get(word) ?? word)
    const entries = [...named].map(([name, state]) => [turned(name), state] as const)
    return [new Map(entries), new Map(entries.map(([name, state]) => [mirrored(name), mirrored(state)]))]
  })
}

/** A component that nobody has labelled is taken as sound. A state that its node does not have is hidden. */
export function recordOf({ nodes }: BayesNetwork, named: NamedCase): CaseRecord {
  return Int32Array.from(nodes, ({ name, states, parents }) => {
    const state = named.get(name)
    if (state === undefined) return parents.length === 0 ? 0 : HIDDEN
    return states.includes(state) ? states.indexOf(state) : HIDDEN
  })
}

/**
 * Learns every table but the roots'. Faults are oversampled in the records, since rare ones would starve the tables, and
 * so the priors must stay those of the failure rates. The given tables are the Dirichlet prior, worth `priorRecords`
 * records for each row.
 */
export function learnTables(network: BayesNetwork, records: readonly CaseRecord[], priorRecords: number): BayesNetwork {
  const prior = network.nodes.map(({ table }) => table.map((probability) => probability * priorRecords))
  const children = childrenOf(network.nodes)
  let learned = estimateFromVisibleFamilies(network, records, prior)
  // A hidden leaf says nothing about any table, so counting is then exact.
  if (records.some((record) => record.some((state, node) => state === HIDDEN && children[node].length > 0))) {
    learned = learnByEm(learned, records, { prior, tolerance: 0.002, maxIterations: 12 }).network
  }
  return withTables(
    learned,
    network.nodes.map(({ parents, table }) => (parents.length === 0 ? table : undefined)),
  )
}
