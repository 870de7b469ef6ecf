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

/** The given tables are the Dirichlet prior, worth `priorRecords` records in each row. Hidden values are left out. */
export function countTables(network: BayesNetwork, records: readonly CaseRecord[], priorRecords: number): BayesNetwork {
  return withPriorsOf(network, estimateFromVisibleFamilies(network, records, priorOf(network, priorRecords)))
}

/** The same, with EM where hidden values call for it. */
export function learnTables(network: BayesNetwork, records: readonly CaseRecord[], priorRecords: number): BayesNetwork {
  const counted = countTables(network, records, priorRecords)
  const children = childrenOf(network.nodes)
  // A hidden leaf says nothing about any table, so counting is then exact.
  if (records.every((record) => record.every((state, node) => state !== HIDDEN || children[node].length === 0)))
    return counted
  const options = { prior: priorOf(network, priorRecords), tolerance: 0.002, maxIterations: 12 }
  return withPriorsOf(network, learnByEm(counted, records, options).network)
}

/** Rare faults would starve the tables, so records oversample them. The roots must then get their true priors back. */
export function withPriorsOf(original: BayesNetwork, learned: BayesNetwork): BayesNetwork {
  return withTables(
    learned,
    original.nodes.map(({ parents, table }) => (parents.length === 0 ? table : undefined)),
  )
}

/** One pseudo-record for each row, spread evenly, so the network's tables lend nothing but their shape. */
export function evenPriorOf({ nodes }: BayesNetwork): Float64Array[] {
  return nodes.map(({ table, states }) => table.map(() => 1 / states.length))
}

function priorOf({ nodes }: BayesNetwork, priorRecords: number): Float64Array[] {
  return nodes.map(({ table }) => table.map((probability) => probability * priorRecords))
}
